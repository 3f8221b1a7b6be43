"""The manual's pages, as Markdown is parsed."""

import re
from functools import cache

import yaml
from markdown_it import MarkdownIt

from regress_pipeline_tests.projects import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / name for name in ("README.md", "CHANGELOG.md", "data/README.md")]
PAGES += sorted(DOCS.glob("*.md"))


def name_of(page):
    return page.relative_to(REPOSITORY).as_posix()


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, *languages):
    return [token for token in tokens(page) if token.type == "fence" and token.info in languages]


def inline(page, kind):
    return [child for token in tokens(page) for child in token.children or [] if child.type == kind]


def table(page, heading):
    """The rows of the table whose first column has that heading, each cell as Markdown."""
    rows = []
    for token in tokens(page):
        if token.type == "table_open":
            rows = []
        elif token.type == "tr_open":
            rows.append([])
        elif token.type == "inline" and rows:
            rows[-1].append(token.content)
        elif token.type == "table_close":
            if rows[0][0] == heading:
                return rows[1:]
            rows = []
    raise LookupError(f"{page.name} has no table headed {heading!r}")


def code(cell):
    return re.findall(r"`([^`]+)`", cell)


def with_fragment(config, text):
    """With a block of YAML pasted in. An entry of a section replaces the one of its name."""
    config = dict(config)
    for key, value in yaml.safe_load(text).items():
        config[key] = config.get(key, {}) | value if isinstance(value, dict) else value
    return config
