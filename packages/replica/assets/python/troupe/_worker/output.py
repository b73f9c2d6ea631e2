"""Turns `print` and `logging` into the log records that an agent reads from its replicas."""

import io
import json
import logging
import os
import sys
import threading
import traceback
from contextlib import suppress
from typing import Any

from troupe._context import current

_STANDARD_OUTPUT = 1
_RECORD_MARK = "\x1e"
# The agent keeps no more of a line than this.
_MAX_LINE_BYTES = 16 * 1024
_LEVELS = ((logging.ERROR, "error"), (logging.WARNING, "warn"), (logging.INFO, "info"))


def capture_output() -> None:
    sys.stdout = _text_stream(_Lines(1, "info"))
    sys.stderr = _text_stream(_Lines(2, "warn"))
    logging.basicConfig(level=logging.INFO, handlers=[_Records()])


def end_lines() -> None:
    """What a call has printed with no line end must not be put down to the next call."""
    for level in tuple(_unended.lines):
        _end_line(level)


class _Unended(threading.local):
    def __init__(self) -> None:
        self.lines: dict[str, bytes] = {}


_unended = _Unended()


class _Lines(io.RawIOBase):
    def __init__(self, descriptor: int, level: str) -> None:
        self.name = self._descriptor = descriptor
        self._level = level

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, data: Any) -> int:
        written = bytes(data)
        *lines, rest = (_unended.lines.pop(self._level, b"") + written).split(b"\n")
        for line in lines:
            _write_line(self._level, line)
        if rest:
            _unended.lines[self._level] = rest[: _MAX_LINE_BYTES + 1]
        return len(written)

    def flush(self) -> None:
        _end_line(self._level)


class _Records(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            level = next((name for least, name in _LEVELS if record.levelno >= least), "debug")
            error = record.exc_info and record.exc_info[1]
            stack = "".join(traceback.format_exception(error)) if error else None
            _write_record(level, record.getMessage(), logger=record.name, stack=stack)
        except Exception:
            self.handleError(record)


def _text_stream(lines: _Lines) -> io.TextIOWrapper:
    return io.TextIOWrapper(lines, "utf-8", "backslashreplace", write_through=True)


def _end_line(level: str) -> None:
    if line := _unended.lines.pop(level, b""):
        _write_line(level, line)


def _write_line(level: str, line: bytes) -> None:
    if text := line.decode(errors="replace").rstrip():
        _write_record(level, text)


def _write_record(level: str, message: str, **fields: str | None) -> None:
    """Writes at once, so that the last words survive a crash."""
    if context := current.get():
        fields.update(requestId=context.request_id, traceId=context._trace_id)
    texts = {
        name: text for name, text in {**fields, "message": message}.items() if text is not None
    }
    record = json.dumps({"level": level, **texts}, separators=(",", ":"))
    rest = memoryview(f"{_RECORD_MARK}{record}\n".encode())
    with suppress(OSError):  # The agent has gone.
        while rest:
            rest = rest[os.write(_STANDARD_OUTPUT, rest) :]
