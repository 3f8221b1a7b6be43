"""What a run is made on: the configuration, the cases, the suite and people's rulings."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from regress_pipeline.checks.suite import Suite, build_suite
from regress_pipeline.comparison.project import open_project
from regress_pipeline.comparison.rulings import read_rulings
from regress_pipeline.comparison.vendor_ids import with_model
from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.config.project import DataFolder, Partition, Project, data_folder
from regress_pipeline.datasets.versions.golden_set import GoldenSet, load_golden
from regress_pipeline.errors import RegressError, plural, some
from regress_pipeline.formats import jsontext
from regress_pipeline.gate.policy import critical_cases, require_known_names
from regress_pipeline.model.attachments import attachments_of
from regress_pipeline.model.rulings import PersonsRulings
from regress_pipeline.privacy.screen import Screen, screen_of
from regress_pipeline.progress import Progress
from regress_pipeline.replay.baseline import PromotedBaseline, promoted_baseline
from regress_pipeline.storage.attachments import HOW_TO_GET, kind_of

if TYPE_CHECKING:  # Reading a built version needs none of the code that draws one.
    from regress_pipeline.datasets.sampling.drawing import ScrubbedLogs


class LeakError(RegressError):
    """A second scan of drawn turns found personal data, so none of them was written."""


class Inputs:
    """Each is read once, and not before it is needed, so that a run on a broken project can still begin."""

    def __init__(
        self,
        root: Path,
        dataset: str | None = None,
        model: str | None = None,
        *,
        data: DataFolder | None = None,
        gate: Mapping[str, object] | None = None,
        progress: Progress | None = None,
    ) -> None:
        """`dataset` and `model` default to those of regress.yaml, and `gate` overrides its settings."""
        self.root, self.dataset, self.model = root, dataset, model
        self.data = data or data_folder(root)
        self.progress = progress or Progress()
        self._gate = gate or {}

    @cached_property
    def project(self) -> Project:
        return with_model(open_project(self.root, self.data), self.model).with_gate(**self._gate)

    @property
    def is_open(self) -> bool:
        """Whether regress.yaml has been read, and was right."""
        return "project" in vars(self)

    @property
    def version(self) -> str:
        return self.project.dataset(self.dataset)

    @property
    def partition(self) -> Partition:
        return self.project.partition(self.dataset, self.model)

    def default_to_baseline(self) -> None:
        """For work that needs a partition, but no candidate."""
        self.model = self.model or self.project.config.candidate or self.project.config.baseline

    @cached_property
    def golden(self) -> GoldenSet:
        """As it was last built."""
        return load_golden(self.project, self.version)

    def build_golden(self) -> GoldenSet:
        """Draw the dataset version from the logs, or follow its file, if that is still to be done."""
        from regress_pipeline.datasets.sampling import drawing
        from regress_pipeline.datasets.versions.building import build_golden

        if versions := drawing.versions_to_draw(self.project, self.version):
            drawing.index_logs(self.project)
        for version in versions:
            self.draw(version)
        self.golden = build_golden(self.project, self.version)
        return self.golden

    def draw(self, version: str) -> "ScrubbedLogs":
        from regress_pipeline.datasets.sampling.drawing import scrub_logs

        scrubbed = scrub_logs(self.project, version, self.progress)
        if leaks := scrubbed.leaks:
            raise LeakError(
                f"A second scan of {version} found {plural(len(leaks), 'leak')}, so nothing was written: "
                f"{some(leaks)}. Add a pattern under `pii.patterns`, or list a harmless value under "
                "`pii.allow`."
            )
        return scrubbed

    @cached_property
    def suite(self) -> Suite:
        """Building it refuses a suite that could prove nothing, so it is built before anything is bought."""
        suite = build_suite(self.project, self.golden)
        require_known_names(self.project.config, self.golden.cases)
        store = self.project.attachments
        stored = ((case.id, each.url) for case in self.golden.cases for each in attachments_of(case))
        if lacking := sorted(
            {case for case, url in stored if kind_of(url) and not store.path(url).is_file()}
        ):
            raise RegressError(
                f"{store.folder}: the attachments of {plural(len(lacking), 'case')} are missing "
                f"({some(lacking)}). {HOW_TO_GET}"
            )
        return suite

    @property
    def record(self) -> PromotedBaseline | None:
        return promoted_baseline(self.project, self.version)

    @cached_property
    def rulings(self) -> PersonsRulings:
        return read_rulings(self.data)

    @property
    def screen(self) -> Screen:
        """For what leaves the run. It makes do with what has been read, as the rest may be broken."""
        if not self.is_open:
            return Screen(PiiConfig())
        return screen_of(self.project, self.golden.cases if "golden" in vars(self) else ())

    @cached_property
    def critical(self) -> set[str]:
        return critical_cases(self.project.config, self.golden.cases)

    def hashes(self) -> dict[str, str]:
        """Of those that have been read."""
        read, hashes = vars(self), {}
        if self.is_open:
            hashes["config"] = jsontext.digest(self.project.config.model_dump_json())
        if "golden" in read:
            hashes["cases"] = self.golden.content_hash
        if "rulings" in read:
            hashes["rulings"] = jsontext.digest({key: r.ruling for key, r in self.rulings.by_answer.items()})
        return hashes
