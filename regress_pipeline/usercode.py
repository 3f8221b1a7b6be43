"""A function of the user's, named as `module:function` and found in the project or on Python's path."""

import importlib
import os
import re
import sys
import time
from collections.abc import Callable
from functools import reduce
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from regress_pipeline.errors import RegressError
from regress_pipeline.formats.differences import clip
from regress_pipeline.formats.jsontext import well_formed
from regress_pipeline.storage.small_files import remove

_LIBRARIES = {"site-packages", "dist-packages"}
_forgotten: dict[tuple[Path, str], float] = {}
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)


def module_file(root: Path, name: str) -> Path:
    """Where the function's module is, found without running it."""
    parts = name.partition(":")[0].split(".")
    spec = PathFinder.find_spec(parts[0], [str(root)]) or find_spec(parts[0])
    for part in parts[1:]:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or []))
    if spec is None or not spec.has_location or spec.origin is None:
        raise RegressError(f"{name}: there is no module {'.'.join(parts)}. Put it in {root}, or install it.")
    return Path(spec.origin)


def load_function(root: Path, name: str, *, newer_than: float | None = None) -> Callable[..., Any]:
    """Code that was imported before `newer_than`, a time on the monotonic clock, is imported anew."""
    module, _, path = name.partition(":")
    sys.path[:] = [str(root), *(folder for folder in sys.path if folder != str(root))]
    if newer_than is not None:
        _forget(root, module, newer_than)
    # Cached bytecode is trusted by size and second, and could run older code than the file that we hashed.
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        function = reduce(getattr, path.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:
        raise RegressError(f"{name} cannot be loaded: {described(error)}. Mend it, or its name.") from None
    finally:
        sys.dont_write_bytecode = writing
    if not callable(function):
        raise RegressError(f"{name} is not a function. Name one.")
    return function


def _forget(root: Path, module: str, newer_than: float) -> None:
    """Drop the modules of projects, and of the function's package wherever it is, but not libraries."""
    package = module.partition(".")[0]
    if _forgotten.get((root, package), 0) > newer_than:
        return
    roots = {root, *(other for other, _ in _forgotten)}
    for name, loaded in list(sys.modules.items()):
        spec, top = getattr(loaded, "__spec__", None), name.partition(".")[0]
        if spec is None or top in ("__main__", __package__, *sys.stdlib_module_names):
            continue
        place = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
        is_ours = any(map(place.is_relative_to, roots)) and not _LIBRARIES.intersection(place.parts)
        if (is_ours or top == package) and (spec.origin is None or place.suffix == ".py"):
            del sys.modules[name]
            if spec.cached:
                remove(spec.cached)
    importlib.invalidate_caches()
    _forgotten[root, package] = time.monotonic()


def described(error: BaseException) -> str:
    """An exception from the user's code on one line, without any key that it quotes from the environment."""
    text = f"{type(error).__name__}: {error}"
    for name, value in os.environ.items():
        if len(value.strip()) >= 8 and _SECRET_NAME.search(name):
            text = text.replace(value.strip(), f"[{name}]")
    return clip(" ".join(well_formed(text).split()), 300)
