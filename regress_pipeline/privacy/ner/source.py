"""Where the name model's files are: in the user's folder, in the hub's cache, or else on the hub."""

import os
from pathlib import Path

from regress_pipeline.errors import RegressError

_FILES = ("config.json", "vocab.txt", "model.safetensors")


def cannot_load(model: str, cause: str) -> RegressError:
    return RegressError(
        f"The name model {model!r} cannot be loaded: {cause}. Set `pii.model` to a hub id or a folder with "
        f"a BERT token classifier ({', '.join(_FILES)}), or leave names in with `pii: {{names: false}}`."
    )


def model_files(model: str, root: Path) -> list[Path]:
    """The model's settings, vocabulary and weights."""
    folder = root / os.path.expanduser(model)  # noqa: PTH111 - Path's own raises for an unknown user.
    if folder.is_dir():
        if missing := [name for name in _FILES if not (folder / name).is_file()]:
            raise cannot_load(model, f"{folder} has no {missing[0]}")
        return [folder / name for name in _FILES]
    # A mistyped path is not the hub's business.
    owner, _, name = model.partition("/")
    if model.startswith((".", "~", "/")) or "/" in name or "\\" in model or (root / owner).is_dir():
        raise cannot_load(model, f"{folder} is not a folder")
    return [_from_hub(model, name) for name in _FILES]


def _from_hub(model: str, name: str) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    constants.HF_HUB_DISABLE_TELEMETRY = (
        True  # The variable comes too late if the client is imported already.
    )
    try:
        cached = try_to_load_from_cache(model, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))
    except Exception as error:  # The client's errors, its HTTP library's and the disk's share no base class.
        cause = f"it is not a folder, and the hub did not deliver {name} ({type(error).__name__})"
        raise cannot_load(model, cause) from None
