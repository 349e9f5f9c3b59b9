"""The ``cabc`` command. The numerical libraries load only once a job runs, which keeps ``--help`` quick."""

from cabc_backend.cli.process import main

__all__ = ["main"]
