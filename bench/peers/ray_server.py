"""Starts Ray Serve for bench/contenders.ts, which first cuts it off from the network."""

import sys

import ray
from ray import serve

QUIET = {"enable_access_log": False, "log_level": "WARNING"}

# One replica. The default cap of 5 requests would hold it back at 64 connections.
deployment = serve.deployment(max_ongoing_requests=100, logging_config=QUIET)


def run(application: serve.Application) -> None:
    port, temp_dir = sys.argv[-2:]
    ray.init(include_dashboard=False, log_to_driver=False, _temp_dir=temp_dir)
    address = {"host": "127.0.0.1", "port": int(port)}
    serve.start(http_options=address, logging_config=QUIET)
    serve.run(application, blocking=True)
