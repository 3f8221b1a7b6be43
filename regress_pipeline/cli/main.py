"""The commands, and the exit code of one that breaks."""

import atexit
import gc
import os
import sys

import typer

from regress_pipeline.cli.accept import accept
from regress_pipeline.cli.audit import audit
from regress_pipeline.cli.compare import compare
from regress_pipeline.cli.datasets import datasets
from regress_pipeline.cli.export import export
from regress_pipeline.cli.gate import gate
from regress_pipeline.cli.golden import golden
from regress_pipeline.cli.history import history, prune
from regress_pipeline.cli.importing import import_promptfoo
from regress_pipeline.cli.init import init
from regress_pipeline.cli.judge_audit import judge_audit
from regress_pipeline.cli.noise import noise
from regress_pipeline.cli.partition import partition
from regress_pipeline.cli.plan import plan
from regress_pipeline.cli.promote import promote
from regress_pipeline.cli.rank import rank
from regress_pipeline.cli.show import show
from regress_pipeline.cli.worker import worker
from regress_pipeline.errors import describe

_COLLECT_AFTER = (1_000_000, 20, 100)
"""Allocations. At Python's default, a quarter of a large run goes on walking objects that are all in use."""

app = typer.Typer(
    help="Find out whether a new LLM or prompt breaks your app. Run it in a folder with a regress.yaml.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    init,
    compare,
    show,
    accept,
    rank,
    history,
    plan,
    gate,
    promote,
    noise,
    audit,
    judge_audit,
    golden,
    datasets,
    export,
    prune,
    partition,
    worker,
):
    app.command()(command)
app.command("import")(import_promptfoo)


def main() -> None:
    gc.set_threshold(*_COLLECT_AFTER)
    atexit.register(gc.freeze)  # Nor need they be walked once more on the way out.
    # As NumPy is imported, its idle threads would otherwise spin for a tenth of a second.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    try:
        app()
    except Exception as error:  # Python would exit with 1, which here means a regression.
        print(f"Error: {describe(error)}", file=sys.stderr)
        sys.exit(2)
