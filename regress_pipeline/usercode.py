"""A function of the user's, named as `module:function` and found in the project or on Python's path."""

import ast
import hashlib
import importlib
import os
import re
import sys
import sysconfig
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from glob import glob
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from regress_pipeline.errors import RegressError
from regress_pipeline.formats.differences import clip
from regress_pipeline.formats.jsontext import digest, well_formed
from regress_pipeline.storage.files import file_hash, read_bytes
from regress_pipeline.storage.small_files import remove

_LIBRARIES = {"site-packages", "dist-packages"}
_STARTING_PATH = [Path(folder).absolute() for folder in sys.path]
"""The user's code may add to `sys.path`, and a hash must not depend on whether that code has run."""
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


def code_hash(root: Path, name: str, file: Path | None = None) -> str:
    """A hash of the function's module, and of every module of the project that it imports, however deeply.

    Nothing is run. `file` is the module's, where it is not to be found by its name.
    """
    root = root.absolute()
    module, file = name.partition(":")[0], (file or module_file(root, name)).absolute()
    home = file.parents[module.count(".") + (file.stem == "__init__")]
    inside = (path for path in _STARTING_PATH if path.is_relative_to(root))
    folders = [path for path in dict.fromkeys([home, root, *inside]) if not _holds_libraries(path)]
    hashes: dict[str, str] = {}
    waiting, seen = [*_modules_named(module, folders), (module, file)], set[str]()
    while waiting:
        found, path = waiting.pop()
        if found in hashes:
            continue
        source = read_bytes(path).replace(b"\r\n", b"\n")
        hashes[found] = hashlib.sha256(source).hexdigest()
        package = found if path.stem == "__init__" else found.rpartition(".")[0]
        for imported in _imports(source, package) - seen:
            seen.add(imported)
            waiting += _modules_named(imported, folders)
    return digest(sorted(hashes.items())) if len(hashes) > 1 else hashes[module]


def watched_files(root: Path, patterns: Sequence[str], whose: str) -> list[list[str]]:
    """The name and hash of each file under an entry's `watch`."""
    files: list[Path] = []
    for pattern in patterns:
        named = [root / name for name in glob(pattern, root_dir=root, recursive=True)]  # noqa: PTH207
        if not named:
            raise RegressError(f"`watch` of {whose}: no file matches {pattern!r}. Mend or remove it.")
        inside = {file for path in named for file in (path, *path.rglob("*"))}
        files += sorted(file for file in inside if file.is_file() and "__pycache__" not in file.parts)
    return [[file.name, file_hash(file)] for file in files]


def _holds_libraries(folder: Path) -> bool:
    return bool(_LIBRARIES.intersection(folder.parts)) or folder.is_relative_to(sysconfig.get_path("stdlib"))


def _modules_named(name: str, folders: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """The files that importing a name runs: those of its packages, and its own."""
    parts = name.split(".")
    for depth, part in enumerate(parts if parts[0] != __package__ else [], start=1):
        places = (place for f in folders for place in (f / part / "__init__.py", f / f"{part}.py"))
        if (file := next(filter(os.path.isfile, places), None)) is None:
            folders = [folder / part for folder in folders]  # A package needs no __init__.py.
        else:
            yield ".".join(parts[:depth]), file
            folders = [file.parent] if file.stem == "__init__" else []


@lru_cache(maxsize=1024)
def _imports(source: bytes, package: str) -> frozenset[str]:
    """Every name that may be a module which this code imports, inside functions too."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):  # Loading it says what is wrong.
        return frozenset()
    names: list[str] = []
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom():
                start = "." * node.level + (f"{node.module}." if node.module else "")
                names += [start + alias.name for alias in node.names]
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(named)), *_],
            ):
                names.append(named)
    found = set()
    for name in names:
        with suppress(ImportError):
            found.add(resolve_name(name, package))
    return frozenset(found)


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
