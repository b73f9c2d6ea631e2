"""The echo application on Ray Serve."""

from ray_server import deployment, run
from starlette.responses import JSONResponse, Response, StreamingResponse


async def tokens():
    for index in range(100):
        yield f"token {index} "


@deployment
class Echo:
    async def __call__(self, request):
        if request.url.path == "/stream":
            return StreamingResponse(tokens(), media_type="text/plain")
        if request.headers["content-type"] == "application/json":
            return JSONResponse(await request.json())
        return Response(await request.body(), media_type="application/octet-stream")


run(Echo.bind())
