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
    from regress_pipeline.onboarding.promptfoo.project import import_config

    done = import_config(config, project_root(), results or ())
    made = done.config
    counts = f"{plural(len(made.models), 'model')} and {plural(done.cases, 'case')}"
    print(f"Wrote {' and '.join(done.written)}, with {counts}.")
    for heading, lines in done.notes:
        print(f"\n{heading}:")
        for line in lines:
            print("  -", "".join(letter if letter.isprintable() else " " for letter in line))
    if made.candidate is None:
        print(f"\nNext: add a model to set against {made.baseline} and run `regress compare NAME`.")
    else:
        print(f"\nNext: `regress compare` sets {made.candidate} against {made.baseline}.")
