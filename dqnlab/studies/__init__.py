"""Arms over seeds, on this machine or on Dask, and what their differences allow us to say."""
