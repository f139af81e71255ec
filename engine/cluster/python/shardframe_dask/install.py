"""Brings this package and the user's executable to the scheduler and to every worker.

It runs there before the package does, so it is pickled by value and imports nothing of it.
"""

import gzip
import importlib
import os
import platform
import sys
from pathlib import Path
from typing import Any

from distributed import Scheduler, Worker, WorkerPlugin

# So many executables stay on the cluster after their programs have ended, for the next run.
KEPT_PROGRAMS = 4


def system() -> str:
    return f"{platform.system()} {platform.machine()}"


def mismatch(theirs: str, ours: str) -> str | None:
    if theirs == ours:
        return None
    return (
        f"it is {theirs}, and the program is built for {ours}; build and start the program on a "
        "machine like the workers"
    )


def _write(path: Path, content: bytes) -> None:
    partial = path.with_suffix(".partial")
    partial.write_bytes(content)
    partial.chmod(0o700)
    partial.replace(path)


def _unpack(package: str, archive: bytes, folder: str) -> Any:
    if package not in sys.modules:
        os.makedirs(folder, exist_ok=True)
        _write(Path(folder, f"{package}.zip"), archive)
        sys.path.append(str(Path(folder, f"{package}.zip")))
    return importlib.import_module(f"{package}.worker")


def claim(
    package: str, archive: bytes, program: str, client: str, dask_scheduler: Scheduler
) -> tuple[bool, list[str]]:
    """Whether the scheduler has the program already, and which others it need not keep."""
    _unpack(package, archive, dask_scheduler.local_directory)
    users: dict[str, set[str]] = vars(dask_scheduler).setdefault("shardframe_programs", {})
    users[program] = users.pop(program, set()) | {client}
    for clients in users.values():
        clients.intersection_update(dask_scheduler.clients)
    stale = [name for name, clients in users.items() if not clients][:-KEPT_PROGRAMS]
    for name in stale:
        del users[name]
    present = dask_scheduler.worker_plugins
    return program in present, [name for name in stale if name in present]


class Program(WorkerPlugin):
    """The scheduler keeps it, and so hands it to workers that join later too.

    The executable comes as gzip, and the name ends with the SHA-256 of what is in that.
    """

    idempotent = True

    def __init__(
        self, name: str, package: str, archive: bytes, executable: bytes, argument: str
    ) -> None:
        self.name = name
        self._package = (package, archive)
        self._executable = executable
        self._sha256 = name.rpartition("-")[2]
        self._argument = argument
        self._system = system()

    def setup(self, worker: Worker) -> None:
        self._path = Path(worker.local_directory, self.name)
        _write(self._path, gzip.decompress(self._executable))
        self._executable = b""
        module = _unpack(*self._package, worker.local_directory)
        refusal = mismatch(system(), self._system)
        refusal = refusal and f"the worker {worker.address} cannot run it: {refusal}"
        executable = module.Executable(str(self._path), self._sha256, self._argument)
        self.pool = module.Pool(worker, executable, refusal)

    def teardown(self, worker: Worker) -> None:
        self.pool.close()
        self._path.unlink(missing_ok=True)
