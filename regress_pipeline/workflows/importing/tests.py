"""`tests`, `scenarios` and `defaultTest` as cases, and the checks that all of them share."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from regress_pipeline.checks.catalog import InvalidCheck, parse_check
from regress_pipeline.config.models import DEFAULT, JudgeConfig
from regress_pipeline.config.project import Project, data_folder
from regress_pipeline.config.schema import Config
from regress_pipeline.config.writing import unique_name
from regress_pipeline.datasets.files.documents import Draft, Place, identified, on_line, read_document
from regress_pipeline.datasets.files.promptfoo_tests import (
    ALIASES,
    FILE,
    JAVASCRIPT,
    KEYS,
    MAX_NESTED_FILES,
    CaseReader,
    matches,
    misplaced_assertions,
    row_as_test,
    suffix_of,
    to_assertion,
)
from regress_pipeline.datasets.files.sheets import SHEETS, read_sheet
from regress_pipeline.errors import PlacedError, RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import listed
from regress_pipeline.formats.yamlfile import YamlFile
from regress_pipeline.model.case import HAS_TEXT, Case
from regress_pipeline.model.templates import fill, is_template, render
from regress_pipeline.workflows.importing.models import live_entry, read_providers
from regress_pipeline.workflows.importing.source import PromptfooConfig, Unsupported

_ASKED = ("llm-rubric", "factuality", "g-eval")

_OPTIONS = ("prefix", "suffix", "disableVarExpansion")
_FOR_ASSERTIONS = ("provider", "transform", "postprocess", "rubricPrompt", "disableDefaultAsserts")

PromptfooTest = dict[str, Any]
PlacedTest = tuple[str, PromptfooTest, tuple[Path, ...]]
"""A test with its place, and the folders that its paths start at."""


def transforms(options: dict[str, Any]) -> bool:
    return bool(options.get("transform") or options.get("postprocess"))


def _cause(error: RegressError, place: str) -> str:
    """An error's cause, for a note that names the place already. A fault in another file keeps its own."""
    return error.cause if isinstance(error, PlacedError) and error.where == place else str(error)


