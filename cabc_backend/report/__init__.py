"""A result as one self-contained page, and its figures as SVG."""

from cabc_backend.report.page import Report, render

__all__ = ["Report", "render"]
