"""How far the referee's word holds in a run: whether it answered, and can tell right from wrong."""

from collections import Counter
from collections.abc import Iterator, Mapping

from regress_pipeline.errors import plural, some
from regress_pipeline.gate.assessment import Assessment
from regress_pipeline.model.diff import CONTROL, WORDS, Excused, RefereeUse, RuledChange
from regress_pipeline.model.pairs import JudgedPair
from regress_pipeline.model.rulings import RulingKind

_MOST_SLIPS = 1 / 4
_MOST_NEITHER = 9 / 10
_FEWEST_TO_TELL = 5
_SAMPLE = 20
_REMEDY = "Its rulings show nothing, so name a stronger model as the `referee`."


def referee_use(assessment: Assessment, changes: Mapping[str, RuledChange]) -> RefereeUse | None:
    """None if it was asked nothing. Keys are hashes, so the lowest are a random sample that stays put."""
    controls, words = _controls(assessment), _on_words(assessment)
    excused = sorted(_excused(assessment, changes), key=lambda item: item[1].answer)
    if not (controls or words or excused):
        return None
    counts = {"controls": controls.total(), "slips": controls["failed"], "excused": len(excused)}
    return RefereeUse(words=words, sample=dict(excused[:_SAMPLE]), **counts)


def _excused(assessment: Assessment, changes: Mapping[str, RuledChange]) -> Iterator[tuple[str, Excused]]:
    for sample in (s for s in assessment.first if s.side == "candidate" and s.number == 0):
        case = sample.case.id
        word = sample.ruling if case in changes else assessment.pairs.get(case)
        if word is None:
            continue
        key, kind = (word.key, word.ruling) if isinstance(word, JudgedPair) else (word.answer, word.kind)
        given = assessment.people.by_answer.get(key)
        if (kind := kind or (given.referee if given else None)) and kind != "worse":
            yield case, Excused(answer=key, referee=kind, person=given.ruling if given else None)


def missing_rulings(assessment: Assessment) -> Iterator[str]:
    failed = {draw: ruling for draw, ruling in assessment.ruled.rulings.items() if ruling.unruled == "failed"}
    lacking = (o for _, o in assessment.referees if o.type == CONTROL and o.status == "errored")
    if cases := sorted({case for case, _, _ in failed}):
        yield (
            f"The referee gave no ruling on {plural(len(cases), 'case')} ({some(cases)}): "
            f"{next(iter(failed.values())).reason} Run `regress compare` again once it answers."
        )
    elif _rulings(assessment) and (control := next(lacking, None)):
        yield f"The referee missed a control: {control.reason} Run `regress compare` again once it answers."


def doubts_on_the_referee(assessment: Assessment) -> Iterator[str]:
    """A referee that accepts everything, nothing or whatever comes first would pass any candidate."""
    if not (rulings := _rulings(assessment)):
        return  # Nothing rests on its word.
    controls = _controls(assessment)
    if controls["failed"] > max(1, _MOST_SLIPS * controls.total()):
        yield (
            f"The referee failed {controls['failed']} of {plural(controls.total(), 'control')}: it accepted "
            f"a reply that belongs to another case. {_REMEDY}"
        )
    asked, neither = rulings.total() + controls.total(), rulings["neither"] + controls["unscored"]
    if asked >= _FEWEST_TO_TELL and neither > _MOST_NEITHER * asked:
        yield f"The referee found both replies at fault in {neither:,} of {plural(asked, 'pair')}. {_REMEDY}"


def _controls(assessment: Assessment) -> Counter[str]:
    return Counter(o.status for _, o in assessment.referees if o.type == CONTROL)


def _on_words(assessment: Assessment) -> Counter[RulingKind]:
    outcomes = (o for s, o in assessment.referees if s.side == "candidate" and s.number == 0)
    return Counter(o.pair.ruling for o in outcomes if o.type == WORDS and o.pair and o.pair.ruling)


def _rulings(assessment: Assessment) -> Counter[RulingKind]:
    on_changes = (r.kind for r in assessment.ruled.rulings.values() if r.kind and r.person is None)
    return Counter(on_changes) + _on_words(assessment)