class AssertionImporter:
    """Decides which assertions can be carried over, and collects the judges that they need."""

    def __init__(
        self, source: PromptfooConfig, fallback_judge: dict[str, Any] | None, *, recorded: bool
    ) -> None:
        """`fallback_judge` is used if no grader is named. `recorded` replies are already transformed."""
        self.judges: dict[str, dict[str, Any]] = {}
        self._source, self._fallback_judge, self._recorded = source, fallback_judge, recorded
        self._names: dict[str, str] = {}

    def carried(self, given: Any, place: str, options: dict[str, Any]) -> list[dict[str, Any]]:
        """Those that load, still in promptfoo's terms. Each of the others is noted."""
        kept = []
        for named in listed(given):
            for raw in listed(self._source.loaded(named)):
                assertion = self._source.mapping(raw, f"{place}: an assertion")
                try:
                    kept.append(self._carried(assertion, place, options))
                except RegressError as error:
                    self.lose(assertion, place, _cause(error, place))
        return kept

    def lose(self, assertion: dict[str, Any], place: str, cause: str) -> None:
        kind = assertion.get("type")
        named = "an assertion" if kind is None or repr(kind) in cause else f"`{kind}`"
        self._source.lost.add(place, f"{named} is left out: {cause}")

    def require_valid(self, check: dict[str, Any], variables: dict[str, Any]) -> None:
        judges = {name: JudgeConfig.model_validate(entry) for name, entry in self.judges.items()}
        config = Config.model_construct(datasets={}, baseline="", models={}, judges=judges)
        root = self._source.root
        project = Project(root, config, YamlFile(self._source.path, None, None), data_folder(root))
        try:
            parse_check(
                check | {k: fill(check[k], variables) for k in ("value", "assert") if k in check}, project
            )
        except InvalidCheck as invalid:
            raise Unsupported(str(invalid.problems[0])) from None

    def _carried(self, raw: dict[str, Any], place: str, options: dict[str, Any]) -> dict[str, Any]:
        source, kind = self._source, str(raw.get("type")).removeprefix("not-")
        kind = ALIASES.get(kind, kind)
        if transforms(options) and not self._recorded:
            raise Unsupported(
                "it reads what a `transform` gives, and code is not run. "
                "To check one field of a JSON reply, use a check's `field`."
            )
        if kind == "assert-set":
            lost_before = source.lost.count
            if not (members := self.carried(raw.get("assert"), place, options)):
                raise Unsupported("none of its members is left.")
            if "threshold" in raw and source.lost.count > lost_before:
                source.changed.add(
                    place, "the `threshold` of a set now applies to the members that are left."
                )
            return raw | {"assert": members}
        if kind in _ASKED and (raw.get("rubricPrompt") or options.get("rubricPrompt")):
            source.lost.add(place, "`rubricPrompt` is left out: judges have a prompt of their own.")
        raw = {key: value for key, value in raw.items() if key != "rubricPrompt"}
        grader = raw.pop("provider", None)
        check = to_assertion(raw, place, source.folder)
        if kind == "python" and (value := check.get("value", "")).startswith(FILE):
            raw["value"] = FILE + source.from_root(source.folder / value.removeprefix(FILE))
        elif kind in (*_ASKED, "similar") and (judge := self._judge(kind, grader, options, place)):
            raw["provider"] = judge
        if not is_template((check := to_assertion(raw, place, source.folder)).get("value")):
            self.require_valid(check, {})
        return raw

    def _judge(self, kind: str, own: Any, options: dict[str, Any], place: str) -> str | None:
        embeds = kind == "similar"
        given = own or options.get("provider")
        if isinstance(given, dict) and "id" not in given and given.keys() & {"text", "embedding"}:
            given = given.get("embedding" if embeds else "text")
        if given and (name := self._named(given, place, embeds=embeds)):
            return name
        if embeds:
            self._source.changed.add(
                place, "`similar` uses the local embedding model, whose scores differ. Check its threshold."
            )
            return None
        if self._fallback_judge is None:
            raise Unsupported(
                "it needs a judge, and no provider here can be one. Name an `openai:` or `anthropic:` "
                "grader in `defaultTest.options.provider`, and import again."
            )
        self.judges[DEFAULT] = self._fallback_judge
        self._source.changed.add(
            place,
            f"{self._fallback_judge['model']} judges, as no usable grader is named. See `judges.default`.",
        )
        return None

    def _named(self, given: Any, place: str, *, embeds: bool) -> str | None:
        if (key := jsontext.dumps(given)) not in self._names:
            provider = read_providers(self._source, given, f"{place}, grader")[0]
            try:
                entry = live_entry(self._source, provider, {})[0]
            except Unsupported as cause:
                self._source.lost.add(place, f"the grader {provider.name} {cause}.")
                return None
            if JudgeConfig.model_validate(entry).embeds != embeds:
                return None
            self._names[key] = unique_name(provider.name, [*self.judges, DEFAULT, "embedding"])
            self.judges[self._names[key]] = entry
        name = self._names[key]
        return name if JudgeConfig.model_validate(self.judges[name]).embeds == embeds else None


