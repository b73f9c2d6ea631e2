"""The echo application on Ray Serve: one replica, with the access log off."""

import sys

import ray
from ray import serve
from starlette.responses import JSONResponse, Response, StreamingResponse

QUIET = {"enable_access_log": False, "log_level": "WARNING"}


async def tokens():
    for index in range(100):
        yield f"token {index} "


# Its default cap is 5, which would hold it back at 64 connections.
@serve.deployment(max_ongoing_requests=100, logging_config=QUIET)
class Echo:
    async def __call__(self, request):
        if request.url.path == "/stream":
            return StreamingResponse(tokens(), media_type="text/plain")
        if request.headers["content-type"] == "application/json":
            return JSONResponse(await request.json())
        return Response(await request.body(), media_type="application/octet-stream")


port, temp_dir = sys.argv[1:]
ray.init(include_dashboard=False, log_to_driver=False, _temp_dir=temp_dir)
serve.start(http_options={"host": "127.0.0.1", "port": int(port)}, logging_config=QUIET)
serve.run(Echo.bind(), blocking=True)
