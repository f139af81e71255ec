"""A cluster on this machine."""

import logging

from distributed import LocalCluster

LOOPBACK = "127.0.0.1"


def local_cluster(workers: int, threads: int = 1, memory_limit: int | str = "auto") -> LocalCluster:
    """Starts a scheduler and worker processes, which all listen on loopback only."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=threads,
        memory_limit=memory_limit,
        processes=True,
        host=LOOPBACK,
        dashboard_address=f"{LOOPBACK}:0",
        worker_dashboard_address=f"{LOOPBACK}:0",
        # A failure comes back to the program, so Dask need not print it too.
        silence_logs=logging.CRITICAL,
    )
