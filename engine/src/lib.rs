//! A lazy, partitioned dataframe engine in the manner of Dask.
