"""Takes requests, and runs `def` code on the main thread, in order."""

import threading
from collections import deque
from collections.abc import Callable
from inspect import isawaitable
from time import monotonic
from typing import TYPE_CHECKING

from troupe._context import current
from troupe._worker.channel import Channel, Message
from troupe._worker.objects import Objects
from troupe._worker.reader import LONG_SECONDS, Reader
from troupe._worker.request import Request

if TYPE_CHECKING:
    from troupe._worker.event_loop import EventLoop


class Worker:
    def __init__(self, channel: Channel, objects: Objects, on_end: Callable[[], object]) -> None:
        self._channel = channel
        self._objects = objects
        # Whichever thread pops a request from here decides whether it runs or is dropped.
        self._waiting: dict[int, Request] = {}
        self._unanswered: dict[int, Request] = {}
        # Ids, so that a dropped request's arguments are freed at once.
        self._turns: deque[int] = deque()
        self._caught_up = True
        self._loop: EventLoop | None = None
        self._starting_loop = threading.Lock()
        self._reader = Reader(channel, self._hear, on_end)

    def run(self) -> None:
        """Returns when the replica has gone."""
        reader = self._reader
        busy_seconds = 0.0
        while True:
            reader.read_until(self._has_work)
            if reader.ended:
                return
            turn = self._turns.popleft()
            began = monotonic()
            reader.leave_for(turn)
            self._take_turn(turn)
            reader.running = None
            busy_seconds += monotonic() - began
            # Cancellations may be unread: a call into C freezes even the thread that stands in.
            if busy_seconds > LONG_SECONDS:
                busy_seconds = 0
                self._caught_up = False
                self._channel.send({"kind": "catch_up"})

    def start(self, turn: int) -> Request | None:
        """Gives nothing if the request was dropped while it waited."""
        request = self._waiting.pop(turn, None)
        if request:
            current.set(request.context)
        return request

    def end(self, request: Request) -> None:
        del self._unanswered[request.id]

    def _has_work(self) -> bool:
        return self._caught_up and len(self._turns) > 0

    def _hear(self, message: Message, body: bytearray) -> None:
        if message["kind"] == "cancel":
            self._cancel(message["id"])
        elif message["kind"] == "caught_up":
            self._caught_up = True
        else:
            self._accept(Request(self._channel, message, body))

    def _accept(self, request: Request) -> None:
        if stream := self._objects.streams.get(request.message.get("subject", 0)):
            stream.context.request_id = request.context.request_id
            stream.context.deadline = request.context.deadline
            request.context = stream.context
        self._waiting[request.id] = self._unanswered[request.id] = request
        if self._objects.is_async(request):
            self._event_loop().add(request.id, request.message["subject"] if stream else None)
        else:
            self._turns.append(request.id)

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
        if (running := self._reader.running) is not None:
            self._channel.send({"kind": "blocking", "id": running})

    def _event_loop(self) -> "EventLoop":
        with self._starting_loop:
            if self._loop is None:
                # Importing asyncio would double the time that a worker takes to start.
                from troupe._worker.event_loop import EventLoop

                self._loop = EventLoop(self, self._objects)
            return self._loop
