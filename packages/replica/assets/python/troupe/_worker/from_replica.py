"""Rebuilds the values that JSON cannot hold. `python/to-python.ts` tags them."""

from datetime import datetime, timedelta, timezone
from importlib import import_module
from typing import Any

TAG = "\0"
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def revive(form: Any, body: memoryview) -> Any:
    if type(form) is list:
        return [revive(item, body) for item in form]
    if type(form) is not dict:
        return form
    match form.get(TAG):
        case None:
            return {key: revive(item, body) for key, item in form.items()}
        case "entries":
            return {key: revive(item, body) for key, item in form["value"]}
        case "number":
            return float(form["value"])
        case "bigint":
            return int(form["value"], 16)
        case "date":
            return EPOCH + timedelta(milliseconds=form["value"])
        case "bytes":
            return bytes(body[form["start"] : form["end"]])
        case _:
            return _array(form, body)


def _array(form: dict[str, Any], body: memoryview) -> Any:
    try:
        numpy = import_module("numpy")
    except ModuleNotFoundError as missing:
        raise ModuleNotFoundError(
            "Python needs numpy to take a tensor or typed array."
        ) from missing
    if form["type"] == "string":
        # Objects, since numpy's own strings drop NULs and pad every item to the longest.
        return numpy.array(form["value"], dtype=object).reshape(form["dims"])
    return numpy.frombuffer(body[form["start"] : form["end"]], form["type"]).reshape(form["dims"])
