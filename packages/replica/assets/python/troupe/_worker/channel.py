"""Frames on the socket to the replica. `python/channel.ts` is the other end, and has the format."""

import io
import json
import socket
import struct
import threading
from collections.abc import Sequence
from typing import Any

Message = dict[str, Any]

MAX_FRAME_BYTES = 500 * 2**20
_LENGTHS = struct.Struct("<II")
_READ_BYTES = 64 * 1024

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._stream = io.BufferedReader(io.FileIO(connection.fileno(), closefd=False), _READ_BYTES)
        self._sending = threading.Lock()

    def receive(self) -> tuple[Message, bytearray] | None:
        """Waits for a frame, and gives None when the replica has gone."""
        lengths = self._stream.read(_LENGTHS.size)
        if len(lengths) < _LENGTHS.size:
            return None
        header_length, body_length = _LENGTHS.unpack(lengths)
        header = self._stream.read(header_length)
        body = bytearray(body_length)
        if len(header) + self._stream.readinto(body) < header_length + body_length:
            return None
        return json.loads(header.decode()), body

    def send(self, message: Message, body: Sequence[memoryview] = ()) -> None:
        """Returns once all is written, so that user code cannot change an array on its way."""
        header = _to_json(message).encode()
        body_length = sum(part.nbytes for part in body) if body else 0
        if len(header) + body_length > MAX_FRAME_BYTES:
            raise ValueError(f"Cannot return over {MAX_FRAME_BYTES >> 20} MiB from Python.")
        with self._sending:
            try:
                self._connection.sendall(_LENGTHS.pack(len(header), body_length) + header)
                for part in body:
                    self._connection.sendall(part)
            except ConnectionError:
                pass  # The replica has gone, which `receive` will report.
