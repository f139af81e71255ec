"""Dask's client, on behalf of a Shardframe program. `bridge.rs` is the other end."""

import contextlib
import gzip
import io
import logging
import os
import shutil
import threading
import time
import zipfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import dask
from distributed import Client, Future, LocalCluster

from . import graphs, install, worker
from .channel import Channel, Value, size_of
from .lineage import Lineage
from .local import local_cluster
from .process import TaskFailure, sha256_of

Command = Mapping[str, Any]

# `python.rs` waits a little longer.
SECONDS_TO_END = 15
SECONDS_BETWEEN_PINGS = 0.5
TOTALS = ("tasks", "compute", "transfer", "spill")


class Refusal(Exception):
    """Its text is for the user as it is."""


def serve(channel: Channel, tidy_up: Callable[[], None]) -> None:
    """Runs until the program closes its socket or dies."""
    # Large data is in the graph on purpose: Dask can then make it again after losing a worker.
    dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
    # The program is told of a lost scheduler, and reports it in its own way.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    bridge = Bridge(channel)
    with contextlib.suppress(ConnectionError):
        while True:
            bridge.accept(*channel.receive())
    ending = threading.Thread(target=bridge.close, daemon=True)
    ending.start()
    ending.join(SECONDS_TO_END)
    tidy_up()
    # Threads may still be waiting for a scheduler that has gone.
    os._exit(0)


def _archive(package: Path) -> bytes:
    with io.BytesIO() as buffer:
        with zipfile.ZipFile(buffer, "w") as archive:
            for source in package.glob("*.py"):
                archive.writestr(f"{package.name}/{source.name}", source.read_bytes())
        return buffer.getvalue()


def _compressed(path: str, level: int) -> bytes:
    with io.BytesIO() as buffer:
        with open(path, "rb") as file, gzip.open(buffer, "wb", level) as compressor:
            shutil.copyfileobj(file, compressor)
        return buffer.getvalue()


def _failure(error: BaseException) -> Any:
    if isinstance(error, TaskFailure):
        return error.args[0]
    if isinstance(error, CancelledError):
        return {"kind": "cancelled"}
    return {"kind": "other", "message": f"{type(error).__name__}: {error}"}


