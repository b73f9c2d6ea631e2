"""Decides which thread reads the socket."""

import threading
import time
import traceback
from collections.abc import Callable

from troupe._worker.channel import Channel, Message

LONG_SECONDS = 0.01


class Reader:
    """
    The main thread reads for itself, since waking it from another would double a call's overhead.
    A second thread stands in during a long `def`, for cancellations and `async def` calls.
    """

    def __init__(
        self,
        channel: Channel,
        on_frame: Callable[[Message, bytearray], None],
        on_end: Callable[[], object],
    ) -> None:
        self.ended = False
        # The id of the request that the main thread is running.
        self.running: int | None = None
        self._channel = channel
        self._on_frame = on_frame
        self._on_end = on_end
        self._reading = threading.Lock()
        self._active = threading.Event()
        threading.Thread(target=self._stand_in, name="troupe-reader", daemon=True).start()

    def read_until(self, is_enough: Callable[[], object]) -> None:
        while not (self.ended or is_enough()):
            with self._reading:
                # The other thread may have read what this one was waiting for.
                if not (self.ended or is_enough()):
                    self._read_frame()

    def leave_for(self, turn: int) -> None:
        self.running = turn
        if not self._active.is_set():
            self._active.set()

    def _read_frame(self) -> None:
        try:
            if frame := self._channel.receive():
                self._on_frame(*frame)
                return
        except ConnectionError:
            pass  # The replica has gone, with replies unread.
        except BaseException:
            traceback.print_exc()
        self.ended = True
        self._on_end()

    def _stand_in(self) -> None:
        while self._active.wait() and not self.ended:
            self._active.clear()
            self._cover(self.running)

    def _cover(self, turn: int | None) -> None:
        time.sleep(LONG_SECONDS)
        self.read_until(lambda: turn is None or self.running != turn)
