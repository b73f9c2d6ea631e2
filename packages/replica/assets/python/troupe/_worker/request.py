"""One thing that the replica has asked for. It gets exactly one reply."""

import logging
import math
import os
import traceback
from collections.abc import Callable
from typing import Any

from troupe._context import Context
from troupe._errors import ServeError
from troupe._worker.channel import Channel, Message
from troupe._worker.from_replica import revive
from troupe._worker.output import end_lines
from troupe._worker.to_replica import Flattener

_MAX_TEXT_LENGTH = 4000
_MAX_FRAMES = 40
_OWN_FOLDER = os.path.dirname(__file__)


class Request:
    __slots__ = ("_body", "_channel", "answered", "context", "id", "interrupt", "kind", "message")

    def __init__(self, channel: Channel, message: Message, body: bytearray) -> None:
        self._channel = channel
        self._body = body
        self.message = message
        self.id: int = message["id"]
        self.kind: str = message["kind"]
        self.answered = False
        # Set while an `async def` runs for it.
        self.interrupt: Callable[[], object] | None = None
        self.context = Context(
            message["requestId"],
            message.get("key"),
            message["deadline"] or math.inf,
            _trace_id=message.get("traceId"),
        )

    def value(self) -> Any:
        form = self.message["value"]
        return revive(form, memoryview(self._body)) if self.message["tagged"] else form

    def reply(self, kind: str, value: object = None) -> None:
        flat = Flattener()
        form = flat.visit(value)
        end_lines()
        message = {"kind": kind, "id": self.id, "value": form, "tagged": flat.tagged}
        self._channel.send(message, flat.body)
        self.answered = True

    def fail(self, error: BaseException) -> None:
        try:
            if isinstance(error, ServeError):
                self._refuse(error)
                return
        except Exception as flaw:
            error = flaw
        self.reply("error", _describe(error))

    def _refuse(self, error: ServeError) -> None:
        code = None if error.code is None else str(error.code)
        fields = {"status": error.status, "message": str(error.message), "code": code}
        try:
            self.reply("refusal", {**fields, "details": error.details})
        except (TypeError, ValueError) as flaw:
            logging.warning("The details of a ServeError were left out. %s", flaw)
            self.reply("refusal", fields)


def _describe(error: BaseException) -> dict[str, str]:
    try:
        report = traceback.TracebackException.from_exception(error, limit=-_MAX_FRAMES)
        report.stack[:] = [frame for frame in report.stack if _is_users(frame.filename)]
        message = str(report)
        lines = "".join(line[:_MAX_TEXT_LENGTH] for line in report.format())
    except BaseException:
        message = lines = "It cannot be shown."
    return {"name": type(error).__name__, "message": message[:_MAX_TEXT_LENGTH], "traceback": lines}


def _is_users(file: str) -> bool:
    return not (file.startswith(_OWN_FOLDER) or "importlib" in file)
