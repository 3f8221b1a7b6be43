"""What to do next, as the UI says it: what to click, and the command that does the same."""

from pathlib import Path
from shlex import quote

from regress_pipeline.comparison.latest import compare_command
from regress_pipeline.config.project import DATA_VARIABLE, Partition, Project
from regress_pipeline.model.diff import Diff
from regress_pipeline.orchestration.scope import Scope
from regress_pipeline.report.decisions import command


def to_materialize(scope: Scope, job: str, partition: Partition | None = None) -> str:
    pick = f" and pick {partition.dataset} and {partition.model}" if partition else ""
    return f"click Jobs > {scope.name(job)} > Materialize{' all' * (job == 'compare')}{pick}"


def to_launch(scope: Scope, job: str, **settings: str) -> str:
    typed = " and ".join(f"`{name}: {value}`" for name, value in settings.items())
    return f"click Jobs > {scope.name(job)} > Launchpad, {f'set {typed}, ' * bool(typed)}and click Launch Run"


def to_compare(scope: Scope, partition: Partition) -> str:
    return f"{to_materialize(scope, 'compare', partition)}, or run {compare_command(partition)}."


def to_resume(scope: Scope, partition: Partition) -> str:
    return f"open the run and click Re-execute > From failure, or run {compare_command(partition)}."


def after_comparison(scope: Scope, diff: Diff, partition: Partition, project: Project | None) -> str:
    """`project` is None where regress.yaml is wrong."""
    if diff.verdict == "error" or project is None:
        return f"Mend the cause. Then {to_compare(scope, partition)}"
    if diff.verdict == "pass":
        promoting = to_launch(scope, "promote", model=partition.model, dataset=partition.dataset)
        return f"To make it the baseline of record, {promoting}."
    asset = scope.key("diff").to_user_string()
    steps = ["Do what `reason` says." if diff.verdict == "inconclusive" else "The cases are in `report`."]
    if any(change.ruling is None for change in diff.rulings.values()):
        steps.append(
            f"To rule on the changed answers, open the review page with `{_review(project, partition)}`, "
            f"and then materialize {asset} again."
        )
    entry = project.config.models.get(partition.model)
    if diff.regressed_cases and entry and entry.path is None:
        steps.append(f"To repair the prompt, {to_materialize(scope, 'fix', partition)}.")
    return " ".join([*steps, f"After a change of your own, {to_compare(scope, partition)}"])


def _review(project: Project, partition: Partition) -> str:
    """The command, for any folder of a machine that has the project."""
    folders: dict[str, Path] = {"REGRESS_PROJECT": project.root}
    if project.data != project.root / "data":
        folders[DATA_VARIABLE] = project.data
    settings = [f"{name}={quote(str(path))}" for name, path in folders.items()]
    return " ".join([*settings, command("review", [], model=partition.model, dataset=partition.dataset)])
