"""Every configuration in the manual loads, and every command line parses."""

import re
import shlex
from itertools import takewhile

import pytest
import typer
import yaml

from regress_pipeline.checks.suite import route_checks
from regress_pipeline.cli.main import app
from regress_pipeline.comparison.project import load_project
from regress_pipeline_tests.manual.pages import PAGES, blocks, inline, name_of, with_fragment
from regress_pipeline_tests.projects import REPOSITORY

COMMANDS = typer.main.get_command(app).commands
AROUND_A_FRAGMENT = {
    "datasets": {"v1.0.0": {"per_route": 100}},
    "baseline": "current",
    "models": {"current": {"provider": "openai"}},
}


def configurations():
    for page in PAGES:
        for block in blocks(page, "yaml"):
            yield pytest.param(block.content, id=f"{name_of(page)}:{block.map[0] + 1}")


@pytest.mark.parametrize("text", list(configurations()))
def test_a_yaml_block_is_a_valid_regress_yaml_or_a_part_of_one(text, tmp_path):
    config = with_fragment(AROUND_A_FRAGMENT, text)
    is_whole = yaml.safe_load(text).keys() >= AROUND_A_FRAGMENT.keys()
    (tmp_path / "regress.yaml").write_text(text if is_whole else yaml.safe_dump(config, sort_keys=False))

    checks = route_checks(load_project(tmp_path))

    written = {name: len(route.get("checks", [])) for name, route in config.get("routes", {}).items()}
    assert {name: len(loaded) for name, loaded in checks.items()} == written


def lines_to_type(page, program):
    for block in blocks(page, "sh", "console", ""):
        prompt = r"\$ " if block.info == "console" else ""
        yield from re.findall(rf"^{prompt}({program} .*)", block.content, re.M)


def parse(line, *, whole):
    """Runs nothing. A mention in a sentence need not be whole: it may leave out arguments and values."""
    _, name, *words = takewhile(lambda word: word not in ("|", "&&", ">"), shlex.split(line, comments=True))
    if name == "--help":
        return
    assert name in COMMANDS, line
    if whole:
        COMMANDS[name].make_context(name, words)
    else:
        known = {"--help", *(flag for parameter in COMMANDS[name].params for flag in parameter.opts)}
        assert {word for word in words if word.startswith("-")} <= known, line


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_regress_command_parses_and_every_make_target_exists(page):
    mentions = [span.content for span in inline(page, "code_inline")]
    for line in lines_to_type(page, "regress"):
        parse(line, whole=True)
    for mention in mentions:
        if mention.startswith("regress "):
            parse(mention, whole=False)

    made = {line.split()[1] for line in (*lines_to_type(page, "make"), *mentions) if line.startswith("make ")}
    assert made <= set(re.findall(r"^([a-z-]+):", (REPOSITORY / "Makefile").read_text(), re.M))


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("line", ["regress compar", "regress gate --refresh"])
def test_a_wrong_command_would_be_noticed(line, whole):
    with pytest.raises(Exception, match=r"compar|--refresh"):
        parse(line, whole=whole)
