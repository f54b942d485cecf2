"""Thread limits, task execution on local workers or a Dask cluster, and external sorting."""