class Bridge:
    client: Client

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._local: LocalCluster | None = None
        self._starting = threading.Lock()
        self._address = ""
        self._program = ""
        self._is_connected = False
        self._futures: dict[int, Future[Any]] = {}
        self._lineage = Lineage()
        self._totals: dict[str, Mapping[str, float]] = {}
        # Commands keep their order. Questions wait for the cluster, so they run beside them.
        self._commands = ThreadPoolExecutor(1)
        self._questions = ThreadPoolExecutor(16)

    def _start(self, options: Command) -> None:
        try:
            if options["address"] is None:
                with self._starting:
                    limit = options["memory_limit"] or "auto"
                    self._local = local_cluster(options["workers"], options["threads"], limit)
            self._address = self._local.scheduler_address if self._local else options["address"]
            self._connect(options["timeout"])
            threading.Thread(target=self._watch, args=[options["timeout"]], daemon=True).start()
            self._install(options)
            self._usage()
        except Exception as error:
            cause = error if isinstance(error, Refusal) else f"cannot use the cluster: {error!r}"
            self._tell({"event": "lost", "message": str(cause)})
        else:
            link = self.client.dashboard_link or None
            self._tell({"event": "ready", "address": self._address, "dashboard_link": link})

    def _connect(self, timeout: float) -> None:
        unreachable = f"cannot reach a scheduler at {self._address}"
        # Dask would wait for ever on something that accepts the connection and says nothing.
        silence = {"event": "lost", "message": f"{unreachable}: it was silent for {timeout:g} s"}
        alarm = threading.Timer(timeout + 1, self._tell, [silence])
        alarm.start()
        try:
            self.client = Client(
                self._address,
                timeout=timeout,
                set_as_default=False,
                direct_to_workers=self._local is not None,
            )
        except Exception as error:
            raise Refusal(f"{unreachable}: {error.__cause__ or error}") from error
        finally:
            alarm.cancel()
        self._is_connected = True

    def _install(self, options: Command) -> None:
        cloudpickle.register_pickle_by_value(install)
        systems = self.client.run(install.system)
        self._refuse({at: install.mismatch(own, install.system()) for at, own in systems.items()})
        package = Path(__file__).parent
        archive = _archive(package)
        self._program = f"shardframe-{sha256_of(options['executable'])}"
        is_there, stale = self.client.run_on_scheduler(
            install.claim, package.name, archive, self._program, self.client.id
        )
        for name in stale:
            self.client.unregister_worker_plugin(name)
        if not is_there:
            # Dask holds four copies of what it sends. A local cluster starts sooner without this.
            executable = _compressed(options["executable"], level=0 if self._local else 1)
            argument = options["argument"]
            self._register(
                install.Program(self._program, package.name, archive, executable, argument)
            )
        self._refuse(self._try_pools(options["timeout"]))

    def _register(self, program: install.Program) -> None:
        try:
            self.client.register_plugin(program)
        except Exception:
            # The scheduler would keep it, and the next run would take it for installed.
            with contextlib.suppress(Exception):
                self.client.unregister_worker_plugin(program.name)
            raise

    def _try_pools(self, timeout: float) -> dict[str, str | None]:
        """A worker may still be getting the program, also from another run of it, or be leaving."""
        deadline = time.monotonic() + timeout
        while True:
            answers = self.client.run(worker.try_pool, self._program, timeout, on_error="return")
            errors = {at: error for at, error in answers.items() if isinstance(error, Exception)}
            if not errors or time.monotonic() > deadline:
                late = f"it was not installed there in {timeout:g} s"
                return {**answers, **{at: f"{late}: {error!r}" for at, error in errors.items()}}
            time.sleep(SECONDS_BETWEEN_PINGS)

    @staticmethod
    def _refuse(reasons: Mapping[str, str | None]) -> None:
        for address, reason in reasons.items():
            if reason:
                raise Refusal(f"the worker {address} cannot run this program: {reason}")

    def _ask_pools(self, method: str) -> dict[str, Any]:
        """A worker that is just joining or leaving has no answer."""
        answers = self.client.run(worker.ask_pool, self._program, method, on_error="ignore")
        return dict(answers)

    def _watch(self, timeout: float) -> None:
        scheduler: Any = self.client.scheduler
        while self._is_connected:
            try:
                self.client.sync(scheduler.echo, callback_timeout=timeout)
            except Exception as error:
                is_silent = isinstance(error, TimeoutError)
                self._lose(f"it was silent for {timeout:g} s" if is_silent else "it has gone")
            time.sleep(SECONDS_BETWEEN_PINGS)

    def _lose(self, cause: str) -> None:
        self._is_connected = False
        self._tell({"event": "lost", "message": f"lost the scheduler at {self._address}: {cause}"})

    def _tell(self, event: Any, values: Sequence[Value] = ()) -> None:
        # If the program has gone, the main thread is about to notice.
        with contextlib.suppress(OSError):
            self._channel.send(event, values)

    def _tell_failure(self, event: Mapping[str, Any], error: BaseException) -> None:
        if self.client.status == "running":
            self._tell({**event, "failure": _failure(error)})
        else:
            self._lose("it has gone")

    def accept(self, command: Command, values: Sequence[Value]) -> None:
        self._commands.submit(self._obey, command, values)

    def _obey(self, command: Command, values: Sequence[Value]) -> None:
        match command["command"]:
            case "start":
                self._start(command)
            case "submit":
                self._submit(command, values)
            case "release":
                self._release(command["id"])
            case "cancel":
                for number in self._lineage.cancel(command["id"]):
                    self._tell({"event": "ended", "id": number, "failure": {"kind": "cancelled"}})
                    self._release(number)
            case "fetch":
                futures = [self._futures.get(number) for number in command["ids"]]
                self._questions.submit(self._answer, command, partial(self._fetch, futures))
            case "usage":
                self._questions.submit(self._answer, command, lambda: (self._usage(), []))

    def _release(self, number: int) -> None:
        self._lineage.end(number)
        if future := self._futures.pop(number, None):
            future.release()

    def _fetch(self, futures: Sequence["Future[Any] | None"]) -> tuple[int, Sequence[Value]]:
        """With the size of the largest."""
        if None in futures:
            raise CancelledError
        values = self.client.gather(futures)
        return max(map(size_of, values)), values

    def _submit(self, command: Command, values: Sequence[Value]) -> None:
        ids = [number for _, number in command["outputs"]]
        try:
            graph, outputs = graphs.build(self._program, command, values, self._futures)
            keys = [output.key for output in outputs if not isinstance(output, Future)]
            # Dask makes one future for each key. Each result needs its own, to be released alone.
            started = keys and self.client.get(
                graph,
                keys,
                sync=False,
                retries=command["retries"],
                priority=graphs.priority_of,
            )
        except Exception as error:
            for number in ids:
                self._tell_failure({"event": "ended", "id": number}, error)
            return
        self._lineage.add(command)
        for number, output in zip(ids, outputs, strict=True):
            future = self._futures[number] = Future(output.key, self.client)
            future.add_done_callback(partial(self._report, number))
        del started

    def _report(self, number: int, future: "Future[Any]") -> None:
        self._lineage.end(number)
        event = {"event": "ended", "id": number}
        if future.status == "cancelled":
            self._tell_failure(event, CancelledError())
        elif future.status == "error":
            self._tell_failure(event, future.exception())
        else:
            self._tell(event)

    def _answer(self, command: Command, find: Callable[[], tuple[Any, Sequence[Value]]]) -> None:
        event = {"event": "answer", "question": command["question"], "content": None}
        try:
            content, values = find()
        except Exception as error:
            self._tell_failure(event, error)
        else:
            self._tell({**event, "content": content}, values)

    def _usage(self) -> dict[str, Any]:
        before, self._totals = self._totals, self._ask_pools("usage")
        workers = [
            {
                **now,
                **{name: now[name] - before.get(at, {}).get(name, 0) for name in TOTALS},
                "address": at,
            }
            for at, now in sorted(self._totals.items())
        ]
        return {"workers": workers, **{name: sum(own[name] for own in workers) for name in TOTALS}}

    def close(self) -> None:
        was_connected, self._is_connected = self._is_connected, False
        with contextlib.suppress(Exception):
            if was_connected and self._local is None:
                self._ask_pools("rest")
            if was_connected:
                # The scheduler then drops this client's tasks, and workers kill those that run.
                self.client.close()
        with self._starting:
            if self._local is not None:
                self._local.close()
