"""`regress import`."""

from pathlib import Path
from typing import Annotated

import typer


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
    from regress_pipeline.errors import plural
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
