"""The classes of apps/python/models.py on Ray Serve. The first argument picks which."""

import sys

import models
import numpy as np
from ray import serve
from ray_server import deployment, run
from starlette.requests import Request
from starlette.responses import JSONResponse


@deployment
class Models:
    def __init__(self) -> None:
        self.echo = models.Echo()
        self.pool = models.Pool()

    async def __call__(self, request: Request) -> JSONResponse:
        if request.scope["path"] == "/echo":
            return JSONResponse(self.echo.echo(await request.json()))
        # Ray Serve has no format for tensors, so it gets the cheapest: the bare values.
        values = np.frombuffer(await request.body(), np.float32)
        means = self.pool.means(values.reshape(-1, 3, 224, 224))
        return JSONResponse(means.ravel().tolist())


@deployment
class Digits:
    def __init__(self) -> None:
        self.model = models.Digits()

    @serve.batch(max_batch_size=32, batch_wait_timeout_s=0.01)
    async def predict(self, images: list[list[int]]) -> list[int]:
        return self.model.predict(images)

    async def __call__(self, request: Request) -> JSONResponse:
        return JSONResponse(await self.predict(await request.json()))


run({"echo": Models, "digits": Digits}[sys.argv[1]].bind())
