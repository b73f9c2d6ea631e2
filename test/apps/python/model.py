"""Plain classes whose methods do what a test tells them to."""

import asyncio
import ctypes
import functools
import logging
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

import troupe


def wait_for(gate):
    while not os.path.exists(gate):
        time.sleep(0.01)


def wrapped(method):
    @functools.wraps(method)
    def wrapper(*args):
        return method(*args)

    return wrapper


class Model:
    def __init__(self, name="model", *, megabytes=0):
        if name == "unknown":
            raise troupe.ServeError(404, "There is no such model.")
        self.name = name
        self.notes = []
        self.weights = b"w" * (megabytes << 20)
        # A cycle, as real models have, so that counting references cannot free it.
        self.itself = self

    def teardown(self):
        print("teardown of", self.name)

    def echo(self, value):
        return value

    def note(self, text):
        self.notes.append(text)
        return self.notes

    def about(self):
        now = troupe.context()
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
        left = min(now.deadline - time.time(), 1e9)
        return dict(
            name=self.name, pid=os.getpid(), id=now.request_id, key=now.key, left=left, gpus=gpus
        )

    def sizes(self, inputs):
        return [[text, len(inputs)] for text in inputs]

    def double(self, array):
        return array * 2

    def hold(self, gate):
        print("holding")
        wait_for(gate)
        return "released"

    def freeze(self, gate):
        """Waits in C with the interpreter's lock held, so that no Python thread runs."""
        print("holding")
        ctypes.PyDLL(None).system(f"until [ -e '{gate}' ]; do sleep 0.05; done".encode())
        return "released"

    def until_cancelled(self):
        print("holding")
        while not troupe.context().cancelled:
            time.sleep(0.01)
        self.notes.append("saw cancelled")

    async def hold_async(self, gate):
        print("holding")
        try:
            while not os.path.exists(gate):
                await asyncio.sleep(0.01)
        except asyncio.CancelledError:
            self.notes.append("interrupted")
            raise
        return troupe.context().request_id

    async def read_notes(self):
        return self.notes

    @wrapped
    async def decorated(self):
        await asyncio.sleep(0)
        return troupe.context().request_id

    def count(self, limit, fail=False):
        try:
            for number in range(limit):
                yield f"{number} "
            if fail:
                raise ValueError("midway")
        finally:
            self.notes.append("closed")

    async def count_async(self, limit):
        task = asyncio.current_task()
        try:
            for number in range(limit):
                assert asyncio.current_task() is task
                yield f"{number} "
            await asyncio.Event().wait()
        finally:
            self.notes.append("closed")

    def talk(self):
        print("printed", "é")
        print("complained", file=sys.stderr)
        logging.getLogger("model").info("logged %d", 1)
        print("unended", end="")

    def refuse(self, details=None):
        raise troupe.ServeError(422, "Too short.", code="short", details=details or {1})

    def fail(self):
        raise ValueError("a private cause")

    def leave(self):
        sys.exit(3)

    def burn(self, seconds):
        until = time.process_time() + seconds
        while time.process_time() < until:
            pass

    def spin(self):
        print("holding")
        while True:
            pass

    async def spin_async(self):
        print("holding")
        while True:
            pass

    def start_children(self):
        forked = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
        forked.start()
        apart = subprocess.Popen(["sleep", "600"], start_new_session=True)
        return [os.getpid(), forked.pid, apart.pid]

    def use_pool(self):
        with multiprocessing.get_context("fork").Pool(2) as pool:
            return pool.map(abs, [-1, -2])

    def die(self, how, once=None):
        if once:
            if os.path.exists(once):
                return "survived"
            Path(once).touch()
        print("dying by", how)
        if how == "segfault":
            ctypes.string_at(0)
        elif how == "exit":
            os._exit(7)
        os.kill(os.getpid(), 9)
