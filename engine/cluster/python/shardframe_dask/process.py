"""One long-lived copy of the user's program, which runs tasks for a worker."""

import contextlib
import hashlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from typing import Any

import psutil

from .channel import Bytes, Channel, Value

# Past either, the process drops the operations that it has made, and is sent their recipes again.
MAX_RECIPES = 1000
MAX_RECIPE_BYTES = 32 << 20


class TaskFailure(Exception):
    """Its one argument is a `Failure` of `message.rs`."""


class OtherExecutable(OSError):
    """The worker's copy is not the program that sent the tasks."""


def sha256_of(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


class Executable:
    """The worker's copy. Tasks name functions by their positions, which fit no other build."""

    def __init__(self, path: str, sha256: str, argument: str) -> None:
        self._path, self._sha256, self._argument = path, sha256, argument
        self._checked_version: tuple[int, ...] | None = None

    def checked_command(self) -> list[str]:
        status = os.stat(self._path)
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if version != self._checked_version:
            if (digest := sha256_of(self._path)) != self._sha256:
                raise OtherExecutable(
                    f"{self._path} has the SHA-256 {digest}, but the client's "
                    f"executable has {self._sha256}; restart the worker to give it a new copy"
                )
            self._checked_version = version
        return [self._path, self._argument]


class Process:
    def __init__(self, executable: Executable) -> None:
        command = executable.checked_command()
        ours, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)
        self._socket, self._channel = ours, Channel(ours)
        self._status = psutil.Process(self._child.pid)
        self._recipe_sizes: dict[int, int] = {}
        self._is_greeted = False
        self.idle_since = time.monotonic()
        # Why it was killed, if that was on purpose.
        self.killed_for: str | None = None

    def greet(self, timeout: float | None = None) -> None:
        """Waits until it is ready."""
        if not self._is_greeted:
            self._socket.settimeout(timeout)
            self._channel.receive()
            self._socket.settimeout(None)
            self._is_greeted = True

    def run(
        self,
        steps: Sequence[Mapping[str, Any]],
        recipes: Mapping[int, Bytes],
        inputs: Sequence[Value],
    ) -> Value:
        """Raises `ConnectionError` if the process ends, and `TaskFailure` if only the task does."""
        self.greet()
        known = self._recipe_sizes
        if len(known) > MAX_RECIPES or sum(known.values()) > MAX_RECIPE_BYTES:
            known.clear()
        new = {step["recipe"]: recipes[step["recipe"]] for step in steps}
        new = {number: recipe for number, recipe in new.items() if number not in known}
        request = {"forget_recipes": not known, "new_recipes": list(new), "steps": steps}
        self._channel.send(request, [*new.values(), *inputs])
        failure, values = self._channel.receive()
        self.idle_since = time.monotonic()
        if failure:
            raise TaskFailure(failure)
        known.update((number, len(recipe)) for number, recipe in new.items())
        return values[0]

    def is_usable(self) -> bool:
        return not self.killed_for and self._child.returncode is None

    def memory(self) -> int:
        try:
            return int(self._status.memory_info().rss)
        except psutil.Error:
            return 0

    def kill(self, reason: str) -> None:
        """For other threads than the one that runs its task, which then has to `end` it."""
        self.killed_for = reason
        self._kill_group()

    def end(self) -> int:
        """Gives its exit status, which is negative for a signal."""
        self._kill_group()
        self._channel.close()
        return self._child.wait()

    def _kill_group(self) -> None:
        """With what its tasks have started. Once it was waited for, its number may be another's."""
        if self._child.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
