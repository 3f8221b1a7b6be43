"""The whole of regress.yaml: its smaller sections, and the references between sections."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, NonNegativeFloat, model_validator

from regress_pipeline.config.logs import LogsConfig, PiiConfig
from regress_pipeline.config.models import JudgeConfig, ModelConfig
from regress_pipeline.config.policy import GateConfig, PromoteConfig
from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.config.section import Count, Section
from regress_pipeline.errors import nearest, suggest
from regress_pipeline.formats.validation import Problem

_CRON_SHORTHANDS = ("@hourly", "@daily", "@weekly", "@monthly")
_CRON_ADVICE = "Write five fields (minute, hour, day of month, month, day of week), such as '0 6 * * 1'."

REFERENCES = {"dataset": "datasets", "baseline": "models", "candidate": "models"}

_PARTITION_KEY = re.compile(r"(?!.*\.\.\.)[^|,\[\]\x00-\x1f\x7f]{1,100}")

DatasetField = Literal["id", "route", "input", "expected_output", "system", "history", "tags"]


class DatasetConfig(Section):
    """Where a version's cases come from."""

    per_route: Count | None = None
    """Draw up to this many cases on each route from the logs."""
    seed: int = 0
    """Another seed draws other turns."""
    conversations: bool | None = None
    """Draw whole conversations in place of turns, on the routes that have any."""
    only_new: bool | None = None
    """Draw only turns that no case of the version that it extends stands for."""
    file: str | None = None
    """Read the cases from a file, in our format, promptfoo's or DeepEval's."""
    route: str | None = None
    """The route of the cases in `file` that name none."""
    columns: dict[DatasetField, str] | None = None
    """The column of `file` for `input`, `expected_output`, `id`, `route`, `tags`, `system` or `history`."""
    extends: str | None = None
    """A version listed above, whose cases it starts from."""
    note: str | None = None
    """What changed. `regress datasets` shows it."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = (self.per_route is not None) + (self.file is not None)
        if sources > 1 or not (sources or self.extends):
            raise ValueError(
                "needs exactly one of `per_route` (sample the logs) and `file` (your own cases)."
            )
        for key in ("route", "columns"):
            if getattr(self, key) is not None and self.file is None:
                raise ValueError(f"has a `{key}`, which is for the cases of a `file`. Remove it.")
        if self.conversations and not self.per_route:
            raise ValueError("has `conversations`, which is for cases drawn from logs. Add `per_route`.")
        if self.only_new and not (self.extends and self.per_route):
            raise ValueError("has `only_new`, which needs `extends` and `per_route`. Add them.")
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """What decides the version's cases."""
        return self.model_dump(exclude_none=True, exclude={"note"} if self.per_route else {"note", "seed"})


def _cron(text: str) -> str:
    if text in _CRON_SHORTHANDS:
        return text
    fields = text.split()
    # Dagster knows no W, for the nearest weekday, and no L after a day of the week.
    if len(fields) != 5 or "W" in fields[2].upper() or "L" in fields[4].upper():
        raise ValueError(f"is not a cron expression that Dagster can run. {_CRON_ADVICE}")
    try:
        CronSim(text, datetime.now())
    except CronSimError as error:
        raise ValueError(f"has a {str(error).lower()}. {_CRON_ADVICE}") from None
    return " ".join(fields)


def _timezone(name: str) -> str:
    if name != "UTC" and name not in (known := available_timezones()):
        close = nearest(name, known) or next(
            (zone for zone in sorted(known) if zone.casefold().endswith(f"/{name.casefold()}")), None
        )
        advice = f"Did you mean {close!r}?" if close else "Write one such as UTC or Europe/Berlin."
        raise ValueError(f"is not the name of a time zone. {advice}")
    return name


class ScheduleConfig(Section):
    """When Dagster samples the baseline again, once the schedule is turned on."""

    cron: Annotated[str, AfterValidator(_cron)] = "0 6 * * *"
    timezone: Annotated[str, AfterValidator(_timezone)] = "UTC"


