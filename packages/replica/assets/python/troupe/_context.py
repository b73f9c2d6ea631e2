from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(slots=True)
class Context:
    """The running call."""

    request_id: str
    """The `x-request-id` of the request that led here."""
    key: str | None
    """The key of a `multiplex` or `actor` deployment."""
    deadline: float
    """In seconds since 1970, as `time.time()` counts. Infinite in hooks and batches."""
    cancelled: bool = False
    """Turns true when the client leaves or the deadline passes."""
    _trace_id: str | None = field(default=None, repr=False)


current: ContextVar[Context | None] = ContextVar("troupe", default=None)


def context() -> Context:
    """The running call. A thread that you start has none: pass it the result."""
    running = current.get()
    if running is None:
        raise RuntimeError("troupe.context() works only in a call from Troupe, on its thread.")
    return running
