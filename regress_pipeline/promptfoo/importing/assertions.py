"""Which of promptfoo's assertions can be carried over, and the judges that they need."""

from typing import Any

from regress_pipeline.checks.catalog import InvalidCheck, parse_check
from regress_pipeline.config.models import DEFAULT, JudgeConfig
from regress_pipeline.config.project import Project
from regress_pipeline.config.schema import Config
from regress_pipeline.config.writing import unique_name
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.yamlfile import YamlFile
from regress_pipeline.model.templates import fill, is_template
from regress_pipeline.promptfoo.cases.assertions import ALIASES
from regress_pipeline.promptfoo.cases.files import FILE
from regress_pipeline.promptfoo.cases.tests import to_assertion
from regress_pipeline.promptfoo.importing.providers import live_entry, read_providers
from regress_pipeline.promptfoo.importing.source import PromptfooConfig, Unsupported, listed

_ASKED = ("llm-rubric", "factuality", "g-eval")
_HERE = "here"


def transforms(options: dict[str, Any]) -> bool:
    return bool(options.get("transform") or options.get("postprocess"))


class AssertionImporter:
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
                    self.lose(assertion, place, str(error).removeprefix(f"{_HERE}: "))
        return kept

    def lose(self, assertion: dict[str, Any], place: str, cause: str) -> None:
        kind = assertion.get("type")
        named = "an assertion" if kind is None or repr(kind) in cause else f"`{kind}`"
        self._source.lost.add(place, f"{named} is left out: {cause}")

    def require_valid(self, check: dict[str, Any], variables: dict[str, Any]) -> None:
        judges = {name: JudgeConfig.model_validate(entry) for name, entry in self.judges.items()}
        config = Config.model_construct(datasets={}, baseline="", models={}, judges=judges)
        project = Project(self._source.root, config, YamlFile(self._source.path, None, None))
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
        check = to_assertion(raw, _HERE, source.folder)
        if kind == "python" and (value := check.get("value", "")).startswith(FILE):
            raw["value"] = FILE + source.from_root(source.folder / value.removeprefix(FILE))
        elif kind in (*_ASKED, "similar") and (judge := self._judge(kind, grader, options, place)):
            raw["provider"] = judge
        if not is_template((check := to_assertion(raw, _HERE, source.folder)).get("value")):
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
