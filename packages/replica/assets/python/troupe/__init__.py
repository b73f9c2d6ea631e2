"""What Python code may use while Troupe serves it. A class needs none of it to be served."""

from troupe._context import Context, context
from troupe._errors import ServeError

__all__ = ["Context", "ServeError", "context"]
