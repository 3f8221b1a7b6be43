"""The commands that write a project: from logs, or from promptfoo's configuration."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regress_pipeline.cli.output import say, table
from regress_pipeline.cli.running import progress_on_stderr
from regress_pipeline.errors import RegressError, plural

if TYPE_CHECKING:
    from regress_pipeline.model.case import Case
    from regress_pipeline.workflows.init.project import InitResult

_MOST_EXAMPLES = 30
_READING = "Reading the logs"


def init(
    logs: Annotated[
        list[str] | None,
        typer.Argument(help="Files, folders, globs or s3:// URLs. With none, writes the example."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="The model you run today, or `logged` to call none. Default: the logs'."
        ),
    ] = None,
    candidate: Annotated[str | None, typer.Option(metavar="MODEL", help="The model to try.")] = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="The referee. Default: the baseline, or else the candidate."),
    ] = None,
    no_names: Annotated[
        bool, typer.Option("--no-names", help="Leave people's names in, and download no name model.")
    ] = False,
    no_judge: Annotated[
        bool,
        typer.Option("--no-judge", help="Set up no judge: every change regresses, and no prose is read."),
    ] = False,
    conversations: Annotated[
        bool, typer.Option("--conversations", help="Make each case a whole conversation, not one turn.")
    ] = False,
    attachments: Annotated[
        bool,
        typer.Option("--attachments", help="Keep images and PDFs, which cannot be scrubbed, outside Git."),
    ] = False,
    ci: Annotated[
        bool, typer.Option("--ci", help="Also write the GitHub workflow and Dagster's workspace files.")
    ] = False,
    per_route: Annotated[int, typer.Option(min=1, help="The most cases to draw on a route.")] = 100,
    log_format: Annotated[
        str | None,
        typer.Option("--format", help="`logs.format`, if not recognised.", rich_help_panel=_READING),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=COLUMN", help="For a table: input=question.", rich_help_panel=_READING),
    ] = None,
    route_field: Annotated[
        str | None, typer.Option(help="Where a record names its route.", rich_help_panel=_READING)
    ] = None,
    max_rejected: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="The share of lines that may be unusable.", rich_help_panel=_READING),
    ] = None,
) -> None:
    """Write a project from your logs: a draft golden set, and checks inferred from it. Calls no model."""
    from regress_pipeline.config.project import project_root
    from regress_pipeline.workflows.init.project import InitOptions, start_project
    from regress_pipeline.workflows.init.starter_files import start_example

    given = {"format": log_format, "route_field": route_field, "max_rejected": max_rejected}
    log_keys = {key: value for key, value in given.items() if value is not None}
    log_keys |= {"attachments": True} if attachments else {}
    if judge and no_judge:
        raise RegressError("--judge names a referee, and --no-judge asks for none. Remove one.")
    if not logs:
        if baseline or candidate or judge or column or log_keys or conversations:
            raise RegressError(
                "Name your logs, as in `regress init logs.jsonl`. The example takes only --ci."
            )
        written, notes = start_example(project_root(), ci=ci)
        _say("No logs were named, so this is the synthetic example. It needs no key.")
        _show_files(written, notes)
        _say("Next: run `regress compare`, which fails, and `regress compare good`, which passes.", "bold")
        return
    options = InitOptions(
        logs,
        baseline,
        candidate,
        not no_names,
        ci,
        per_route,
        column or (),
        log_keys,
        judge=judge or not no_judge,
        conversations=conversations,
    )
    with closing(progress_on_stderr()) as progress:
        started = start_project(project_root(), options, progress)
    _show(started)


def _show(started: "InitResult") -> None:
    draw, routes = started.draw, started.routes
    replaced = (
        ", ".join(f"{kind} {count:,}" for kind, count in draw.replaced.items() if count) or "none found"
    )
    _say(
        f"Drew {plural(sum(route.cases for route in routes), 'case')} from "
        f"{plural(sum(draw.logs.routes.values()), 'turn')} in {plural(draw.logs.files, 'file')}. "
        f"Personal data replaced: {replaced}.",
    )
    if draw.replaced.get("name"):
        _say(
            "A product's name may be taken for a person's: `regress golden --replaced` lists the commonest.",
            "dim",
        )
    rows = [[r.name, r.inferred.kind, str(r.cases), ", ".join(r.inferred.rows)] for r in routes]
    table(["Route", "Kind", "Cases", "Inferred checks"], rows)
    _say("One case from each route, as it was understood:")
    for route in routes[:_MOST_EXAMPLES]:
        _show_case(route.example)
    say()
    _show_files(started.written, started.notes)
    if started.to_do:
        _say("Before a live run:", "bold")
        for number, step in enumerate(started.to_do, 1):
            _say(f"  {number}. {step}")
        say()
    first = "do the above" if started.to_do else "look over regress.yaml"
    _say(f"Next: {first}, then run `regress compare`.", "bold")


def _show_case(case: "Case") -> None:
    from regress_pipeline.formats.differences import clip
    from regress_pipeline.model.typed_answers import call_text

    parts = {
        "system": case.system,
        "history": case.history and plural(len(case.history), "earlier message"),
        "input": case.input,
        "files": ", ".join(attachment.kind for attachment in case.input_attachments),
        "sources": " | ".join(map(str, case.variables.get("retrieval_context") or ())),
        "turns": case.logged_turns and f"{len(case.logged_turns)} in the logged conversation",
        "calls": ", ".join(call_text(call.as_json()) for call in case.expect.tools or []),
        "output": case.expect.output,
    }
    _say(f"  {case.route}: {case.id}", "cyan")
    for label, text in parts.items():
        if text:
            _say(f"    {label:<8}{clip(' '.join(str(text).split()), 100)}")


def _show_files(written: Sequence[str], notes: Sequence[str]) -> None:
    for line in ("Wrote:", *(f"  {name}" for name in written)):
        _say(line)
    say()
    for note in notes:
        _say(f"Note: {note}", "dim")
    if notes:
        say()


def _say(text: str, style: str = "") -> None:
    """On one line, as names from the logs may hold line breaks."""
    from regress_pipeline.formats.yaml_writing import printable

    say(printable(text), style)


def import_promptfoo(
    config: Annotated[Path, typer.Argument(help="promptfoo's configuration.")] = Path("promptfooconfig.yaml"),
    results: Annotated[
        list[Path] | None,
        typer.Option(
            help="Take the replies from this file of `promptfoo eval -o`. Give the baseline's first."
        ),
    ] = None,
) -> None:
    """Write a regress.yaml from a promptfoo configuration, and list what could not be carried over."""
    from regress_pipeline.config.project import project_root
    from regress_pipeline.workflows.importing.project import import_config

    done = import_config(config, project_root(), results or ())
    made = done.config
    counts = f"{plural(len(made.models), 'model')} and {plural(done.cases, 'case')}"
    lines = [f"Wrote {' and '.join(done.written)}, with {counts}."]
    for heading, notes in done.notes:
        lines += ["", f"{heading}:", *(f"  - {note}" for note in notes)]
    if made.candidate is None:
        step = f"add a model to set against {made.baseline}, and run `regress compare NAME`"
    else:
        step = f"`regress compare` sets {made.candidate} against {made.baseline}"
    paths = [made.models[name].path for name in (made.baseline, made.candidate) if name]
    if absent := [path for path in paths if path and not (project_root() / path).exists()]:
        step = f"run `promptfoo eval -o {absent[0]}`. Then {step}"
    print("\n".join([*lines, "", f"Next: {step}."]))
