"""What a Dask worker does for one program: it keeps copies of it, and hands them tasks."""

import asyncio
import math
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from operator import attrgetter
from typing import Any

import dask
from dask.typing import Key
from distributed import Reschedule, Worker, get_worker
from tornado.ioloop import PeriodicCallback

from .channel import Bytes, Value
from .process import Executable, Process, TaskFailure

# A process may have been killed from outside, but one that dies this often dies of its task.
ATTEMPTS = 3
IDLE_SECONDS = 60
SAMPLE_MILLISECONDS = 100
# Allocators keep their pages. Idle processes that hold more than this share of the worker's limit
# are ended, since Dask could spill all that it has and still not get the memory back.
IDLE_SHARE = 0.15
CANCELLED = "it was cancelled"

# What is used of a worker that Dask does not promise to keep.
INTERNALS = (
    "digests_total",
    "memory_manager.memory_limit",
    "monitor.get_process_memory",
    "state.tasks",
)


class Recipes(dict[int, Bytes]):
    """By their numbers. They may hold passwords, and Dask logs and shows a task's arguments."""

    def __repr__(self) -> str:
        return f"<{len(self)} recipes>"


@dataclass(frozen=True)
class Chain:
    """Fused tasks of a graph. Recipes that are too large to repeat come as the first input."""

    program: str
    picks: Sequence[int] | None
    steps: Sequence[Mapping[str, Any]]
    recipes: Recipes


def pick(positions: Sequence[int], parts: Sequence[Bytes]) -> list[Bytes]:
    return [parts[position] for position in positions]


def run(chain: Chain, large_recipes: Mapping[int, Bytes], *inputs: Any) -> Value:
    worker = get_worker()
    given = inputs if chain.picks is None else [pick(chain.picks, inputs[0])]
    recipes = {**large_recipes, **chain.recipes}
    return pool_of(chain.program, worker).run(worker.get_current_task(), chain, recipes, given)


def fail(failure: Mapping[str, str]) -> None:
    raise TaskFailure(failure)


def pool_of(program: str, worker: Worker) -> "Pool":
    plugin: Any = worker.plugins[program]
    pool: Pool = plugin.pool
    return pool


def ask_pool(program: str, method: str, dask_worker: Worker) -> Any:
    """For `Client.run`."""
    return getattr(pool_of(program, dask_worker), method)()


async def try_pool(program: str, timeout: float, dask_worker: Worker) -> str | None:
    """For `Client.run`. The worker goes on meanwhile."""
    return await asyncio.to_thread(pool_of(program, dask_worker).trial, timeout)


def _check_internals(worker: Worker) -> None:
    """Without them, a memory limit or a cancellation would be ignored in silence."""
    for name in INTERNALS:
        try:
            attrgetter(name)(worker)
        except AttributeError:
            raise RuntimeError(
                f"the workers of Dask {version('distributed')} have no `{name}`; use a release that "
                "the package shardframe-dask requires"
            ) from None


def _pools_on(worker: Worker) -> "set[Pool]":
    """Those of all programs. Their memory joins the figure that Dask spills and pauses by."""
    monitor: Any = worker.monitor
    if not hasattr(monitor, "shardframe_pools"):
        own, monitor.shardframe_pools = monitor.get_process_memory, set()
        monitor.get_process_memory = lambda: (
            own() + sum(sum(pool.memories()) for pool in list(monitor.shardframe_pools))
        )
    pools: set[Pool] = monitor.shardframe_pools
    return pools


