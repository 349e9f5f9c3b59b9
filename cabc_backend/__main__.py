"""``python -m cabc_backend``, the same as ``cabc``."""

from cabc_backend.cli import main

if __name__ == "__main__":
    main()
