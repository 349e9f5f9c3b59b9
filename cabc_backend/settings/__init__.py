"""Every setting, declared once for the dialog, the command line and Python. Standard library only."""
