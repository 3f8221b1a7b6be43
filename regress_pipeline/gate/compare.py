"""The stage that turns current check results into a diff with a verdict."""

from collections.abc import Sequence

from regress_pipeline.config.project import Partition, Project
from regress_pipeline.errors import plural, some
from regress_pipeline.gate import trust
from regress_pipeline.gate.changes import cases_that, changed_cases
from regress_pipeline.gate.confirmations import current_confirmations
from regress_pipeline.gate.diff import Diff, Rate, Ratio
from regress_pipeline.gate.evidence import every_check, read_rows
from regress_pipeline.gate.metrics import route_metrics
from regress_pipeline.gate.models import model_uses, same_replies
from regress_pipeline.gate.rules import rate_overall, rate_row
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.reply import SIDES
from regress_pipeline.storage.tables import read_table


def make_diff(project: Project, partition: Partition, golden: GoldenSet) -> Diff:
    config = project.config
    confirmations = current_confirmations(project, partition, golden)
    results, outputs = confirmations.results, confirmations.results.outputs
    rows = read_rows(read_table(results.path, confirmations.path))
    table = read_table(*outputs.paths.values())
    replies = table.to_pylist()
    failed_calls = [reply for reply in replies if reply["error"] is not None]
    unanswered = {reply["case_id"] for reply in failed_calls}

    errors = [*trust.missing_replies(failed_calls), *trust.hopeless_routes(rows)]
    notes = golden.notes + outputs.notes + results.notes
    for row in rows:
        (notes if row.advisory else errors).extend(trust.broken_checks(row, unanswered))
    if same_replies(replies):
        notes.insert(0, "Both sides are the same stored replies: the checks ran, but nothing was compared.")

    rates = [rate_row(row, config) for row in rows]
    overall = rate_overall(every_check(rows), config.gate.min_ratio)
    failures = _failures(rates, overall)
    cases = changed_cases(rows, golden.cases, replies)
    return Diff(
        verdict="error" if errors else "fail" if failures else "pass",
        reasons=errors
        or failures
        or [f"No check dropped beyond its threshold on {plural(overall.n, 'case')}."],
        dataset=partition.dataset,
        baseline=config.baseline,
        candidate=partition.model,
        report_only=config.gate.report_only,
        draft=golden.draft,
        rates=rates,
        min_ratio=overall,
        regressed_cases=cases_that("regressed", cases),
        fixed_cases=cases_that("fixed", cases),
        metrics=route_metrics(table),
        errors={side: sum(reply["side"] == side for reply in failed_calls) for side in SIDES},
        models=model_uses(replies),
        notes=notes,
        policy=config.gate.model_dump(),
        cases=cases,
    )


def _failures(rates: Sequence[Rate], overall: Ratio) -> list[str]:
    failures = []
    if dropped := [f"{r.route}/{r.check}" for r in rates if r.status == "regressed" and not r.advisory]:
        failures.append(f"{plural(len(dropped), 'check')} dropped by more than max_drop: {some(dropped)}.")
    if not overall.passed:
        failures.append(
            f"Cases that pass every check fell from {overall.baseline:.1%} to {overall.candidate:.1%}, "
            f"below min_ratio {overall.threshold:g} of the baseline's."
        )
    return failures
