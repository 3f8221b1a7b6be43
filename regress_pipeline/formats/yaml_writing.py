"""YAML that reads back as it was written."""

from typing import Any

import yaml

from regress_pipeline.formats.yamlfile import MAX_CHARACTERS, reads_as_text


class _Dumper(yaml.SafeDumper):
    """Quotes what either YAML 1.1 or our loader would take for a number, and writes lines as lines."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        plain = reads_as_text(data)
        style = "|" if "\n" in data else None if plain else "'"
        exact = data.replace("\n", "").isprintable()
        return self.represent_scalar(self.DEFAULT_SCALAR_TAG, data, style if exact else '"')


_Dumper.add_representer(str, _Dumper.represent_str)


def yaml_text(data: Any) -> str:
    """YAML that `read_yaml` reads back as `data`."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def yaml_line(data: Any) -> str:
    """As `yaml_text`, on one line."""
    listed = yaml.dump(
        [data],
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        width=MAX_CHARACTERS,
        default_flow_style=True,
    )
    return listed.strip()[1:-1]
