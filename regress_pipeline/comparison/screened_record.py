"""A baseline of record is committed, so its replies hold stand-ins. That must not change what they pass."""

from collections.abc import Mapping, Sequence

from regress_pipeline.checks.suite import judged_only
from regress_pipeline.comparison.rulings import write_rulings
from regress_pipeline.comparison.sampler import Sampler
from regress_pipeline.errors import RegressError, some
from regress_pipeline.formats import jsontext
from regress_pipeline.model.rulings import PersonsRuling
from regress_pipeline.model.sample import Sample
from regress_pipeline.privacy.screen import restored
from regress_pipeline.replay.baseline import Line
from regress_pipeline.replay.sources.promoted import originals_for


def screened_line(sampler: Sampler, line: Line) -> Line:
    """Its replies may have some of the present record's stand-ins already, and those stay listed."""
    replies, swaps = sampler.inputs.screen.swapped(line.replies)
    old = sampler.sources.promoted and sampler.sources.promoted.lines.get(line.id)
    text = jsontext.dumps([reply.model_dump() for reply in replies]) if old and old.stand_ins else ""
    kept = [stand_in for stand_in in old.stand_ins if stand_in in text] if old else []
    stand_ins = sorted({*kept, *(swap.stand_in for swap in swaps)})
    return line.model_copy(update={"replies": replies, "stand_ins": stand_ins})


async def keep_outcomes(sampler: Sampler, raw: Mapping[str, Line], lines: Mapping[str, Line]) -> None:
    """Refuse lines that a check would read otherwise than the `raw` ones, and carry people's rulings over."""
    inputs, before, after = sampler.inputs, list[Sample](), list[Sample]()
    for case in sampler.sources.cases:
        if (line := lines[case.id]).stand_ins != raw[case.id].stand_ins:
            originals = originals_for(inputs.project, inputs.screen, case, line)
            for number in range(len(line.samples)):
                replies = raw[case.id].reply(number, None), restored(line.reply(number, None), originals)
                for samples, reply in zip((before, after), replies, strict=True):
                    samples.append(
                        Sample(case, "baseline", number, sampler.sources.models["candidate"], reply)
                    )
    if not before:
        return
    exact = [assignment for assignment in inputs.suite.assignments if not any(judged_only([assignment]))]
    pairs = list(zip(await sampler.check(before, exact), await sampler.check(after, exact), strict=True))
    if changed := {
        f"{was.check} on {old.case.id}": None
        for old, new in pairs
        for was, now in zip(old.outcomes, new.outcomes, strict=True)
        if was.status != now.status and not was.advisory
    }:
        raise RegressError(
            "The baseline of record is committed, so personal data in its replies is replaced. That would "
            f"change the result of {some(list(changed))}, so nothing was promoted. List a value that is "
            "nobody's own under `pii.allow`, or give the whole value in the check or the case."
        )
    if carried := _carried(pairs, inputs.rulings.by_answer):
        write_rulings(inputs.data, carried)


def _carried(
    pairs: Sequence[tuple[Sample, Sample]], given: Mapping[str, PersonsRuling]
) -> list[PersonsRuling]:
    """A ruling is kept by a hash of its answer, which a stand-in changes."""
    keys = {new.ruling.answer: old.ruling.answer for old, new in pairs if old.ruling and new.ruling}
    return [
        given[old].model_copy(update={"answer": new})
        for new, old in keys.items()
        if old in given and new not in given
    ]
