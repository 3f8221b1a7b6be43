"""The files of a package in which one file is one check type, log format or provider."""

import importlib
import pkgutil
from types import ModuleType


def modules_of(package: ModuleType, only: str | None = None) -> dict[str, ModuleType]:
    """By name, sorted. With `only`, which may be any text, no other is imported."""
    names = [found.name for found in pkgutil.iter_modules(package.__path__) if only in (None, found.name)]
    return {name: importlib.import_module(f"{package.__name__}.{name}") for name in names}
