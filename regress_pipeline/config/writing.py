"""What `regress init` and `regress import` share in writing a new project."""

import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from regress_pipeline.config.project import CONFIG_NAME
from regress_pipeline.errors import RegressError
from regress_pipeline.storage.files import write_text

COMPATIBLE_VENDORS = {
    "cerebras": ("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
    "deepseek": ("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "fireworks": ("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    "google": ("https://generativelanguage.googleapis.com/v1beta/openai", "GOOGLE_API_KEY"),
    "groq": ("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "mistral": ("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "ollama": ("http://localhost:11434/v1", None),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "perplexity": ("https://api.perplexity.ai", "PERPLEXITY_API_KEY"),
    "togetherai": ("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "xai": ("https://api.x.ai/v1", "XAI_API_KEY"),
}
"""Vendors that speak Chat Completions: their address, and the variable for their key."""


def unique_name(wanted: str, taken: Collection[str]) -> str:
    """A key for `models` or `judges` that can be a Dagster partition, and needs no quotes in a shell."""
    name = re.sub(r"[^\w.+-]+|\.{3,}", "-", wanted)[:80].strip("-.") or "model"
    return name if name not in taken else next(f"{name}-{n}" for n in count(2) if f"{name}-{n}" not in taken)


def is_taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def require_absent(path: Path) -> None:
    if is_taken(path):
        raise RegressError(f"{path}: exists already, and is not replaced. Move it, or run in another folder.")


def write_new_files(root: Path, files: dict[str, str]) -> None:
    """Writes a new project, and replaces no file. regress.yaml goes last, so a project is whole with it."""
    for name in files:
        require_absent(root / name)
    with all_or_none([root / name for name in files]):
        for name in sorted(files, key=lambda name: name == CONFIG_NAME):
            write_text(root / name, files[name])


@contextmanager
def all_or_none(paths: Sequence[Path]) -> Iterator[None]:
    """Undoes a block that fails: removes those of the paths that it created, and their new parent folders."""
    new = [path for path in paths if not is_taken(path)]
    parents = {parent for path in new for parent in path.parents if not is_taken(parent)}
    try:
        yield
    except BaseException:
        for path in new:
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        for parent in sorted(parents, reverse=True):
            with suppress(OSError):
                parent.rmdir()
        raise
