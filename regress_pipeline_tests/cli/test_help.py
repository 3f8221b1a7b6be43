import re

import typer

from regress_pipeline.cli.main import app
from regress_pipeline_tests.projects import run

SLOW_TO_IMPORT = {"dagster", "openai", "anthropic", "duckdb", "pyarrow", "pandas", "numpy", "pydantic"}


def test_help_imports_no_dagster_and_no_sdk(tmp_path):
    shown = run(tmp_path, "regress", "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in shown.err.splitlines()}

    assert shown.code == 0 and "compare" in shown.out
    assert "regress_pipeline.cli.main" in imported
    assert not imported & SLOW_TO_IMPORT


def test_help_puts_every_command_in_a_group_and_the_main_job_first(regress):
    shown = re.sub(r"\x1b\[[\d;]*m", "", regress("--help").out)
    groups = {
        heading: re.findall(r"^│ ([a-z][\w-]*)", rows, re.MULTILINE)
        for heading, rows in re.findall(r"─ ([^─\n]+) ─+.\n((?:│.*\n)+)", shown)
        if heading != "Options"
    }

    assert next(iter(groups.values())) == ["init", "compare", "review", "fix"]
    assert "Commands" not in groups  # Where Typer puts a command that has no group.
    listed = [name for names in groups.values() for name in names]
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)
