"""What to do next, as the UI says it: what to click, and the command that does the same."""

from regress_pipeline.comparison.latest import compare_command
from regress_pipeline.config.project import Partition
from regress_pipeline.model.diff import Diff

TO_REFRESH = (
    "click Jobs > refresh_baseline > Materialize, or run "
    "`dagster asset materialize -m regress_pipeline.definitions --select baseline_drift`."
)


def to_compare(partition: Partition) -> str:
    return (
        f"click Jobs > compare > Materialize all and pick {partition.dataset} and {partition.model}, "
        f"or run {compare_command(partition)}."
    )


def to_resume(partition: Partition) -> str:
    return f"open the run and click Re-execute > From failure, or run {compare_command(partition)}."


def after_comparison(diff: Diff, partition: Partition) -> str:
    if diff.verdict == "pass":
        return "Nothing needs doing."
    openings = {
        "fail": "The cases are under Catalog > diff > Partitions, in `report`. After a change,",
        "inconclusive": "Do what `reason` says. Then",
        "error": "Mend the cause. Then",
    }
    return f"{openings[diff.verdict]} {to_compare(partition)}"
