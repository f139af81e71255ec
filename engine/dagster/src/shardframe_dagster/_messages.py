"""Reads a program's Pipes messages from a file, whole lines only.

`dagster_pipes_rust` writes a message and its line break apart. Dagster's own reader dies if it
looks between the two, and the step then succeeds without the rest of its logs and metadata.
"""

import json
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import dagster as dg

_POLL_SECONDS = 0.05


class WholeLineReader(dg.PipesMessageReader):
    @contextmanager
    def read_messages(self, handler: dg.PipesMessageHandler) -> Iterator[dict[str, str]]:
        ended = Event()
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as thread:
            path = Path(folder, "messages")
            path.touch()
            reading = thread.submit(_forward, path, ended, handler)
            try:
                yield {"path": str(path)}
            finally:
                ended.set()
            reading.result()

    def no_messages_debug_text(self) -> str:
        return "The program wrote nothing to its file of messages."


def _forward(path: Path, ended: Event, handler: dg.PipesMessageHandler) -> None:
    for line in _lines(path, ended):
        try:
            message = json.loads(line)
        except ValueError as error:
            raise dg.Failure(f"a message of the program is not JSON: {line[:200]!r}") from error
        handler.handle_message(message)


def _lines(path: Path, ended: Event) -> Iterator[bytes]:
    unfinished, is_last_read = b"", False
    with path.open("rb") as file:
        while not is_last_read:
            # Asked before the read, which then cannot miss the program's last words.
            is_last_read = ended.wait(_POLL_SECONDS)
            *lines, unfinished = (unfinished + file.read()).split(b"\n")
            yield from lines
    if unfinished:
        yield unfinished