class Pool:
    """The processes of one program: as many as the worker has run of its tasks at once."""

    def __init__(self, worker: Worker, executable: Executable, refusal: str | None) -> None:
        _check_internals(worker)
        self._worker = worker
        self._executable = executable
        self._refusal = refusal
        self._lock = threading.Lock()
        self._idle: list[Process] = []
        self._busy: dict[Key, Process] = {}
        self._tasks = 0
        self._compute_seconds = 0.0
        self._peak_memory = 0
        self._limit = worker.memory_manager.memory_limit
        self._pools = _pools_on(worker)
        self._pools.add(self)
        self._watch = PeriodicCallback(self._check, SAMPLE_MILLISECONDS)
        self._watch.start()

    def run(
        self, key: Key, chain: Chain, recipes: Mapping[int, Bytes], inputs: Sequence[Value]
    ) -> Value:
        reason = self._refusal
        for _ in range(0 if reason else ATTEMPTS):
            try:
                process, start = self._take(key), time.perf_counter()
            except OSError as error:
                reason = f"the program does not start on {self._worker.address}: {error}"
                break
            try:
                return process.run(chain.steps, recipes, inputs)
            except ConnectionError:
                status = process.end()
                reason = process.killed_for or f"its process ended with status {status}"
            finally:
                self._give_back(key, time.perf_counter() - start)
            if reason == CANCELLED:
                # In case the scheduler has asked for it again since.
                raise Reschedule
        raise TaskFailure({"kind": "failed", "task": chain.steps[-1]["key"], "message": reason})

    def _take(self, key: Key) -> Process:
        with self._lock:
            if self._idle:
                self._busy[key] = self._idle.pop()
                return self._busy[key]
        # Without the lock, since the check of the executable may take a while.
        process = Process(self._executable)
        with self._lock:
            self._busy[key] = process
        return process

    def _give_back(self, key: Key, seconds: float) -> None:
        self._sample()
        with self._lock:
            process = self._busy.pop(key)
            self._tasks += 1
            self._compute_seconds += seconds
            kept = sum(idle.memory() for idle in [process, *self._idle])
            if process.is_usable() and not (self._limit and kept > IDLE_SHARE * self._limit):
                self._idle.append(process)
                return
        process.end()

    def memories(self) -> list[int]:
        """Of each process. The pools of other programs call it, which may be of other releases."""
        with self._lock:
            return [process.memory() for process in [*self._idle, *self._busy.values()]]

    def _sample(self) -> int:
        total = self._worker.monitor.get_process_memory()
        self._peak_memory = max(self._peak_memory, total)
        return total

    def _check(self) -> None:
        for key in list(self._busy):
            # Dask cannot stop a thread, but a process can be killed.
            if (task := self._worker.state.tasks.get(key)) and task.state == "cancelled":
                self._cancel(key)
        # The nanny only sees the worker's own memory, so its last resort is repeated here. A task
        # can grow faster than Dask spills, so whatever can be spilled goes first.
        share = dask.config.get("distributed.worker.memory.terminate")
        most = share * self._limit if self._limit and share else math.inf
        data: Any = self._worker.data
        while (is_over := self._sample() > most) and getattr(data, "fast", None):
            if data.evict() < 0:
                break
        self.rest(0 if is_over else IDLE_SECONDS)
        if is_over and self._sample() > most:
            self._kill_if_largest()

    def _kill_if_largest(self) -> None:
        others = [size for pool in self._pools - {self} for size in pool.memories()]
        with self._lock:
            largest = max(self._busy.values(), key=Process.memory, default=None)
            if largest and largest.memory() >= max(others, default=0):
                largest.kill(
                    f"it took the worker past its memory limit of {self._limit} bytes; "
                    "use smaller partitions, or raise the limit"
                )

    def _cancel(self, key: Key) -> None:
        with self._lock:
            if key in self._busy:
                self._busy[key].kill(CANCELLED)

    def rest(self, idle_seconds: float = 0) -> None:
        """Ends the processes that have been idle for so long."""
        with self._lock:
            since = time.monotonic() - idle_seconds
            ending = [process for process in self._idle if process.idle_since <= since]
            self._idle = [process for process in self._idle if process not in ending]
        for process in ending:
            process.end()

    def close(self) -> None:
        self._watch.stop()
        self._pools.discard(self)
        for key in list(self._busy):
            self._cancel(key)
        self.rest()

    def trial(self, timeout: float) -> str | None:
        """Starts a process unless one runs. If that fails, it says why."""
        if self._refusal or self._idle or self._busy:
            return self._refusal
        try:
            process = Process(self._executable)
        except OSError as error:
            return f"the program does not start there: {error}"
        try:
            process.greet(timeout)
        except TimeoutError:
            process.end()
            return (
                f"the program was not ready there in {timeout:g} s; call `install` first in `main`"
            )
        except ConnectionError:
            return (
                f"the program ended there with status {process.end()}; see the worker's log, and "
                "build the program for the same system libraries"
            )
        with self._lock:
            self._idle.append(process)
        return None

    def usage(self) -> dict[str, float]:
        """Totals since the start, but the peak since the last call."""
        self._sample()
        peak, self._peak_memory = self._peak_memory, 0
        spilling = getattr(self._worker.data, "cumulative_metrics", {})
        return {
            "tasks": self._tasks,
            "compute": self._compute_seconds,
            "transfer": self._worker.digests_total.get("transfer-duration", 0),
            "spill": sum(value for label, value in spilling.items() if label[-1] == "seconds"),
            "peak_memory_bytes": peak,
        }
