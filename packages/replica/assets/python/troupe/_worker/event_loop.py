"""Runs `async def` code on a thread of its own, so that a long `def` does not hold it up."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Coroutine
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

from troupe._context import current
from troupe._worker.objects import Objects
from troupe._worker.request import Request

if TYPE_CHECKING:
    from troupe._worker.worker import Worker

# Time for a cancelled call to see `context().cancelled` and stop where it chooses.
_INTERRUPT_AFTER_SECONDS = 0.25


class EventLoop:
    def __init__(self, worker: "Worker", objects: Objects) -> None:
        self._worker = worker
        self._objects = objects
        self._loop = asyncio.new_event_loop()
        # The loop itself holds its tasks only weakly.
        self._tasks: set[asyncio.Task[None]] = set()
        self._steps: dict[int, asyncio.Queue[int]] = {}
        threading.Thread(target=self._run, name="troupe-async", daemon=True).start()

    def add(self, turn: int, stream: int | None) -> None:
        if stream is None:
            self._loop.call_soon_threadsafe(self._spawn, self._take_turn(turn))
        else:
            self._loop.call_soon_threadsafe(self._add_step, turn, stream)

    def take_over(self, request: Request, result: Awaitable[Any]) -> None:
        """For a `def` that returns something to await, as a decorator's wrapper does."""
        self._loop.call_soon_threadsafe(self._spawn, self._complete(request, result))

    def _run(self) -> None:
        asyncio.set_event_loop(self._loop)
        while True:
            try:
                self._loop.run_forever()
            except (SystemExit, KeyboardInterrupt):
                logging.exception("A task tried to end the process")

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _add_step(self, turn: int, stream: int) -> None:
        if stream not in self._steps:
            self._steps[stream] = asyncio.Queue()
            self._spawn(self._follow(stream))
        self._steps[stream].put_nowait(turn)

    async def _follow(self, stream: int) -> None:
        """One task takes all a generator's steps, since a timeout or task group may span them."""
        while stream in self._objects.streams:
            try:
                turn = await self._steps[stream].get()
            except asyncio.CancelledError:
                continue  # The generator's own timeout has fired between two of its steps.
            await self._take_turn(turn)
        del self._steps[stream]

    async def _take_turn(self, turn: int) -> None:
        if request := self._worker.start(turn):
            await self._complete(request, self._begin(request))

    async def _begin(self, request: Request) -> Any:
        result = self._objects.begin(request)
        return await result if isawaitable(result) else result

    async def _complete(self, request: Request, result: Awaitable[Any]) -> None:
        task = asyncio.current_task()
        current.set(request.context)

        def interrupt() -> None:
            if task and not request.answered:
                task.cancel()

        request.interrupt = lambda: self._loop.call_soon_threadsafe(
            self._loop.call_later, _INTERRUPT_AFTER_SECONDS, interrupt
        )
        if request.context.cancelled and request.kind != "close":
            request.interrupt()
        try:
            self._objects.finish(request, await result)
        except BaseException as error:
            request.fail(error)
        request.interrupt = None
        self._worker.end(request)
