"""The pass rates as a picture. Dagster's Markdown drops HTML, but shows an SVG image."""

from base64 import b64encode
from html import escape

from regress_pipeline.formats.differences import clip
from regress_pipeline.model.diff import Diff, Interval, Rate
from regress_pipeline.report.escaping import visible
from regress_pipeline.report.tables import percent

MOST_ROWS = 30
_WIDTH, _LEFT, _PLOT, _TOP, _ROW = 820, 250, 330, 62, 28
_GREY, _BLUE, _RED, _INK = "#7b8494", "#2563eb", "#d1242f", "#1f2328"


def chart(diff: Diff) -> str:
    """Markdown. The image has a ground of its own, as it cannot tell whether the page is light or dark."""
    rates = sorted((r for r in diff.rates if r.baseline is not None and r.candidate is not None), key=_rank)
    if not rates:
        return ""
    shown = rates[:MOST_ROWS]
    lows = [span[0] for r in shown for span in (r.baseline_interval, r.candidate_interval) if span]
    lowest = min(*lows, *(share or 0 for r in shown for share in (r.baseline, r.candidate)))
    start, bottom = min(int(lowest * 5), 4) / 5, _TOP + len(shown) * _ROW

    def x(share: float) -> float:
        return round(_LEFT + (share - start) / (1 - start) * _PLOT, 1)

    def mark(y: int, share: float | None, interval: Interval | None, colour: str) -> str:
        low, high = interval or (share or 0, share or 0)
        line = f'<path d="M{x(low)} {y}H{x(high)}" stroke="{colour}" stroke-width="2" opacity=".45"/>'
        return f'{line}<circle cx="{x(share or 0)}" cy="{y}" r="4" fill="{colour}"/>'

    parts = [
        _text(12, 24, "Pass rates, with 95% intervals", _INK),
        _text(_LEFT, 24, "● baseline", _GREY),
        _text(_LEFT + 90, 24, "● candidate", _BLUE),
        _text(_LEFT + 190, 24, "● candidate, regressed", _RED),
    ]
    for tick in (start + (1 - start) * step / 4 for step in range(5)):
        parts.append(f'<path d="M{x(tick)} {_TOP - 4}V{bottom}" stroke="#e1e4e8"/>')
        parts.append(_text(x(tick), _TOP - 10, f"{tick:.0%}", _GREY, "middle"))
    for row, rate in enumerate(shown):
        y, red = _TOP + row * _ROW + _ROW // 2, rate.status == "regressed" and not rate.advisory
        status = "advisory" if rate.advisory else rate.status
        moved = f"{percent(rate.baseline)} → {percent(rate.candidate)}"
        parts += [
            _text(12, y + 4, f"{clip(rate.place, 15)} / {clip(rate.check, 17)}", _RED if red else _INK),
            mark(y - 4, rate.baseline, rate.baseline_interval, _GREY),
            mark(y + 5, rate.candidate, rate.candidate_interval, _RED if red else _BLUE),
            _text(_LEFT + _PLOT + 16, y + 4, f"{moved} {status}", _RED if red else _INK),
        ]
    if left_out := len(rates) - len(shown):
        bottom += _ROW
        parts.append(_text(12, bottom - 8, f"{left_out:,} more rows are in the table.", _GREY))
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{bottom + 10}" '
        f'viewBox="0 0 {_WIDTH} {bottom + 10}" font-family="sans-serif" font-size="12">'
        f'<rect width="100%" height="100%" rx="6" fill="#fff"/>{"".join(parts)}</svg>'
    )
    return f"![Pass rates](data:image/svg+xml;base64,{b64encode(svg.encode(errors='replace')).decode()})"


def _rank(rate: Rate) -> tuple[bool, float]:
    return rate.status != "regressed", (rate.candidate or 0) - (rate.baseline or 0)


def _text(x: float, y: float, text: str, colour: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" fill="{colour}" text-anchor="{anchor}">{escape(visible(text))}</text>'
