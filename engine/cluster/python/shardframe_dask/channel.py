"""Messages to and from Rust. `message.rs` describes them."""

import json
import socket
import threading
from collections.abc import Sequence
from typing import Any

Bytes = bytes | bytearray | memoryview
# A task's result: whole, or in parts.
Value = Bytes | Sequence[Bytes]


def size_of(value: Value) -> int:
    return len(value) if isinstance(value, Bytes) else sum(map(len, value))


class Channel:
    """One end of a socket pair. Any thread may send, and one may receive."""

    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        self._sending = threading.Lock()

    def send(self, header: Any, values: Sequence[Value] = ()) -> None:
        shapes: list[int | list[int]] = []
        frames: list[Bytes] = []
        for value in values:
            if isinstance(value, Bytes):
                shapes.append(len(value))
                frames.append(value)
            else:
                shapes.append([len(part) for part in value])
                frames.extend(value)
        text = json.dumps([header, shapes]).encode()
        with self._sending:
            for frame in [len(text).to_bytes(8, "little") + text, *frames]:
                self._socket.sendall(frame)

    def receive(self) -> tuple[Any, list[Value]]:
        """Raises `ConnectionError` once the other end has gone."""
        header, shapes = json.loads(self._read(int.from_bytes(self._read(8), "little")))
        return header, [
            self._read(shape) if isinstance(shape, int) else [self._read(part) for part in shape]
            for shape in shapes
        ]

    def close(self) -> None:
        self._socket.close()

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        missing = memoryview(data)
        while missing:
            count = self._socket.recv_into(missing, 0, socket.MSG_WAITALL)
            if not count:
                raise ConnectionError("the other end has gone")
            missing = missing[count:]
        return data
