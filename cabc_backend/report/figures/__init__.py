"""The figures, drawn straight to SVG."""
