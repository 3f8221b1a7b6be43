"""What a check's `value` refers to: a file in the project, or a case's variables."""

import re
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo

from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.yamlfile import read_yaml
from regress_pipeline.model.templates import fill
from regress_pipeline.storage.files import read_text

_FILE = "file://"
_CODE = {".py", ".js", ".cjs", ".mjs", ".ts", ".rb"}
_ONE_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def root_of(project: Project | None) -> Path:
    return Path.cwd() if project is None else project.root


def project_root(info: ValidationInfo) -> Path:
    return root_of((info.context or {}).get("project"))


def resolved(value: Any, root: Path, variables: dict[str, Any] | None) -> Any:
    """What a file or a variable holds is final, so a case's text can name no file and fill no template."""
    if isinstance(value, list):
        return [resolved(item, root, variables) for item in value]
    if _names_a_file(value):
        return _content(root / value.removeprefix(_FILE))
    if variables is None:
        return value
    alone = isinstance(value, str) and _ONE_VARIABLE.fullmatch(value)
    if alone and isinstance(variables.get(alone[1]), list | dict):
        return variables[alone[1]]
    return fill(value, variables)


def file_contents(value: Any, root: Path) -> list[Any]:
    named = filter(_names_a_file, value if isinstance(value, list) else [value])
    return [resolved(name, root, None) for name in named]


def _names_a_file(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_FILE)


def _content(path: Path) -> Any:
    suffix = path.suffix.lower().partition(":")[0]
    if suffix in _CODE:
        raise RegressError(f"{path}: is code, which only a `python` check runs. Use that type.")
    if suffix in (".yaml", ".yml"):
        value = read_yaml(path).data
    elif suffix == ".json":
        try:
            value = jsontext.loads(read_text(path))
        except jsontext.JsonError as error:
            raise RegressError(f"{path}: is not JSON ({error}). Mend it.") from None
    else:
        value = read_text(path).replace("\r\n", "\n").strip()
    if value in (None, ""):
        raise RegressError(f"{path}: is empty. Put the check's value in it.")
    return value
