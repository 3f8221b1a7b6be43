"""A project: a folder with a regress.yaml, and where things stand in its `data/`."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NewType

from msgspec import Struct
from msgspec.structs import replace
from pydantic import ValidationError

from regress_pipeline.config.policy import GateConfig
from regress_pipeline.config.schema import REFERENCES, Config
from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.formats.validation import Key, Problem, explain
from regress_pipeline.formats.yamlfile import YamlFile, read_yaml
from regress_pipeline.storage.attachments import AttachmentStore
from regress_pipeline.storage.files import keep_out_of_git, path_part

CONFIG_NAME = "regress.yaml"
DATASET_VARIABLE = "REGRESS_DATASET"
DATA_VARIABLE = "REGRESS_DATA"

DataFolder = NewType("DataFolder", Path)
"""Holds all that a project stores. It is `data/` unless it was put elsewhere."""


class Partition(Struct, frozen=True):
    """One comparison: a dataset version, and the model that is set against the baseline."""

    dataset: str
    model: str

    @property
    def key(self) -> str:
        return f"{self.dataset}|{self.model}"

    @property
    def folder(self) -> Path:
        return Path(path_part(self.dataset), path_part(self.model))


class Project(Struct, frozen=True):
    root: Path
    config: Config
    source: YamlFile
    data: DataFolder

    def resolve(self, path: str) -> Path:
        """A path from regress.yaml: relative to the project, or absolute."""
        return self.root / Path(path).expanduser()

    def shown(self, path: Path) -> str:
        """A path for a message: from the project's folder, if it lies there."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def dataset(self, version: str | None = None) -> str:
        """The version asked for, or else the current one."""
        version = (
            version
            or os.environ.get(DATASET_VARIABLE)
            or self.config.dataset
            or list(self.config.datasets)[-1]
        )
        return self._known(version, "datasets")

    def partition(self, version: str | None = None, model: str | None = None) -> Partition:
        model = model or self.config.candidate
        if model is None:
            raise RegressError(f"No model to compare. Name one, or set `candidate` in {self.source.path}.")
        return Partition(self.dataset(version), self._known(model, "models"))

    def entry_as_written(self, model: str) -> dict[str, Any]:
        """Or as it would be, for a model that a command named by its vendor's id."""
        return self.source.data["models"].get(model) or self.config.models[model].model_dump(
            exclude_unset=True
        )

    def with_gate(self, **settings: object) -> "Project":
        """The project with some of its `gate` settings overridden by flags. None leaves one as it is."""
        given = {key: value for key, value in settings.items() if value is not None}
        if str(given.get("samples")).isdecimal():
            given["samples"] = int(str(given["samples"]))
        try:
            gate = GateConfig.model_validate(self.config.gate.model_dump(exclude_unset=True) | given)
        except ValidationError as error:
            problem = explain(error, GateConfig)[0]
            raise RegressError(f"--{str(problem.key[0]).replace('_', '-')} {problem.cause}") from None
        return replace(self, config=self.config.model_copy(update={"gate": gate}))

    def golden_file(self, version: str) -> Path:
        return self.data / "datasets" / f"golden-{path_part(version)}.jsonl"

    def manifest_file(self, version: str) -> Path:
        return self.golden_file(version).with_suffix(".manifest.json")

    def record_file(self, version: str) -> Path:
        return self.data / "baselines" / f"{path_part(version)}.jsonl"

    def verdicts_folder(self) -> Path:
        return self.data / "baselines" / "verdicts"

    def key_file(self) -> Path:
        return self.data / "private" / "hash.key"

    def work_folder(self) -> Path:
        """Files between stages. All of it can be made again, and none of it is committed."""
        folder = self.data / "work"
        keep_out_of_git(folder)
        return folder

    def version_folder(self, version: str) -> Path:
        return self.work_folder() / "datasets" / path_part(version)

    def store_folder(self) -> Path:
        """Replies that were paid for. Worth keeping, and caching in CI, but too many files for git."""
        folder = self.data / "store"
        keep_out_of_git(folder)
        return folder

    @property
    def attachments(self) -> AttachmentStore:
        return AttachmentStore(self.data / "attachments")

    def run_file(self, partition: Partition, asset: str) -> Path:
        return self.work_folder() / "runs" / partition.folder / f"{asset}.parquet"

    def _known(self, name: str, section: str) -> str:
        valid = getattr(self.config, section)
        if name not in valid:
            raise RegressError(
                f"{name!r} is not under `{section}` in {self.source.path}. {suggest(name, valid)}"
            )
        return name


def project_root() -> Path:
    return Path(os.environ.get("REGRESS_PROJECT") or ".").expanduser().resolve()


def data_folder(root: Path, named: str | None = None) -> DataFolder:
    """Where a project's data is. A relative name starts at the project."""
    return DataFolder(root / Path(named or os.environ.get(DATA_VARIABLE) or "data").expanduser())


def config_file(root: Path) -> Path:
    path = root / CONFIG_NAME
    if not path.is_file():
        raise RegressError(
            f"{path}: not found. Run in a project's folder, set REGRESS_PROJECT to one, "
            "or start one with `regress init`."
        )
    return path


def read_source(root: Path) -> YamlFile:
    """regress.yaml, parsed but not yet validated."""
    source = read_yaml(config_file(root))
    data = source.data if isinstance(source.data, dict) else {}
    holders: list[tuple[Key, Any]] = [((key,), data) for key in REFERENCES]
    if isinstance(data.get("datasets"), dict):
        holders += [(("datasets", name, "extends"), entry) for name, entry in data["datasets"].items()]
    for key, holder in holders:
        if isinstance(holder, dict) and isinstance(holder.get(key[-1]), int | float):
            holder[key[-1]] = source.as_typed(key)
    return source


def read_project(
    root: Path, data: DataFolder, further: Callable[[Config], Iterable[Problem]] = lambda config: ()
) -> Project:
    """Reads and validates regress.yaml. `further` adds the validation that needs a higher layer."""
    source = read_source(root)
    try:
        config = Config.model_validate(source.data)
    except ValidationError as error:
        raise source.error(explain(error, Config)) from None
    if problems := [*config.problems(), *further(config)]:
        raise source.error(problems)
    return Project(root, config, source, data)
