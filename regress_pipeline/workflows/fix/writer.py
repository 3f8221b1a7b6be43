"""A judge as the writer of repairs.

gepa chooses what to edit next, and the checks' findings are its feedback.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from regress_pipeline.checks.judges.question import Grade, NoGrade, Question
from regress_pipeline.eventloop import run_sync
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import clip
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import ChangedCase, ShownReply
from regress_pipeline.workflows.fix.guards import Guards
from regress_pipeline.workflows.fix.repair import SYSTEM, TOOL, Repair
from regress_pipeline.workflows.fix.trials import OutOfTrials, Trials, findings_of

MOST_PROPOSALS = 10
_BATCH = 6
_MOST_TOOLS = 3
_LONGEST_TEXT = 1500
_TASK = """An app is moving to a new model, which fails on the cases below where the old model did well.
Edit `current_text`, which is the app's {what}, so that the new model avoids such faults.
- Make the smallest edit that could work, and keep all that the text already asks for.
- State general rules. Quote no case, and use no name, number or id from one.
- Keep every {{{{variable}}}} as it is, and add none.

Answer with one JSON object and nothing else:
{{"text": "<the whole new text>"}}"""


def _has_text(grade: Grade) -> None:
    if not (isinstance(grade["text"], str) and grade["text"].strip()):
        raise NoGrade("its `text` is empty")


class Writer:
    """It is gepa's adapter, its proposer and its logger."""

    def __init__(self, name: str, trials: Trials, guards: Guards, start: Repair, choose: list[Case]) -> None:
        self._name, self._trials, self._guards, self._start = name, trials, guards, start
        self._choose, self._run = choose, trials.run
        self._asked = 0
        self.refused: list[str] = []
        """Why, for each proposal that came to nothing."""
        self.proposals: list[Repair] = []

    def search(self, learn: list[Case]) -> list[Repair]:
        """The proposals that did better on cases to learn from."""
        from gepa.api import optimize

        faults = self._trials.faults(self._start, learn)
        at_fault = (finding.tool for fault in faults.values() for finding in findings_of(fault))
        expected = (call.name for case in learn if case.id in faults for call in case.expect.tools or [])
        tools = [TOOL + name for name in dict.fromkeys([*at_fault, *expected]) if name]
        names = [SYSTEM, *[name for name in tools if name in self._start.texts][:_MOST_TOOLS]]
        passing = [case for case in learn if case.id not in faults][: len(faults)]
        with suppress(OutOfTrials):
            optimize(
                seed_candidate={name: self._start.texts[name] for name in names},
                trainset=[*(case for case in learn if case.id in faults), *passing] or learn,
                valset=self._choose,
                adapter=cast(Any, self),
                reflection_minibatch_size=_BATCH,
                stop_callbacks=self._is_done,
                logger=self,
                track_best_outputs=False,
            )
        return self.proposals

    def _is_done(self, gepa_state: Any) -> bool:
        is_perfect = (
            max(gepa_state.program_full_scores_val_set) == 1 and len(gepa_state.program_candidates) > 1
        )
        return is_perfect or self._asked >= MOST_PROPOSALS or gepa_state.i >= 3 * MOST_PROPOSALS

    def log(self, message: str) -> None:
        """gepa's own lines quote whole prompts."""

    def evaluate(self, batch: list[Case], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        from gepa.core.adapter import EvaluationBatch

        repair = self._start.with_texts(candidate)
        faults = self._trials.faults(repair, batch)
        if batch[0] in self._choose and repair not in (self._start, *self.proposals):
            self.proposals.append(repair)
        traces = [_feedback(case, faults.get(case.id)) for case in batch]
        return EvaluationBatch([None] * len(batch), [float(case.id not in faults) for case in batch], traces)

    def make_reflective_dataset(
        self, candidate: dict[str, str], eval_batch: Any, components_to_update: list[str]
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        return dict.fromkeys(components_to_update, eval_batch.trajectories)

    def propose_new_texts(
        self,
        candidate: dict[str, str],
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        """A proposal that is refused leaves the text as it was."""
        name, self._asked = components_to_update[0], self._asked + 1
        progress = self._run.inputs.progress
        progress.say(f"Asking {self._name} for proposal {self._asked} of at most {MOST_PROPOSALS}.")
        what = "system prompt" if name == SYSTEM else "description of one tool"
        blocks = {
            "part": name,
            "current_text": candidate[name],
            "cases": jsontext.dumps(reflective_dataset[name], indent=1),
            "attempt": f"This is attempt {self._asked}."
            + "".join(f" One failed, as {r}." for r in self.refused[-2:]),
        }
        question = Question(_TASK.format(what=what), tuple(blocks.items()), "text", _has_text)
        (grade,) = run_sync(self._run.judges.ask([(self._name, question)]))
        if isinstance(grade, NoGrade):
            self.refused.append(f"there was no answer to use ({grade})")
            return {name: candidate[name]}
        proposed = {name: grade["text"]}
        fault = self._guards.fault(self._start.with_texts(candidate | proposed))
        self.refused += filter(None, [fault])
        return {name: candidate[name]} if fault else proposed


def _feedback(case: Case, fault: ChangedCase | None) -> dict[str, Any]:
    asked = {"input": clip(case.question, _LONGEST_TEXT)}
    if fault is None:
        return asked | {"findings": "None. This case must go on passing."}
    replies = {"old_model": _shown(fault.baseline), "new_model": _shown(fault.candidate)}
    return asked | replies | {"findings": [finding.sentence for finding in findings_of(fault)]}


def _shown(reply: ShownReply) -> dict[str, Any]:
    return {"text": clip(reply.output, _LONGEST_TEXT)} | (
        {"calls": reply.tool_calls} if reply.tool_calls else {}
    )
