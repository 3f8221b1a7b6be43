"""Adding a dataset version to regress.yaml as text, so that its comments and layout stay as they are."""

import codecs
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.yaml_writing import yaml_text
from regress_pipeline.formats.yamlfile import YamlFile, parse_yaml
from regress_pipeline.storage.files import read_bytes, read_text, replacing


def with_dataset(source: YamlFile, base: str, name: str, entry: dict[str, str]) -> str:
    """The file's text with a version listed right after `base`, and current if `dataset:` named that."""
    text = read_text(source.path)
    wanted = dict(parse_yaml(source.path, text).data)
    wanted["datasets"] = wanted["datasets"] | {name: entry}
    moves = source.data.get("dataset") == base
    if moves:
        wanted["dataset"] = name
    with suppress(yaml.YAMLError, LookupError, RegressError):
        text = _inserted(text, base, name, entry)
        if moves:
            value = _pair(_compose(text), "dataset")[1]
            quoted = _json(name) if value.style else yaml_text([name])[2:].strip()
            text = text[: value.start_mark.index] + quoted + text[value.end_mark.index :]
        if parse_yaml(source.path, text).data == wanted:
            return text
    raise RegressError(
        f"{source.path}:{source.line(('datasets',))}: a version cannot be added without changing something "
        "else. Write `datasets` and `dataset` out without aliases or merge keys, and run this again."
    )


def write_config(path: Path, text: str) -> None:
    """Keeps the file's byte-order mark and permissions, and a link to it."""
    path = path.resolve()
    mark = codecs.BOM_UTF8 if read_bytes(path).startswith(codecs.BOM_UTF8) else b""
    with replacing(path) as scratch:
        scratch.write_bytes(mark + text.encode())
        shutil.copymode(path, scratch)


def _json(value: Any) -> str:
    """JSON that is also YAML, which refuses some characters that JSON leaves bare."""
    return "".join(
        c if c.isprintable() or c > "\uffff" else f"\\u{ord(c):04x}" for c in jsontext.dumps(value)
    )


def _compose(text: str) -> Any:
    return yaml.compose(text, yaml.SafeLoader)  # Not libyaml, whose offsets may be in bytes.


def _pair(mapping: Any, name: str) -> tuple[Any, Any]:
    return {key.value: (key, value) for key, value in mapping.value}[name]


def _inserted(text: str, base: str, name: str, entry: dict[str, str]) -> str:
    datasets = _pair(_compose(text), "datasets")[1]
    key, value = _pair(datasets, base)
    newline, indent = "\r\n" if "\r\n" in text else "\n", " " * key.start_mark.column
    if datasets.flow_style:
        alone = text[: key.start_mark.index].endswith("\n" + indent)
        added = f",{newline + indent if alone else ' '}{_json(name)}: {_json(entry)}"
        return text[: value.end_mark.index] + added + text[value.end_mark.index :]
    lines = text.split("\n")
    last = text.count("\n", 0, (value.end_mark if value.flow_style else key.end_mark).index)
    for number in range(last + 1, len(lines)):
        content = lines[number].strip()
        if content and lines[number].startswith(indent + " "):
            last = number
        elif content and not content.startswith("#"):
            break
    before, after = "\n".join(lines[: last + 1]).removesuffix("\r"), "\n".join(lines[last + 1 :])
    added = "".join(indent + line + newline for line in yaml_text({name: entry}).splitlines())
    return before + newline + added + after
