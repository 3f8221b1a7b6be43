"""CSV for a spreadsheet, which runs what looks like a formula and rewrites what looks like a value."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from regress_pipeline.formats.jsontext import well_formed
from regress_pipeline.storage.files import replacing

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@#＝＋－＠]")
_SMALL_INTEGER = re.compile(r"0|[1-9][0-9]{0,10}")
_WORD = re.compile(r"[^\W\d_]+")
_WORD_OF_A_VALUE = re.compile(
    r"[aetpz]|[ap]m|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?"
)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Writes a sheet that Excel knows for UTF-8. A cell at risk gets an apostrophe in front."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
        writer.writerow(map(_guarded, header))
        writer.writerows(map(_guarded, row) for row in rows)


def unguarded(cell: str) -> str:
    """A cell as it was given to `write_csv`."""
    return cell[1:] if cell.startswith("'") and _at_risk(cell) else cell


def _guarded(cell: str) -> str:
    cell = well_formed(cell)
    return "'" + cell if _at_risk(cell) else cell


def _at_risk(cell: str) -> bool:
    """Whether a spreadsheet would run or rewrite it. Apostrophes are looked past, so a user's own survive."""
    text = cell.lstrip("'")
    if _FORMULA.match(text) or text.strip().casefold() in ("true", "false"):
        return True
    if _SMALL_INTEGER.fullmatch(text) or text.startswith(("[", "{")) or not re.search(r"\d", text):
        return False
    if re.match(r"[^\W\d_]\d", text):  # A name such as `a1`: no value starts with one letter.
        return False
    return all(_WORD_OF_A_VALUE.fullmatch(word[0].casefold()) for word in _WORD.finditer(text))
