"""`regress judge-audit`."""

from pathlib import Path
from typing import Annotated

import typer

from regress_pipeline.cli.options import DatasetOption, JsonOption, ModelArgument
from regress_pipeline.cli.output import console
from regress_pipeline.cli.running import opened
from regress_pipeline.errors import RegressError, plural


def judge_audit(
    model: ModelArgument = None,
    dataset: DatasetOption = None,
    write: Annotated[Path | None, typer.Option(help="A new CSV, for you to label.")] = None,
    read: Annotated[Path | None, typer.Option(help="That CSV, labelled.")] = None,
    size: Annotated[int, typer.Option(min=1, help="With --write: the most rows.")] = 40,
    check: Annotated[str | None, typer.Option(help="Only the check of this name.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Label a sample of the judges' calls, and see how often they agree with you. Calls no model."""
    from regress_pipeline.cli.views.judge_audit import show_audit
    from regress_pipeline.eventloop import run_sync
    from regress_pipeline.report.terminal import say
    from regress_pipeline.workflows import judge_audit as audit

    if (write is None) == (read is None):
        raise RegressError("Give either --write FILE, for a sample to label, or --read FILE, once you have.")
    if write and as_json:
        raise RegressError("--json goes with --read. Remove it.")
    with opened(dataset, model) as engine:
        calls = run_sync(audit.stored_calls(engine, check))
    if write:
        written = plural(audit.write_sheet(write, calls, size), "call")
        say(console(), f"Wrote {written} of {len(calls):,} to {write}.", "bold")
        say(
            console(),
            "Under `label`, write pass if `output` meets the row's rubric, criteria or reference, and fail "
            "if not. Where there is an `other_output`, write fail only if `output` is worse. "
            "Then run this again with --read.",
        )
    elif read:
        found = audit.audit(calls, audit.read_labels(read))
        if as_json:
            print(found.model_dump_json(indent=1))
        else:
            show_audit(console(), found)
