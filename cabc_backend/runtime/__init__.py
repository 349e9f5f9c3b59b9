"""How work runs: threads, Dask, progress, random streams, limits and errors."""
