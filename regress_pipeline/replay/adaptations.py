"""The changes that a vendor asked for in a model's request, kept so that its replies are found again."""

from pathlib import Path

from pydantic import BaseModel

from regress_pipeline.formats import jsontext
from regress_pipeline.model.dialects import merged, translated
from regress_pipeline.replay.api import Adaptation
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline.replay.target import Target
from regress_pipeline.storage.files import write_text
from regress_pipeline.storage.versions import read_stored

FORMAT = 1

_NOT_FROM_PARAMS = ("store", "tool_choice")
"""We or the case set these, so it takes a null to leave them out."""


class _Stored(BaseModel):
    format: int = FORMAT
    adaptation: Adaptation


class Adaptations:
    """Each is stored under the request that was refused. The request that it leads to may have another."""

    def __init__(self, root: Path, store: Path) -> None:
        self._root, self._folder = root, store / "adaptations"

    def applied(self, target: Target, route: str) -> Target:
        seen = set()
        while target.entry.adapt and (path := self._path(target, route)) not in seen:
            if (stored := read_stored(path, _Stored, FORMAT, expendable=True)) is None:
                break
            seen.add(path)
            target = self._changed(target, stored.adaptation)
        return target

    def learn(self, target: Target, route: str, adaptation: Adaptation) -> bool:
        """False if it is no news, as the vendor goes on refusing what it asked for."""
        if adaptation in target.adaptations:
            return False
        write_text(self._path(target, route), _Stored(adaptation=adaptation).model_dump_json())
        return True

    def _changed(self, target: Target, adaptation: Adaptation) -> Target:
        entry = target.entry.model_copy(update={"api": adaptation.api or target.entry.api})
        params = merged(translated(target.params, api_of(self._root, entry).identity[0]), adaptation.params)
        kept = params | {name: None for name in _NOT_FROM_PARAMS if adaptation.params.get(name, "") is None}
        fields = {name: getattr(target, name) for name in Target.model_fields}
        return Target(
            **fields | {"entry": entry, "params": kept, "adaptations": [*target.adaptations, adaptation]}
        )

    def _path(self, target: Target, route: str) -> Path:
        asked = [api_of(self._root, target.entry).identity, target.model, route, target.sent_params]
        return self._folder / f"{jsontext.digest(asked)[:32]}.json"
