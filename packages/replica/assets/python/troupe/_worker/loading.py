"""Finds what a target such as `./model.py:Model` or `package.module:Class` names."""

import importlib
import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any


def module_folders(project: Path) -> list[str]:
    """The project is never installed, so a packaged one's `src` has to be named too."""
    is_packaged = (project / "pyproject.toml").is_file()
    return [str(project), str(project / "src")] if is_packaged else [str(project)]


def find(target: str, project: Path) -> Any:
    place, _, name = target.rpartition(":") if ":" in target else (target, "", "")
    is_file = place.endswith(".py")
    module = (
        _import_file((project / place).resolve()) if is_file else importlib.import_module(place)
    )
    if not name:
        return module
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if _is_class_of(value, module)]
        raise ImportError(f"{place} has no {name}. Its classes: {', '.join(classes) or 'none'}.")
    return getattr(module, name)


@cache
def _import_file(file: Path) -> ModuleType:
    """Imports it as its neighbours would, since relative imports and pickles go by that name."""
    if not file.is_file():
        raise ModuleNotFoundError(f"There is no file {file}.")
    top = file.parent if file.name == "__init__.py" else file.with_suffix("")
    parts = [top.name]
    while (top.parent / "__init__.py").is_file():
        top = top.parent
        parts.insert(0, top.name)
    if str(top.parent) not in sys.path:
        sys.path.insert(0, str(top.parent))
    name = ".".join(parts)
    if _file_of(name) == file:
        return importlib.import_module(name)
    return _import_apart(file)


def _file_of(name: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(name)
    except (ModuleNotFoundError, ValueError):
        return None
    return Path(spec.origin).resolve() if spec and spec.origin else None


def _import_apart(file: Path) -> ModuleType:
    """For a file whose name another module has taken, such as a second `model.py`."""
    name = f"{file.stem.replace('.', '_')}_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _is_class_of(value: object, module: ModuleType) -> bool:
    return isinstance(value, type) and value.__module__ == module.__name__