def is_partition_key(name: str) -> bool:
    return _PARTITION_KEY.fullmatch(name) is not None


class Config(Section):
    logs: LogsConfig | None = None
    """The logs to draw cases from."""
    pii: PiiConfig = PiiConfig()
    """What is [scrubbed](privacy.md) from them."""
    datasets: dict[str, DatasetConfig] = Field(min_length=1)
    """The [dataset versions](datasets.md), by name."""
    dataset: str | None = None
    """The current version. Default: the last one listed."""
    baseline: str
    """The model that you run today. A baseline of record takes its place."""
    candidate: str | None = None
    """The model that commands use unless you name another."""
    models: dict[str, ModelConfig] = Field(min_length=1)
    """The [models](models.md) to compare, by name."""
    judges: dict[str, JudgeConfig] = Field(default_factory=dict)
    """Models that [grade or embed](judges.md) replies, by name."""
    referee: str | None = None
    """The entry of `judges` that reads every reply that differs."""
    routes: dict[str, RouteConfig] = Field(default_factory=dict)
    """Each use of the model in your app. A case with no route is on `default`, which need not be listed."""
    gate: GateConfig = GateConfig()
    """The [policy](gate.md): how much worse a candidate may be."""
    promote: PromoteConfig = PromoteConfig()
    """What a baseline of record holds."""
    schedule: ScheduleConfig = ScheduleConfig()
    """When it is checked for drift."""
    shards: Annotated[int, Field(ge=1, le=256)] = 4
    """How many steps a replay is split into, where it runs on workers."""
    max_cost_usd: NonNegativeFloat | None = None
    """The [most that a run may spend](models.md#the-cap). Default: three times its estimate."""
    batch: bool = False
    """Buy through the vendors' [batch APIs](models.md#batches)."""

    def route(self, name: str) -> RouteConfig:
        """A route's settings. A route that is not listed has none."""
        return self.routes.get(name, _UNLISTED)

    def referee_of(self, route: str | RouteConfig) -> str | None:
        own = (self.route(route) if isinstance(route, str) else route).referee
        return self.referee if own is None else own or None

    def lineage(self, version: str) -> list[str]:
        """The versions that one extends, oldest first, and then itself."""
        parent = self.datasets[version].extends
        return [*(self.lineage(parent) if parent else []), version]

    def problems(self) -> Iterator[Problem]:
        for key, section in REFERENCES.items():
            name, valid = getattr(self, key), getattr(self, section)
            if name is not None and name not in valid:
                yield Problem((key,), f"{name!r} is not under `{section}`. {suggest(name, valid)}")
        yield from self._referee_problems()
        for place, (name, dataset) in enumerate(self.datasets.items()):
            earlier = list(self.datasets)[:place]
            if dataset.extends is not None and dataset.extends not in earlier:
                cause = (
                    f"{dataset.extends!r} is not a version listed above it. "
                    f"{suggest(dataset.extends, earlier)}"
                )
                yield Problem(("datasets", name, "extends"), cause)
        for section in ("datasets", "models"):
            for name in getattr(self, section):
                if not is_partition_key(name):
                    yield Problem(
                        (section, name),
                        "cannot be a Dagster partition. Use 1 to 100 characters, without | , [ ] or '...'.",
                    )

    def _referee_problems(self) -> Iterator[Problem]:
        named = [(("routes", name, "referee"), route.referee) for name, route in self.routes.items()]
        for key, name in [(("referee",), self.referee), *named]:
            if not isinstance(name, str):
                continue
            if name not in self.judges:
                fix = suggest(name, self.judges) if self.judges else "Add it there, as you would a model."
                yield Problem(key, f"{name!r} is not under `judges`. {fix}")
            elif self.judges[name].resolved(name).embeds:
                yield Problem(key, f"{name!r} gives embeddings, and cannot rule. Name a chat model.")


_UNLISTED = RouteConfig()
