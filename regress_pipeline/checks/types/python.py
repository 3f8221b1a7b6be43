import math
import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from regress_pipeline.checks.check import OnText, PythonCheck, Score
from regress_pipeline.checks.values import project_root
from regress_pipeline.checks.worker import worker
from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import clip, show
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply
from regress_pipeline.storage.files import read_bytes
from regress_pipeline.usercode import code_hash, module_file

_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_IN_MODULE = re.compile(rf"{_NAME}:{_NAME}")
_IN_FILE = re.compile(rf"file://(.+\.py)(?::({_NAME}))?")
_EXPECTED_KEY = re.compile(rb"""["'](?:expect|expected|expected_output)["']""")
"""How a function takes the expected output from its context."""


class Python(PythonCheck, OnText):
    """The user's own function of `(output, context)`, which returns a bool, a score or a dict."""

    type_name = "python"
    reads_content = True
    names_code = True

    value: str
    threshold: float | None = None
    config: dict[str, Any] = Field(default_factory=dict)
    timeout: float = Field(default=30, gt=0, le=3600)

    _function: tuple[Path, str, Path, str] = PrivateAttr()
    _names_expected: bool = PrivateAttr()

    @field_validator("value")
    @classmethod
    def _names_a_function(cls, value: str, info: ValidationInfo) -> str:
        _located(value, project_root(info))
        return value

    @model_validator(mode="after")
    def _locate(self, info: ValidationInfo) -> Self:
        root = project_root(info).absolute()
        folder, name, file = _located(self.value, root)
        self._function = (folder, name, root, code_hash(root, name, file))
        self._names_expected = _EXPECTED_KEY.search(read_bytes(file)) is not None
        return self

    @classmethod
    def depends_on(cls, entry: dict[str, Any], project: Project) -> Any:
        try:
            _, name, file = _located(str(entry.get("value")), project.root)
        except ValueError:
            return None
        return [entry.get("value"), code_hash(project.root, name, file)]

    @property
    def uses_expected_output(self) -> bool:
        return self._names_expected

    def assess(self, case: Case, reply: Reply) -> Score:
        context = {
            "prompt": case.question,
            "vars": case.variables,
            "test": case.model_dump(mode="json", by_alias=True) | {"vars": case.variables},
            "config": self.model_dump(mode="json", include={"config"})["config"],
            "tool_calls": [call.as_json() for call in reply.tool_calls],
        }
        return self._outcome(worker(*self._function).call([reply.output, context], self.timeout))

    def _outcome(self, result: Any) -> Score:
        if isinstance(result, str):  # promptfoo reads "True", "0.5" and a dict as JSON text too.
            result = jsontext.loads_or(result if result.startswith("{") else result.lower(), result)
        passed, score, reason = result, None, None
        if isinstance(result, dict):
            passed = result.get("pass", result.get("pass_"))
            score, reason = result.get("score"), result.get("reason")
        elif _is_score(result):
            passed, score = self.threshold is not None or result > 0, result
        if not isinstance(passed, bool) or not (score is None or _is_score(score)):
            raise RegressError(
                f"{self.value} returned {clip(repr(result), 80)}. "
                "Return True, False, a score, or a dict whose `pass` is True or False."
            )
        kind = "rejected"
        if self.threshold is not None and score is not None and score < self.threshold:
            passed, kind = False, "low-score"
            reason = f"scored {score:g}, below {self.threshold:g}" + (f": {reason}" if reason else "")
        reason = clip(jsontext.as_text(reason or f"{self.value} returned {show(result)}"), 300)
        finding = Finding(kind, reason, self.threshold, score)
        return Score.of(passed, finding, float(passed if score is None else score))


def _is_score(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _located(value: str, root: Path) -> tuple[Path, str, Path]:
    """The folder to import from, the function as `module:function`, and its file. Nothing is run."""
    if named := _IN_FILE.fullmatch(value.strip()):
        file = root / named[1]
        if not file.is_file():
            raise ValueError(f"names {file}, which is not a file. Check the path.")
        return file.parent, f"{file.stem}:{named[2] or 'get_assert'}", file
    if not _IN_MODULE.fullmatch(value.strip()):
        raise ValueError(
            "should name a function: inline code is not run. Put the code in my_checks.py as "
            "`def check(output, context)`, and write `my_checks:check`."
        )
    try:
        return root, value.strip(), module_file(root, value.strip())
    except RegressError as error:
        raise ValueError(str(error)) from None