def read_tests(
    source: PromptfooConfig, assertions: AssertionImporter
) -> tuple[list[Case], list[dict[str, Any]]]:
    """The cases, and the checks of `defaultTest` that stand on every one of them and so on the route."""
    default = source.mapping(source.data.get("defaultTest"), "defaultTest")
    default = _with_variables(source, default, "defaultTest", (source.folder,))
    _note_other_keys(source, "defaultTest", default)
    usual = source.mapping(default.get("options"), "defaultTest.options").get("transform")
    drafts, inherited = list[Draft](), dict[str, list[PromptfooTest]]()
    for place, test, folders in _all(source):
        _note_other_keys(source, place, test)
        merged = _merged(source, default, test, place)
        options = merged["options"]
        if cause := _obstacle(merged):
            source.lost.add(place, f"the test is left out: {cause}.")
            continue
        deciding = repr([options.get(key) for key in _FOR_ASSERTIONS])
        if deciding not in inherited or options.get("transform") != usual:
            at = "defaultTest" if options.get("transform") == usual else f"defaultTest on {place}"
            given = None if options.get("disableDefaultAsserts") else default.get("assert")
            inherited[deciding] = assertions.carried(given, at, options)
        kept = inherited[deciding] + assertions.carried(test.get("assert"), place, options)
        if "threshold" in merged and len(kept) < len(listed(merged["assert"])):
            source.changed.add(place, "its `threshold` now applies to the assertions that are left.")
        plain = {key: merged[key] for key in KEYS if key in merged}
        plain |= {"assert": kept, "options": {key: options[key] for key in _OPTIONS if key in options}}
        drafts += _drafts(source, assertions, place, plain, folders)
    if not drafts and "redteam" in source.data and not source.lost.count:
        raise source.error(
            "redteam", "its attacks are not generated here. Import the file of `promptfoo redteam generate`."
        )
    if not drafts:
        causes = "".join(f"\n  {line}" for line in source.lost.lines())
        raise RegressError(
            f"{source.path}: has no test that can be carried over. Add one to `tests`.{causes}"
        )
    candidates = [to_assertion(raw, "defaultTest", source.folder) for raw in next(iter(inherited.values()))]
    shared = [check for check in candidates if all(check in draft.fields["checks"] for draft in drafts)]
    for draft in drafts:
        checks = draft.fields.pop("checks")
        own = [check for check in checks if check not in shared]
        if all(check.get("advisory") for check in checks):
            source.changed.add(str(draft.where), "no assertion gates it, so any text passes. Add a check.")
            own.append(HAS_TEXT)
        draft.fields.update({"checks": own} if own else {})
    return identified(drafts), shared


def _all(source: PromptfooConfig) -> Iterator[PlacedTest]:
    yield from _found(source, source.data.get("tests"), "tests", (source.folder,))
    scenarios = [one for named in listed(source.data.get("scenarios")) for one in _scenarios(source, named)]
    for index, given in enumerate(scenarios):
        scenario = source.mapping(given, at := f"scenarios[{index}]")
        tests = list(_found(source, scenario.get("tests") or [{}], f"{at}.tests", (source.folder,)))
        for _, config, _ in _found(source, scenario.get("config") or [{}], f"{at}.config", (source.folder,)):
            yield from (
                (place, _merged(source, config, test, place), folders) for place, test, folders in tests
            )
    if not (source.data.keys() & {"tests", "scenarios"}) and "redteam" not in source.data:
        yield "defaultTest", {}, (source.folder,)


def _scenarios(source: PromptfooConfig, named: Any) -> list[Any]:
    if not isinstance(named, str):
        return [named]
    return [one for path in source.files(named, "scenarios") for one in listed(source.read(path))]


def _found(
    source: PromptfooConfig, given: Any, place: str, folders: tuple[Path, ...]
) -> Iterator[PlacedTest]:
    for index, item in enumerate(listed(given)):
        at = f"{place}[{index}]" if isinstance(given, list) else place
        name = item.get("path") if isinstance(item, dict) else item
        if not isinstance(name, str):
            test = source.mapping(item, at)
            yield at, _with_variables(source, test, at, folders), folders
        elif "://" in name.removeprefix(FILE) or suffix_of(name) in (*JAVASCRIPT, ".py", ".xlsx", ".xls"):
            source.lost.add(at, "tests from code, a workbook or an address are left out. Save them as CSV.")
        elif len(folders) > MAX_NESTED_FILES:
            raise source.error(at, "test files name each other in a circle. Break it.")
        else:
            for path in matches(name, folders, f"{source.path}: {at}"):
                yield from _in_file(source, path, (*folders, path.parent))


