"""What `regress fix` found, as data and as the lines that a person reads."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from regress_pipeline.errors import dollars, plural
from regress_pipeline.model.spend import CHARACTERS_A_TOKEN, Spend
from regress_pipeline.report.causes import causes
from regress_pipeline.report.decisions import pin
from regress_pipeline.report.tables import Table
from regress_pipeline.workflows.fix.repair import Repair
from regress_pipeline.workflows.fix.trials import Trial

_MOST_CAUSES = 10


class RouteFix(Struct):
    route: str
    original: Repair
    repair: Repair
    tuned_on: list[str]
    status: Literal["proven", "not proven", "not repaired"] = "not repaired"
    reason: str = ""
    notes: list[str] = []
    before: Trial | None = None
    after: Trial | None = None
    """With `before`, fresh replies to the sealed cases."""

    @property
    def diff(self) -> str:
        return "\n".join(self.repair.diff(self.original))

    @property
    def quoting(self) -> str:
        copied = plural(len(self.repair.examples), "user's message", "users' messages")
        return f"The repair of {self.route} copies {copied} into the prompt that is to ship."

    def table(self) -> Table | None:
        if not (self.before and self.after):
            return None
        diffs = self.before.diff, self.after.diff
        counts = [
            {f"{c.label} ({c.check})": len(c.case_ids) for c in causes(d) if not c.advisory} for d in diffs
        ]
        rows = [[label, *(str(own.get(label, 0)) for own in counts)] for label in counts[0] | counts[1]]
        totals = [["All regressed cases", *(str(len(diff.regressed_cases)) for diff in diffs)]]
        if all(diff.routes for diff in diffs):
            label = f"Pass every check (baseline {diffs[0].routes[0].baseline:.1%})"
            totals.append([label, *(f"{diff.routes[0].candidate:.1%}" for diff in diffs)])
        header = f"On {plural(len(diffs[0].case_statuses), 'sealed case')}"
        return Table([header, "Before", "After"], [*rows[:_MOST_CAUSES], *totals], names=1)

    def overhead(self) -> str:
        before, after = self.before, self.after
        if not (before and after and before.input_tokens and after.input_tokens):
            added = len("".join(self.repair.whole.values())) - len("".join(self.original.whole.values()))
            return f"Each call takes about {added // CHARACTERS_A_TOKEN:+,} input tokens."
        said = f"Each reply takes {after.input_tokens - before.input_tokens:+,.0f} input tokens"
        if before.cost_usd and after.cost_usd is not None:
            new, old = dollars(1000 * after.cost_usd), dollars(1000 * before.cost_usd)
            return f"{said}, and a thousand cost {new} in place of {old}."
        return f"{said}."


class Fix(Struct):
    model: str
    baseline: str
    routes: list[RouteFix]
    spend: Spend
    written: str | None = None
    """The name of the entry that was added."""
    withheld: list[str] = []
    """The routes whose repairs copy users' messages, which nobody has agreed to."""
    was_refused: bool = False
    """It was to be written, and for that reason was not."""

    @property
    def proven(self) -> list[RouteFix]:
        return [route for route in self.routes if route.status == "proven"]

    @property
    def exit_code(self) -> int:
        return int(len(self.proven) < len(self.routes) or self.was_refused)

    def summary(self) -> Iterator[str]:
        if not self.routes:
            yield f"No route of {self.model} regressed, so there is nothing to repair."
            return
        for route in (route for route in self.routes if route.status != "proven"):
            snippet = pin(route.route, self.baseline)
            yield f"To keep {self.baseline} on {route.route}, add this to {self.model}: {snippet}"
        yield f"This search bought {plural(self.spend.calls, 'call')}: {self.spend.cost_in_words()}."
        yield from (route.quoting for route in self.proven if route.repair.examples)

    def closing(self) -> Iterator[str]:
        yield from self.summary()
        if self.written:
            yield f"{self.written} is in regress.yaml. Next: `regress compare {self.written}`."
        elif self.withheld:
            yield (
                "Nothing was changed. If those messages may ship, run it again with --write --examples, "
                "which buys nothing more. --no-examples looks for a repair without them."
            )
        elif self.proven:
            yield "Nothing was changed. Run it again with --write to add the repair, which buys nothing more."
        elif self.routes:
            yield "Nothing was changed."
