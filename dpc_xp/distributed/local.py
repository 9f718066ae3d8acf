"""A cluster on this machine."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Client, LocalCluster
from joblib import cpu_count

SETTINGS = {
    # Without its dashboard, a node would still serve pages about itself.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # A task that is stolen takes a copy of its part along.
    "distributed.scheduler.work-stealing": False,
    # With a target, a worker that starts to spill goes on until most of its parts are on disk.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": 0.72,
    "distributed.worker.memory.pause": 0.88,
    # Dask's default makes glibc return even small temporaries to the system, and fault each one in anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**27,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**22,
}


@contextmanager
def local_client(n_workers: int | None = None, **options: Any) -> Iterator[Client]:
    """Start a worker process for each core, on loopback and without a dashboard, and make it the default.

    Further options, such as `memory_limit`, are those of `distributed.LocalCluster`.
    """
    with (
        dask.config.set(SETTINGS),
        LocalCluster(
            n_workers=n_workers or cpu_count(),
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,  # A task's error reaches the caller anyway.
            **options,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client
