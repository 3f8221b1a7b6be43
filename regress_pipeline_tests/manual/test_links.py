import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from regress_pipeline_tests.manual.pages import DOCS, PAGES, inline, name_of, tokens
from regress_pipeline_tests.projects import REPOSITORY


def targets(page):
    pictures = re.findall(r'<img src="([^"]+)"', page.read_text(encoding="utf-8"))
    links = [
        urlsplit(url) for url in (*(link.attrs["href"] for link in inline(page, "link_open")), *pictures)
    ]
    return [
        ((page.parent / unquote(link.path)).resolve() if link.path else page, link.fragment)
        for link in links
        if not link.scheme
    ]


def anchors(page):
    """As GitHub makes them from the headings."""
    parts = tokens(page)
    headings = [parts[n + 1].content for n, token in enumerate(parts) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in targets(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    assert {page.resolve() for page in DOCS.glob("*.md")} - {path for path, _ in targets(PAGES[0])} == set()


def test_every_page_that_the_code_names_is_there():
    folders = ("regress_pipeline", "benchmarks", "docs", ".ci")
    files = [REPOSITORY / name for name in ("Makefile", "regress.yaml", "pyproject.toml")]
    for folder in folders:
        for parent, inner, names in os.walk(REPOSITORY / folder):
            inner[:] = [name for name in inner if not name.startswith((".", "__"))]
            files += [Path(parent, name) for name in names]
    named = {
        found
        for path in files
        for found in re.findall(r"\bdocs/([\w-]+\.\w+)(?:#([\w-]+))?", path.read_text("utf-8", "ignore"))
    }
    assert ("gate.md", "") in named
    assert [
        f"{name}#{anchor}"
        for name, anchor in named
        if not (DOCS / name).exists() or (anchor and anchor not in anchors(DOCS / name))
    ] == []


def test_every_module_that_the_architecture_names_is_there():
    spans = (span.content for span in inline(DOCS / "architecture.md", "code_inline"))
    named = [span for span in spans if re.fullmatch(r"(?!data/|docs/)\w[\w/]*(\.py|\.sql|\.html|/)", span)]
    inside = [name for name in named if not name.startswith("regress_pipeline")]
    assert "gate/decision.py" in inside
    assert [name for name in inside if not any((REPOSITORY / "regress_pipeline").rglob(name))] == []
