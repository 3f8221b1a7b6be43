"""Opening a local model. Its files are in the user's folder, in the hub's cache, or else on the hub."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any


class NoModel(Exception):
    """Why the files cannot be had."""


def own_folder(model: str, root: Path) -> Path | None:
    folder = root / os.path.expanduser(model)  # noqa: PTH111 - Path's own raises for an unknown user.
    if folder.is_dir():
        return folder
    # A mistyped path is not the hub's business.
    owner, _, name = model.partition("/")
    if model.startswith((".", "~", "/")) or "/" in name or "\\" in model or (root / owner).is_dir():
        raise NoModel(f"{folder} is not a folder")
    return None


def files_of(model: str, root: Path, names: Sequence[str]) -> list[Path]:
    """`model` is a folder, a hub id, or a hub id with `@revision`."""
    if (folder := own_folder(model, root)) is None:
        return [_from_hub(model, name) for name in names]
    if missing := [name for name in names if not (folder / name).is_file()]:
        raise NoModel(f"{folder} has no {missing[0]}")
    return [folder / name for name in names]


def onnx_session(model: Path | bytes, threads: int = 0) -> Any:
    """On the CPU, with telemetry off. By default it takes every core."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _from_hub(model: str, name: str) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    constants.HF_HUB_DISABLE_TELEMETRY = True  # The variable is too late if the client is imported already.
    repository, _, revision = model.partition("@")
    try:
        cached = try_to_load_from_cache(repository, name, revision=revision or None)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(repository, name, revision=revision or None))
    except Exception as error:  # The client's errors, its HTTP library's and the disk's share no base class.
        cause = f"it is not a folder, and the hub did not deliver {name} ({type(error).__name__})"
        raise NoModel(cause) from None
