"""`regress init` with no logs."""

from pathlib import Path

from regress_pipeline.config.project import CONFIG_NAME
from regress_pipeline.config.writing.new_files import all_or_none, require_absent
from regress_pipeline.example.generator import example_files
from regress_pipeline.storage.files import write_text
from regress_pipeline.workflows.init.extras import extras_for


def start_example(root: Path, *, ci: bool) -> tuple[list[str], list[str]]:
    """The files that were written, and notes."""
    extras = extras_for(root, ci=ci)
    files = {name: content.decode() for name, content in example_files().items()} | extras.files
    for name in files:
        require_absent(root / name)
    with all_or_none([root / name for name in files]):
        for name in sorted(files, key=lambda name: name == CONFIG_NAME):
            write_text(root / name, files[name])
    return list(files), extras.notes
