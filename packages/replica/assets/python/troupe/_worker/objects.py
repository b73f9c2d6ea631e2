"""The user's objects and open generators, by the id of the request that made each."""

import gc
import inspect
import sys
from collections.abc import AsyncGenerator, Generator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from troupe._context import Context
from troupe._worker.loading import find
from troupe._worker.request import Request

_END = object()


@dataclass
class Stream:
    generator: Generator[Any, None, Any] | AsyncGenerator[Any, None]
    # One for all its steps, since a generator may keep what `context()` gave it.
    context: Context


class Objects:
    """A request is done in two halves, and what `begin` returns may be awaited between them."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._objects: dict[int, Any] = {}
        self._is_async: dict[int, dict[str, bool]] = {}
        self.streams: dict[int, Stream] = {}

    def is_async(self, request: Request) -> bool:
        """It runs no user code, so the thread that reads the socket may ask."""
        subject = request.message.get("subject", 0)
        if request.kind != "call":
            stream = self.streams.get(subject)
            return stream is not None and isinstance(stream.generator, AsyncGenerator)
        known = self._is_async.get(subject, {})
        name = request.message["method"]
        if name not in known:
            method = inspect.getattr_static(self._objects.get(subject), name, None)
            if type(method) in (staticmethod, classmethod):
                method = getattr(method, "__func__", None)
            known[name] = inspect.isfunction(method) and (
                inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method)
            )
        return known[name]

    def begin(self, request: Request) -> Any:
        subject = request.message.get("subject", 0)
        match request.kind:
            case "call":
                method = getattr(self._objects[subject], request.message["method"])
                return method(*request.value())
            case "next":
                steps = self.streams[subject].generator
                return next(steps, _END) if isinstance(steps, Generator) else anext(steps, _END)
            case "close" if stream := self.streams.pop(subject, None):
                stream.context.cancelled = True
                steps = stream.generator
                return steps.close() if isinstance(steps, Generator) else steps.aclose()
            case "make":
                return self._make(**request.value())
            case "free":
                return self._tear_down(subject)
            case "collect":
                _return_memory()
        return None

    def finish(self, request: Request, result: Any) -> None:
        match request.kind:
            case "call" if isinstance(result, (Generator, AsyncGenerator)):
                self.streams[request.id] = Stream(result, request.context)
                request.reply("stream")
            case "next" if result is _END:
                del self.streams[request.message["subject"]]
                request.reply("end")
            case "call" | "next":
                request.reply("value", result)
            case "make":
                self._objects[request.id] = result
                self._is_async[request.id] = {}
                request.reply("value")
            case _:
                request.reply("value")

    def _make(self, target: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
        found = find(target, self._project)
        if not isinstance(found, ModuleType):
            return found(*args, **kwargs)
        if args or kwargs:
            raise TypeError(f"A module takes no arguments. Name a class: {target}:Class.")
        return found

    def _tear_down(self, subject: int) -> Any:
        served = self._objects.pop(subject)
        del self._is_async[subject]
        # Instances that name one module share it, so it lasts until the last of them goes.
        if isinstance(served, ModuleType) and served in tuple(self._objects.values()):
            return None
        return served.teardown() if hasattr(served, "teardown") else None


def _return_memory() -> None:
    """A model is usually a web of cycles, and torch keeps a GPU's memory once it has had it."""
    gc.collect()
    cuda = sys.modules.get("torch.cuda")
    if cuda and cuda.is_initialized():
        cuda.empty_cache()
