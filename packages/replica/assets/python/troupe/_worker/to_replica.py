"""Turns results into JSON and raw bytes. `python/from-python.ts` rebuilds them."""

import dataclasses
import math
import sys
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from troupe._worker.from_replica import EPOCH, TAG

# Each level takes two of the 1,000 frames that Python allows.
MAX_DEPTH = 300
MAX_EXACT_INTEGER = 2**53
_MAX_STEPS_SHOWN = 12
_PLAIN_TYPES = frozenset({str, bool, type(None)})
_NUMBER_TYPES = frozenset(
    {"bool", "float16", "float32", "float64"}
    | {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
)


class Flattener:
    """Flattens one value. A library that is not imported made no value, so none is imported."""

    __slots__ = ("_length", "_path", "body", "tagged")

    def __init__(self) -> None:
        self.body: list[memoryview] = []
        self.tagged = False
        self._length = 0
        self._path: list[str | int] = []

    def visit(self, value: Any) -> Any:
        if type(value) in _PLAIN_TYPES or isinstance(value, str):
            return value
        if isinstance(value, float):
            if math.isfinite(value):
                return value
            return self._tag("number", value=str(float(value)).replace("inf", "Infinity"))
        if isinstance(value, int):
            return (
                value if abs(value) <= MAX_EXACT_INTEGER else self._tag("bigint", value=hex(value))
            )
        if isinstance(value, (list, tuple)):
            return self._list(value)
        if isinstance(value, (dict, Mapping)):
            return self._dict(value.items())
        return self._instance(value)

    def _list(self, items: Iterable[Any]) -> list[Any]:
        path = self._descend()
        form = []
        for index, item in enumerate(items):
            path[-1] = index
            form.append(self.visit(item))
        path.pop()
        return form

    def _dict(self, entries: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
        path = self._descend()
        form = {}
        for key, item in entries:
            name = key if type(key) is str else self._name_for(key)
            path[-1] = name
            if name in form:
                raise self._refuse("two keys with one name")
            form[name] = self.visit(item)
        path.pop()
        return self._tag("entries", value=list(form.items())) if TAG in form else form

    def _name_for(self, key: Any) -> str:
        """Whole numbers count, since a model's classes are often numbered."""
        if isinstance(key, str):
            return str.__str__(key)
        if (isinstance(key, int) and type(key) is not bool) or _is(key, "numpy", "integer"):
            return str(int(key))
        self._path.pop()
        raise self._refuse(f"a key of type {_type_name(key)}")

    def _instance(self, value: Any) -> Any:
        if isinstance(value, (bytes, bytearray, memoryview)):
            return self._tag("bytes", **self._attach(bytes(value)))
        if isinstance(value, datetime):
            if value.utcoffset() is None:
                raise self._refuse("a datetime with no time zone")
            return self._tag("date", value=(value - EPOCH) // timedelta(milliseconds=1))
        if _is(value, "numpy", "ndarray") and not _is(value, "numpy.ma", "MaskedArray"):
            return self._array(value)
        if _is(value, "numpy", "generic") and value.dtype.name in _NUMBER_TYPES:
            return self.visit(value.item())
        if _is(value, "torch", "Tensor"):
            # Neither numpy nor a tensor has bfloat16, and float32 holds it exactly.
            exact = value.float() if value.dtype == sys.modules["torch"].bfloat16 else value
            return self._array(exact.numpy(force=True))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = (field.name for field in dataclasses.fields(value))
            return self._dict((name, getattr(value, name)) for name in names)
        if _is(value, "pydantic.main", "BaseModel"):
            return self.visit(value.model_dump() if hasattr(value, "model_dump") else value.dict())
        raise self._refuse(f"a value of type {_type_name(value)}")

    def _array(self, array: Any) -> dict[str, Any]:
        numpy = sys.modules["numpy"]
        name = array.dtype.name
        if name in _NUMBER_TYPES:
            # Row-major and in this machine's byte order. It copies only an array that is not.
            data = numpy.ascontiguousarray(array, name).reshape(-1).view("uint8")
            return self._tag("tensor", type=name, dims=array.shape, **self._attach(data))
        if array.dtype.kind in "UTO":
            texts = numpy.asarray(array).reshape(-1).tolist()
            if all(isinstance(text, str) for text in texts):
                return self._tag("tensor", type="string", dims=array.shape, value=texts)
        raise self._refuse(f"a numpy array of {array.dtype}")

    def _descend(self) -> list[str | int]:
        if len(self._path) >= MAX_DEPTH:
            raise self._refuse(f"a cycle, or nesting over {MAX_DEPTH} deep,")
        self._path.append(0)
        return self._path

    def _attach(self, data: Any) -> dict[str, int]:
        start = self._length
        self.body.append(memoryview(data))
        self._length += self.body[-1].nbytes
        return {"start": start, "end": self._length}

    def _tag(self, name: str, **fields: Any) -> dict[str, Any]:
        self.tagged = True
        return {TAG: name, **fields}

    def _refuse(self, what: str) -> TypeError:
        steps = self._path[:_MAX_STEPS_SHOWN]
        path = "".join(f"[{step}]" if type(step) is int else f".{step}" for step in steps)
        return TypeError(f"Cannot return {what} from Python (at result{path}).")


def _is(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _type_name(value: object) -> str:
    kind = type(value)
    return f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
