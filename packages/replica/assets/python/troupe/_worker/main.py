"""The process: its socket, its signals and its end."""

import faulthandler
import os
import signal
import socket
import sys
from pathlib import Path

from troupe._worker.channel import Channel
from troupe._worker.loading import module_folders
from troupe._worker.objects import Objects
from troupe._worker.output import capture_output
from troupe._worker.worker import Worker

_SOCKET = 3
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SECONDS_TO_EXIT = 2


def main() -> None:
    project = Path.cwd()
    sys.path[:0] = module_folders(project)
    connection = socket.socket(fileno=_SOCKET)
    connection.setblocking(True)
    connection.set_inheritable(False)
    faulthandler.enable(all_threads=False)
    # The replica ends a stuck worker with this signal, so that the log shows where it was.
    faulthandler.register(signal.SIGUSR2, chain=True)
    # A service manager signals every process, but calls must finish first. A handler that does
    # nothing is used because SIG_IGN would pass on to the programs that user code starts.
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    os.register_at_fork(after_in_child=lambda: _leave(connection))
    capture_output()

    # Once the replica has gone, the kernel ends this process, whatever user code is doing.
    Worker(Channel(connection), Objects(project), lambda: signal.alarm(_SECONDS_TO_EXIT)).run()


def _leave(connection: socket.socket) -> None:
    """In a forked child, such as a DataLoader's, which must not answer for the worker."""
    connection.close()
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
