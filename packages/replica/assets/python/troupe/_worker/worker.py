"""Reads requests on one thread, and runs `def` code on the main one, in order."""

import threading
from inspect import isawaitable
from queue import SimpleQueue
from time import monotonic
from typing import TYPE_CHECKING

from troupe._context import current
from troupe._worker.channel import Channel
from troupe._worker.objects import Objects
from troupe._worker.request import Request

if TYPE_CHECKING:
    from troupe._worker.event_loop import EventLoop

_LONG_STEP_SECONDS = 0.01


class Worker:
    def __init__(self, channel: Channel, objects: Objects) -> None:
        self._channel = channel
        self._objects = objects
        # Whichever thread pops a request from here decides whether it runs or is dropped.
        self._waiting: dict[int, Request] = {}
        self._unanswered: dict[int, Request] = {}
        # Ids, so that a dropped request's arguments are freed at once. None ends the run.
        self._turns: SimpleQueue[int | None] = SimpleQueue()
        self._running: int | None = None
        self._caught_up = threading.Semaphore(0)
        self._loop: EventLoop | None = None
        self._starting_loop = threading.Lock()

    def read(self) -> None:
        """Returns when the replica has gone."""
        try:
            for message, body in self._channel.frames():
                if message["kind"] == "cancel":
                    self._cancel(message["id"])
                elif message["kind"] == "caught_up":
                    self._caught_up.release()
                else:
                    self._accept(Request(self._channel, message, body))
                del message, body
        finally:
            self._waiting.clear()
            self._turns.put(None)
            self._caught_up.release()

    def run(self) -> None:
        while (turn := self._turns.get()) is not None:
            began = monotonic()
            self._running = turn
            self._take_turn(turn)
            self._running = None
            # A call into C may have frozen the reading thread, with cancellations still unread.
            if monotonic() - began > _LONG_STEP_SECONDS:
                self._channel.send({"kind": "catch_up"})
                self._caught_up.acquire()

    def start(self, turn: int) -> Request | None:
        """Gives nothing if the request was dropped while it waited."""
        request = self._waiting.pop(turn, None)
        if request:
            current.set(request.context)
        return request

    def end(self, request: Request) -> None:
        del self._unanswered[request.id]

    def _accept(self, request: Request) -> None:
        if stream := self._objects.streams.get(request.message.get("subject", 0)):
            stream.context.request_id = request.context.request_id
            stream.context.deadline = request.context.deadline
            request.context = stream.context
        self._waiting[request.id] = self._unanswered[request.id] = request
        if self._objects.is_async(request):
            self._event_loop().add(request.id, request.message["subject"] if stream else None)
        else:
            self._turns.put(request.id)

    def _take_turn(self, turn: int) -> None:
        if not (request := self.start(turn)):
            return
        try:
            result = self._objects.begin(request)
            if isawaitable(result):
                self._event_loop().take_over(request, result)
                return
            self._objects.finish(request, result)
        except BaseException as error:
            request.fail(error)
        self.end(request)

    def _cancel(self, turn: int) -> None:
        if request := self._waiting.pop(turn, None):
            request.reply("dropped")
            self.end(request)
        elif request := self._unanswered.get(turn):
            request.context.cancelled = True
            if request.interrupt:
                request.interrupt()
        if (running := self._running) is not None:
            self._channel.send({"kind": "blocking", "id": running})

    def _event_loop(self) -> "EventLoop":
        with self._starting_loop:
            if self._loop is None:
                # Importing asyncio would double the time that a worker takes to start.
                from troupe._worker.event_loop import EventLoop

                self._loop = EventLoop(self, self._objects)
            return self._loop
