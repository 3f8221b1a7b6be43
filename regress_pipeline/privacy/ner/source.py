"""The name model's files."""

from pathlib import Path

from regress_pipeline.errors import RegressError
from regress_pipeline.storage.hub import NoModel, files_of

_FILES = ("config.json", "vocab.txt", "model.safetensors")


class NameModelError(RegressError):
    """The model that finds people's names cannot be loaded."""


def cannot_load(model: str, cause: str) -> NameModelError:
    return NameModelError(
        f"The name model {model!r} cannot be loaded: {cause}. Set `pii.model` to a hub id or a folder with "
        f"a BERT token classifier ({', '.join(_FILES)}), or leave names in with `pii: {{names: false}}`."
    )


def model_files(model: str, root: Path) -> list[Path]:
    """The model's settings, vocabulary and weights."""
    try:
        return files_of(model, root, _FILES)
    except NoModel as cause:
        raise cannot_load(model, str(cause)) from None