def _in_file(source: PromptfooConfig, path: Path, folders: tuple[Path, ...]) -> Iterator[PlacedTest]:
    name = os.path.relpath(path, source.folder)
    if path.suffix.lower() not in SHEETS:
        data = read_document(path).value if path.suffix.lower() == ".jsonl" else source.read(path)
        yield from _found(source, data, name, folders)
        return
    for row in read_sheet(path):
        row = replace(row, where=replace(row.where, source=name))
        test = row_as_test(row, lambda warning: source.changed.add(warning.where, warning.cause))
        yield str(row.where), source.mapping(test, str(row.where)), folders


def _merged(source: PromptfooConfig, base: PromptfooTest, test: PromptfooTest, place: str) -> PromptfooTest:
    merged = base | test | {"assert": listed(base.get("assert")) + listed(test.get("assert"))}
    for key in ("options", "metadata"):
        at = f"{place}.{key}"
        merged[key] = source.mapping(base.get(key), at) | source.mapping(test.get(key), at)
    given = [*listed(base.get("vars")), *listed(test.get("vars"))]
    return merged | {"vars": _variables(source, given, place, (source.folder,))}


def _with_variables(
    source: PromptfooConfig, test: PromptfooTest, place: str, folders: tuple[Path, ...]
) -> PromptfooTest:
    """The test with its variables loaded, and with any assertions that stand among them put right."""
    variables = _variables(source, test.get("vars"), place, folders)
    if key := misplaced_assertions(variables):
        source.changed.add(
            place, f"`{key}` is indented under `vars`, where promptfoo ignores it. Here its assertions count."
        )
        test = test | {"assert": listed(test.get("assert")) + listed(variables.pop(key))}
    return test | {"vars": variables}


def _variables(source: PromptfooConfig, given: Any, place: str, folders: tuple[Path, ...]) -> dict[str, Any]:
    """A test's variables. A file of them is looked for beside the test first, as promptfoo does."""
    found: dict[str, Any] = {}
    for item in listed(given):
        files = matches(item, folders[::-1], f"{source.path}: {place}.vars") if isinstance(item, str) else []
        for variables in [source.read(path) for path in files] or [item]:
            source.mapping(variables, f"{place}.vars")
            found |= variables or {}
    return found


def _obstacle(test: PromptfooTest) -> str | None:
    if test["options"].get("transformVars"):
        return "`transformVars` is code, which is not run"
    if named := next((key for key in ("provider", "providers", "prompts") if key in test), None):
        return f"it has its own `{named}`, and here every model gets every case"
    return None


def _note_other_keys(source: PromptfooConfig, place: str, test: PromptfooTest) -> None:
    options = source.mapping(test.get("options"), f"{place}.options").keys() - {*_OPTIONS, *_FOR_ASSERTIONS}
    keys = test.keys() - {*KEYS, "provider", "providers", "prompts"}
    for key in sorted([*keys, *(f"options.{key}" for key in options - {"transformVars"})]):
        source.lost.add(place, f"`{key}` has no counterpart.")


def _drafts(
    source: PromptfooConfig,
    assertions: AssertionImporter,
    place: str,
    test: PromptfooTest,
    folders: tuple[Path, ...],
) -> Iterator[Draft]:
    try:
        drafts = list(CaseReader(folders, lambda _: None).drafts(on_line(test, Place(place))))
    except RegressError as error:
        source.lost.add(place, f"the test is left out: {_cause(error, place)}")
        return
    for draft in drafts:
        fields = draft.fields
        variables = identified([draft])[0].variables
        # promptfoo lets one variable use another. Braces that name none are text.
        for holder in (fields, fields.get("vars", {})):
            for name in ["input"] if holder is fields else holder:
                if isinstance(holder.get(name), str) and is_template(holder[name]):
                    with suppress(RegressError):
                        holder[name] = variables[name] = render(holder[name], variables)
        checks, fields["checks"] = fields.get("checks", []), []
        for check in checks:
            try:
                if is_template(check) or check["type"] == "assert-set":
                    assertions.require_valid(check, variables)
                fields["checks"].append(check)
            except RegressError as error:
                assertions.lose(check, place, str(error))
        yield draft
