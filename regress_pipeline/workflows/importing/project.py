"""A whole promptfoo configuration as regress.yaml and a dataset."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.config.project import CONFIG_NAME
from regress_pipeline.config.routes import DEFAULT_ROUTE
from regress_pipeline.config.schema import Config
from regress_pipeline.config.writing import require_absent, write_new_files
from regress_pipeline.datasets.casefile import cases_text, read_cases
from regress_pipeline.datasets.files.promptfoo_tests import matches
from regress_pipeline.errors import PlacedError, RegressError
from regress_pipeline.formats.jsonl import validated
from regress_pipeline.formats.paths import listed
from regress_pipeline.formats.yaml_writing import comment, yaml_text
from regress_pipeline.model.case import Case
from regress_pipeline.workflows.importing.models import (
    PromptfooProvider,
    connection,
    from_providers,
    from_results,
    read_providers,
)
from regress_pipeline.workflows.importing.prompts import fit_to_route, read_prompts
from regress_pipeline.workflows.importing.source import PromptfooConfig, Unsupported
from regress_pipeline.workflows.importing.tests import AssertionImporter, read_tests, transforms

CASES_NAME = "regress-cases.jsonl"

_READ = {"providers", "targets", "prompts", "tests", "scenarios", "defaultTest", "description"}
_READ |= {"evaluateOptions", "commandLineOptions", "env", "assertionTemplates", "$schema"}
_ADDRESSES = ("_BASE_URL", "_API_HOST")


class ImportResult(Struct, frozen=True):
    config: Config
    cases: int
    written: list[str]
    notes: list[tuple[str, list[str]]]
    """Headings, each with its lines."""


def import_config(path: Path, root: Path, results: Sequence[Path] = ()) -> ImportResult:
    require_absent(root / CONFIG_NAME)
    try:
        return _import(PromptfooConfig(path, root), results)
    except PlacedError as error:
        raise RegressError(f"{path}: {error}") from None


def _import(source: PromptfooConfig, results: Sequence[Path]) -> ImportResult:
    path, root = source.path, source.root
    key = "providers" if "providers" in source.data else "targets"
    if not (providers := read_providers(source, source.data.get(key), key)):
        raise PlacedError(key, "is empty. Name a provider.")
    default = source.mapping(source.data.get("defaultTest"), "defaultTest")
    transformed = transforms(source.mapping(default.get("options"), "defaultTest.options"))
    fallback_judge = _fallback_judge(PromptfooConfig(path, root), providers)
    assertions = AssertionImporter(source, fallback_judge, recorded=transformed or bool(results))
    cases, shared = read_tests(source, assertions)
    if results:
        imported = from_results(source, results)
    else:
        prompts = read_prompts(source)
        if transformed:
            prompts = [
                replace(p, place="defaultTest", obstacle="has a `transform`, which is code") for p in prompts
            ]
        imported = from_providers(source, providers, fit_to_route(source, prompts, cases))
    per_model, gate = _run_settings(source)
    followed = _file_to_follow(source, cases)
    note = {"note": str(source.data["description"])} if "description" in source.data else {}
    route = imported.route | ({"checks": shared} if shared else {})
    sections = {
        "datasets": {"v1": {"file": followed or CASES_NAME} | note},
        **imported.pair,
        "models": {name: m if "path" in m else m | per_model for name, m in imported.models.items()},
        "judges": assertions.judges,
        "routes": {DEFAULT_ROUTE: route} if route else None,
        "gate": gate,
    }
    data = {key: value for key, value in sections.items() if value}
    config = validated(f"{path}, as regress.yaml", data, Config)
    headed = [
        ("Not carried over", source.lost.lines()),
        ("Carried over with a change", source.changed.lines()),
    ]
    notes = [(heading, lines) for heading, lines in headed if lines]
    files = {} if followed else {CASES_NAME: cases_text(cases)}
    files[CONFIG_NAME] = _comment(path, notes) + yaml_text(data)
    write_new_files(root, files)
    return ImportResult(config, len(cases), sorted(files, reverse=True), notes)


def _fallback_judge(source: PromptfooConfig, providers: Sequence[PromptfooProvider]) -> dict[str, Any] | None:
    """The first model that can be asked, without the parameters that shape its replies to cases."""
    for provider in providers:
        with suppress(Unsupported):
            return connection(source, provider, dict(provider.config))
    return None


def _run_settings(source: PromptfooConfig) -> tuple[dict[str, Any], dict[str, Any]]:
    """Keys for every live model, and for the gate."""
    given = {}
    for section in ("evaluateOptions", "commandLineOptions"):
        for key, value in source.mapping(source.data.get(section), section).items():
            if key not in ("repeat", "maxConcurrency", "timeoutMs"):
                source.lost.add(f"{section}.{key}", "has no counterpart.")
            elif not str(value).isdecimal():
                raise PlacedError(f"{section}.{key}", "should be a whole number.")
            else:
                given[key] = int(value)
    for key in sorted(source.data.keys() - _READ):
        source.lost.add(key, "has no counterpart.")
    for name in source.mapping(source.data.get("env"), "env"):
        if not name.endswith(_ADDRESSES):
            source.lost.add(f"env.{name}", "is not copied. Set it in the environment.")
    per_model = {"concurrency": given.get("maxConcurrency"), "timeout": given.get("timeoutMs", 0) / 1000}
    gate = {"samples": given["repeat"]} if given.get("repeat", 1) > 1 else {}
    return {key: value for key, value in per_model.items() if value}, gate


def _file_to_follow(source: PromptfooConfig, cases: list[Case]) -> str | None:
    """The team's own tests file, if reading it directly gives just these cases."""
    tests = listed(source.data.get("tests"))
    with suppress(RegressError):
        if len(tests) == 1 and isinstance(tests[0], str):
            path = matches(tests[0], [source.folder], "tests")[0]
            if cases_text(read_cases(path)) == cases_text(cases):
                return source.from_root(path)
    return None


def _comment(path: Path, notes: list[tuple[str, list[str]]]) -> str:
    """The import's notes, as a comment for the top of regress.yaml."""
    lines = comment(f"Imported from {path.name}.")
    for heading, found in notes:
        lines += ["#", f"# {heading}:", *(part for line in found for part in comment(line, "# - ", "#   "))]
    return "\n".join(lines) + "\n\n"
