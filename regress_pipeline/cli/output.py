"""How commands print. What they need of the package is imported late, so that --help stays quick."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import Console


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    # A CI log has no width, and rich's guess of 80 would fold the tables.
    wide = None if (sys.stderr if stderr else sys.stdout).isatty() else 160
    return Console(stderr=stderr, width=wide, highlight=False, emoji=False)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    from regress_pipeline.report import terminal

    terminal.say(console(stderr=stderr), text, style)


def table(headers: list[str], rows: list[list[str]]) -> None:
    from regress_pipeline.report import tables, terminal

    terminal.show_table(console(), tables.Table(headers, rows, names=0))


def described(error: Exception) -> str:
    """An error may quote a reply or a case. It may also be about regress.yaml, so this does without that."""
    from regress_pipeline.config.logs import PiiConfig
    from regress_pipeline.errors import describe
    from regress_pipeline.privacy.screen import Screen

    return Screen(PiiConfig())(describe(error))


def print_json(result: "BaseModel") -> None:
    """In UTF-8, whatever the terminal's encoding."""
    sys.stdout.buffer.write(result.model_dump_json(indent=1).encode() + b"\n")
