"""One function per node and command: an Arrow table and settings in, Arrow tables out."""
