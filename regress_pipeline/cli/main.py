"""The commands, and the exit code of one that breaks."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable

import typer

from regress_pipeline.cli.audits import audit, judge_audit, noise
from regress_pipeline.cli.comparing import compare, gate, partition, plan
from regress_pipeline.cli.datasets import datasets, export, golden, traffic, update
from regress_pipeline.cli.init import import_promptfoo, init
from regress_pipeline.cli.output import described
from regress_pipeline.cli.results import history, prune, rank, show
from regress_pipeline.cli.triage import accept, fix, promote, review
from regress_pipeline.garbage import collect_seldom

app = typer.Typer(
    help="Find out whether a new LLM or prompt breaks your app. Run it in a folder with a regress.yaml.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_GROUPS: dict[str, list[Callable[..., None]]] = {
    "Test an upgrade": [init, compare, review, fix],
    "Read the results": [show, rank, history],
    "Decide what ships": [gate, accept, promote],
    "Keep the cases": [golden, datasets, traffic, update, export, import_promptfoo],
    "Test the checks": [audit, judge_audit, noise],
    "Manage cost, storage and Dagster": [plan, prune, partition],
}
for heading, commands in _GROUPS.items():
    for command in commands:
        app.command("import" if command is import_promptfoo else None, rich_help_panel=heading)(command)


def main() -> None:
    collect_seldom()
    atexit.register(gc.freeze)  # Nor need objects be walked on the way out.
    # As NumPy is imported, its idle threads would otherwise spin for a tenth of a second.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Pydantic would read every installed package's metadata for plugins, which exist to report on its use.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # The work is done by the time it is printed.
        sys.stdout.reconfigure(errors="replace")
    try:
        app()
    except Exception as error:  # Python would exit with 1, which here means a regression.
        print(f"Error: {described(error)}", file=sys.stderr)
        sys.exit(2)
