"""The resource that gives assets a cluster, and runs programs on it."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import dagster as dg
from pydantic import Field, PrivateAttr
from shardframe_dask import local_cluster

from shardframe_dagster._executable import find_executable
from shardframe_dagster._messages import WholeLineReader


class ShardframeResource(dg.ConfigurableResource["ShardframeResource"]):
    """Runs Shardframe programs on a Dask cluster: the one at `address`, or else a local one."""

    address: str | None = Field(
        default=None,
        description="An existing scheduler, such as tcp://scheduler:8786. Without it, a local"
        " cluster is started on loopback.",
    )
    workers: int = Field(default=2, ge=1, description="The local cluster's worker processes.")
    threads: int = Field(default=1, ge=1, description="The threads of each local worker.")
    memory_limit: str = Field(
        default="auto", description="The memory of each local worker, such as 4GiB."
    )

    _scheduler_address: str | None = PrivateAttr(default=None)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        """Dagster calls this around the steps of one process."""
        with self._cluster() as address:
            self._scheduler_address = address
            try:
                yield self
            finally:
                self._scheduler_address = None

    @property
    def scheduler_address(self) -> str:
        """Where the cluster is, for an asset that also wants a Dask client of its own."""
        if self._scheduler_address is None:
            raise dg.DagsterInvariantViolationError(
                "a ShardframeResource has a cluster only during a run; take it as a parameter"
                " of the asset"
            )
        return self._scheduler_address

    def run(
        self,
        context: dg.AssetExecutionContext | dg.OpExecutionContext,
        command: Sequence[str | os.PathLike[str]],
        *,
        extras: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
    ) -> dg.PipesClientCompletedInvocation:
        """Runs a program through Dagster Pipes, which hands it `extras` as JSON.

        `command` is the program and its arguments. A non-zero exit fails the step.
        """
        if isinstance(command, str | os.PathLike) or not command:
            raise ValueError(f"`command` is a list of a program and its arguments, not {command!r}")
        program, *arguments = command
        return dg.PipesSubprocessClient(message_reader=WholeLineReader()).run(
            context=context,
            command=[find_executable(program), *(os.fspath(each) for each in arguments)],
            extras=extras,
            env={
                **(env or {}),
                "SHARDFRAME_CLUSTER": self.scheduler_address,
                "SHARDFRAME_PYTHON": sys.executable,
            },
            cwd=None if cwd is None else os.fspath(cwd),
        )

    @contextmanager
    def _cluster(self) -> Iterator[str]:
        if self.address is None:
            with local_cluster(self.workers, self.threads, self.memory_limit) as cluster:
                yield cluster.scheduler_address
        elif self.address.strip():
            yield self.address
        else:
            # An empty variable must not quietly move the work from the cluster to this machine.
            raise ValueError("`address` is empty; give a scheduler's, or none for a local cluster")
