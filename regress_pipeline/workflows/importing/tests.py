"""`tests`, `scenarios` and `defaultTest` as cases, and the checks that all of them share."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from regress_pipeline.checks.catalog import InvalidCheck, parse_check
from regress_pipeline.config.models import DEFAULT, JudgeConfig
from regress_pipeline.config.project import Project, data_folder
from regress_pipeline.config.schema import Config
from regress_pipeline.config.writing import unique_name
from regress_pipeline.datasets.files import promptfoo_tests
from regress_pipeline.datasets.files.documents import Draft, Node, identified, on_line, placed, read_document
from regress_pipeline.datasets.files.promptfoo_tests import (
    FILE,
    CaseReader,
    Folders,
    PromptfooTest,
    check_of,
    standing_alone,
)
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
_READ_APART = ("rubricPrompt", "provider", "assert")
_OWN_MODELS = ("provider", "providers", "prompts")
_NOT_READ = (*promptfoo_tests.JAVASCRIPT, ".py", ".xlsx", ".xls")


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

    def carried(self, given: list[Node], place: str, options: dict[str, Any]) -> list[dict[str, Any]]:
        """The checks of those that load. Each of the others is noted."""
        kept = []
        for named in given:
            for raw in listed(self._source.loaded(named.value)):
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
        kind = promptfoo_tests.ALIASES.get(kind, kind)
        if transforms(options) and not self._recorded:
            raise Unsupported(
                "it reads what a `transform` gives, and code is not run. "
                "To check one field of a JSON reply, use a check's `field`."
            )
        if kind in _ASKED and (raw.get("rubricPrompt") or options.get("rubricPrompt")):
            source.lost.add(place, "`rubricPrompt` is left out: judges have a prompt of their own.")
        plain = {key: value for key, value in raw.items() if key not in _READ_APART}
        grader = raw.get("provider")
        check = check_of(on_line(plain, place), [source.folder])
        if kind == "assert-set":
            lost_before = source.lost.count
            if not (members := self.carried(on_line(raw.get("assert"), place).items(), place, options)):
                raise Unsupported("none of its members is left.")
            if "threshold" in raw and source.lost.count > lost_before:
                source.changed.add(
                    place, "the `threshold` of a set now applies to the members that are left."
                )
            return check | {"assert": members}
        if kind == "python" and (value := check.get("value", "")).startswith(FILE):
            check["value"] = FILE + source.from_root(source.folder / value.removeprefix(FILE))
        elif kind in (*_ASKED, "similar") and (judge := self._judge(kind, grader, options, place)):
            check["judge"] = judge
        if not is_template(check.get("value")):
            self.require_valid(standing_alone(check), {})
        return check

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


class _LenientReader(CaseReader):
    """Follows `$ref`, and notes what a dataset would refuse."""

    def __init__(self, source: PromptfooConfig) -> None:
        super().__init__(lambda warning: source.changed.add(warning.where, warning.cause), attaches=False)
        self._source = source

    def files(self, name: Node, folders: Folders) -> list[Path]:
        if "://" in name.value.removeprefix(FILE) or promptfoo_tests.suffix_of(name.value) in _NOT_READ:
            cause = "tests from code, a workbook or an address are left out. Save them as CSV."
            self._source.lost.add(name.where, cause)
            return []
        return super().files(name, folders)

    def document(self, path: Path) -> Node:
        is_lines = path.suffix.lower() == ".jsonl"
        return read_document(path) if is_lines else placed(self._source.read(path), str(path))

    def variables_in(self, file: Node) -> dict[str, Any]:
        """With its nulls, which hide a default in promptfoo."""
        return super().variables_in(file) | (file.value or {})

    def test(self, node: Node, folders: Folders) -> PromptfooTest:
        given = self._source.mapping(node.value, node.where)
        given |= {key: self._source.loaded(given.get(key)) for key in ("options", "metadata")}
        return super().test(replace(node, value=given), folders)

    def vetted(self, test: PromptfooTest) -> PromptfooTest:
        source, place = self._source, test.node.where
        others = sorted(test.keys.keys() - {*promptfoo_tests.KEYS, *_OWN_MODELS})
        options = sorted(test.options.keys() - {*_OPTIONS, *_FOR_ASSERTIONS, "transformVars"})
        for name in [*others, *(f"options.{option}" for option in options)]:
            source.lost.add(place, f"`{name}` has no counterpart.")
        if key := promptfoo_tests.misplaced_assertions(test.variables):
            change = (
                f"`{key}` is indented under `vars`, where promptfoo ignores it. Here its assertions count."
            )
            source.changed.add(place, change)
            test.assertions.extend(on_line(test.variables.pop(key), place).items())
        return replace(test, keys={key: value for key, value in test.keys.items() if key not in others})


def read_tests(
    source: PromptfooConfig, assertions: AssertionImporter
) -> tuple[list[Case], list[dict[str, Any]]]:
    """The cases, and the checks of `defaultTest` that stand on every one of them and so on the route."""
    reader = _LenientReader(source)
    default = reader.test(placed(source.data.get("defaultTest"), "defaultTest"), [source.folder])
    usual = default.options.get("transform")
    drafts, inherited = list[Draft](), dict[str, list[dict[str, Any]]]()
    for own in _all(source, reader):
        test = own.over(default)
        place, options = test.node.where, test.options
        if cause := _obstacle(test):
            source.lost.add(place, f"the test is left out: {cause}.")
            continue
        deciding = repr([options.get(key) for key in _FOR_ASSERTIONS])
        if deciding not in inherited or options.get("transform") != usual:
            at = "defaultTest" if options.get("transform") == usual else f"defaultTest on {place}"
            given = [] if options.get("disableDefaultAsserts") else default.assertions
            inherited[deciding] = assertions.carried(given, at, options)
        kept = inherited[deciding] + assertions.carried(own.assertions, place, options)
        if "threshold" in test.keys and len(kept) < len(test.assertions):
            source.changed.add(place, "its `threshold` now applies to the assertions that are left.")
        try:
            expanded = reader.expanded(test, kept)
        except RegressError as error:
            source.lost.add(place, f"the test is left out: {_cause(error, place)}")
        else:
            drafts += [_filled_in(draft, assertions) for draft in expanded]
    if not drafts and "redteam" in source.data and not source.lost.count:
        raise PlacedError(
            "redteam", "its attacks are not generated here. Import the file of `promptfoo redteam generate`."
        )
    if not drafts:
        causes = "".join(f"\n  {line}" for line in source.lost.lines())
        raise RegressError(
            f"{source.path}: has no test that can be carried over. Add one to `tests`.{causes}"
        )
    candidates = map(standing_alone, next(iter(inherited.values())))
    shared = [check for check in candidates if all(check in draft.fields["checks"] for draft in drafts)]
    for draft in drafts:
        checks = draft.fields.pop("checks")
        apart = [check for check in checks if check not in shared]
        if all(check.get("advisory") for check in checks):
            source.changed.add(draft.where, "no assertion gates it, so any text passes. Add a check.")
            apart.append(HAS_TEXT)
        draft.fields.update({"checks": apart} if apart else {})
    return identified(drafts), shared


def _all(source: PromptfooConfig, reader: CaseReader) -> Iterator[PromptfooTest]:
    def found(given: Any, place: str) -> list[PromptfooTest]:
        return list(reader.tests(placed(given, place), [source.folder]))

    yield from found(source.data.get("tests"), "tests")
    scenarios = [one for named in listed(source.data.get("scenarios")) for one in _scenarios(source, named)]
    for index, given in enumerate(scenarios):
        scenario = source.mapping(given, at := f"scenarios[{index}]")
        tests, configs = (found(scenario.get(key) or [{}], f"{at}.{key}") for key in ("tests", "config"))
        yield from (test.over(config) for config in configs for test in tests)
    if not source.data.keys() & {"tests", "scenarios", "redteam"}:
        yield from found({}, "defaultTest")


def _scenarios(source: PromptfooConfig, named: Any) -> list[Any]:
    if not isinstance(named, str):
        return [named]
    paths = promptfoo_tests.matches(named, [source.folder], "scenarios")
    return [one for path in paths for one in listed(source.read(path))]


def _obstacle(test: PromptfooTest) -> str | None:
    if test.options.get("transformVars"):
        return "`transformVars` is code, which is not run"
    if named := next((key for key in _OWN_MODELS if key in test.keys), None):
        return f"it has its own `{named}`, and here every model gets every case"
    return None


def _filled_in(draft: Draft, assertions: AssertionImporter) -> Draft:
    """The draft with the templates in its variables filled in, and only the checks that load with those."""
    fields, variables = draft.fields, identified([draft])[0].variables
    # promptfoo lets one variable use another. Braces that name none are text.
    for holder in (fields, fields.get("vars", {})):
        for name in ["input"] if holder is fields else holder:
            if isinstance(holder.get(name), str) and is_template(holder[name]):
                with suppress(RegressError):
                    holder[name] = variables[name] = render(holder[name], variables)
    checks = []
    for check in fields.get("checks", []):
        try:
            if is_template(check) or check["type"] == "assert-set":
                assertions.require_valid(check, variables)
            checks.append(check)
        except RegressError as error:
            assertions.lose(check, draft.where, str(error))
    return draft.updated({"checks": checks})
