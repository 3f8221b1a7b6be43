"""A proven repair as a new entry of `models`, with its prompts in files."""

from contextlib import suppress
from typing import Any

from regress_pipeline.comparison.tuning import TunedOn
from regress_pipeline.config.project import Project
from regress_pipeline.config.writing import all_or_none, require_absent, unique_name
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.commented import plain
from regress_pipeline.formats.yaml_writing import YamlEditor
from regress_pipeline.storage.files import path_part, read_text, write_text
from regress_pipeline.workflows.fix.result import Fix


def write_fixed(project: Project, found: Fix) -> str:
    """Gives the entry's name. One that holds this very repair already is left as it is."""
    models = project.source.data["models"]
    name = unique_name(f"{found.model}-fixed", ())
    entry, files = _entry(project, found, name)
    with suppress(RegressError):
        if models.get(name) == entry and all(
            read_text(project.root / f) == text for f, text in files.items()
        ):
            return name
    name = unique_name(name, [*models, *(path.name for path in (project.root / "prompts").glob("*"))])
    entry, files = _entry(project, found, name)
    editor = YamlEditor(project.source.path)
    editor.set(("models", name), entry, after=found.model if found.model in models else list(models)[-1])
    with all_or_none([project.root / file for file in files]):
        for file, text in files.items():
            require_absent(project.root / file)
            write_text(project.root / file, text)
        editor.save()
    return name


def _entry(project: Project, found: Fix, name: str) -> tuple[dict[str, Any], dict[str, str]]:
    entry, files = plain(project.entry_as_written(found.model)), {}
    entry["model"] = entry.get("model") or found.model
    entry["routes"] = entry.get("routes") or {}
    for fixed in found.proven:
        stem = f"prompts/{name}/{path_part(fixed.route)}"
        override, changes = entry["routes"].get(fixed.route) or {}, fixed.repair.changes(fixed.original)
        if "system" in changes:
            files[f"{stem}.txt"] = changes.pop("system")
            override = {key: v for key, v in override.items() if key != "system"} | {
                "system_file": f"{stem}.txt"
            }
        if "tools" in changes:
            changes["tools"] = [tool.model_dump(exclude_none=True) for tool in changes["tools"]]
        files[f"{stem}.tuned.json"] = TunedOn(cases=fixed.tuned_on).model_dump_json(indent=1) + "\n"
        entry["routes"][fixed.route] = override | changes | {"tuned_on": f"{stem}.tuned.json"}
    return entry, files
