"""The files that do not come from logs: the example, .gitignore and those for CI."""

import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from importlib.resources import files
from pathlib import Path

from regress_pipeline.config.writing import is_taken, write_new_files
from regress_pipeline.example.generator import example_files
from regress_pipeline.storage.files import read_bytes

WORKFLOW = ".github/workflows/regress.yml"
PINS = "regress-constraints.txt"
_IGNORED = ("data/private/", "data/reports/", "data/store/", "data/work/")
_GITIGNORE = "# The hashing key, the reports, the replies that were paid for, and files between stages.\n"
_FOR_CI = {
    WORKFLOW: "To get ours, move yours and copy it from a new folder's `regress init --ci`.",
    "workspace.yaml": "Add `- python_module: regress_pipeline.definitions` under its `load_from`.",
    "dagster.yaml": "To keep Dagster's telemetry off, add `telemetry: {enabled: false}`.",
}


def extra_files(root: Path, *, ci: bool) -> tuple[dict[str, str], list[str]]:
    """The files to write beside regress.yaml. One that exists is kept, and a note says what it needs."""
    new, notes, ignore = {}, [], root / ".gitignore"
    if not is_taken(ignore):
        new[ignore.name] = _GITIGNORE + "".join(f"{line}\n" for line in _IGNORED)
    else:
        text = read_bytes(ignore).decode(errors="replace") if ignore.is_file() else ""
        listed = {line.strip().strip("/") for line in text.splitlines()}
        if missing := [line for line in _IGNORED if line.strip("/") not in listed]:
            notes.append(f"Your .gitignore was kept. Add these lines to it: {' '.join(missing)}")
    for name, advice in _FOR_CI.items() if ci else ():
        if is_taken(root / name):
            notes.append(f"Your {name} was kept. {advice}")
        else:
            template = files("regress_pipeline.workflows.init") / "templates" / Path(name).name
            new[name] = template.read_text(encoding="utf-8")
    if WORKFLOW in new and not is_taken(root / PINS):
        new[PINS] = _pins()
    if WORKFLOW in new:
        notes.append(f"Before you push, follow the steps at the top of {WORKFLOW}.")
    return new, notes


def _pins() -> str:
    """The versions of our dependencies that are installed here, so that CI runs no newer, unseen code."""
    versions, waiting = dict[str, str](), ["regress-pipeline"]
    while waiting:
        with suppress(PackageNotFoundError):
            found = distribution(waiting.pop())
            if (name := re.sub(r"[-_.]+", "-", found.name).lower()) not in versions:
                versions[name] = found.version.partition("+")[0]
                waiting += [re.split(r"[^\w.-]", requirement)[0] for requirement in found.requires or []]
    lines = [f"{name}=={version}" for name, version in sorted(versions.items()) if name != "regress-pipeline"]
    return "\n".join(
        ["# What the workflow installs. Update it when you upgrade regress-pipeline.", *lines, ""]
    )


def start_example(root: Path, *, ci: bool) -> tuple[list[str], list[str]]:
    """Writes the synthetic example. Returns the names of its files, and notes for the user."""
    extras, notes = extra_files(root, ci=ci)
    files = {name: content.decode() for name, content in example_files().items()} | extras
    write_new_files(root, files)
    return list(files), notes
