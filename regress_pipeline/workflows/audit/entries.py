"""The result for one route and kind of damage."""

from collections import Counter
from collections.abc import Sequence

from regress_pipeline.model.reply import Reply
from regress_pipeline.workflows.audit.mutation import Mutation
from regress_pipeline.workflows.audit.result import Entry, Miss, RouteTotal, ShownReply
from regress_pipeline.workflows.audit.route_profile import RouteProfile
from regress_pipeline.workflows.audit.suggestions import Adviser
from regress_pipeline.workflows.audit.trial import Trial


def entry_of(group: list[Mutation], heard: dict[Mutation, Trial], adviser: Adviser) -> Entry:
    noticed = {mutation: heard[mutation].noticed_by(mutation) for mutation in group}
    # A miss on a reply that passes everything says the most about the suite, so those come first.
    misses = sorted((m for m in group if not noticed[m]), key=lambda m: bool(heard[m].failing(m.original)))
    entry = Entry(
        route=group[0].original.case.route,
        kind=group[0].kind,
        caught=len(group) - len(misses),
        total=len(group),
        caught_by=dict(Counter(row for found in noticed.values() for row in found).most_common()),
    )
    if misses:
        advice, example = adviser.for_route(misses), misses[0]
        if advice is None and not heard[example].failing(example.original):
            advice = adviser.for_case(example)
        if advice:
            example, entry.suggestion = advice
        entry.missed = Miss(
            case=example.original.case.id,
            change=example.damage.change,
            intact=_shown(example.original.reply),
            damaged=_shown(example.damage.reply),
            already_failing=heard[example].failing(example.original),
            advisory=heard[example].noticed_by(example, advisory=True),
        )
    return entry


def _shown(reply: Reply) -> ShownReply:
    calls = [{"name": call.name, "args": call.args} for call in reply.tool_calls]
    return ShownReply(output=reply.output, tool_calls=calls)


def total_of(route: str, entries: Sequence[Entry], profile: RouteProfile) -> RouteTotal:
    own = [entry for entry in entries if entry.route == route]
    caught, total = sum(entry.caught for entry in own), sum(entry.total for entry in own)
    return RouteTotal(route=route, caught=caught, total=total, free_text=profile.free_text())
