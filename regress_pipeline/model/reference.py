"""A case's reference: the answer that replies are compared with, and how far that can be trusted."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.config.schema import Config
from regress_pipeline.errors import plural, some
from regress_pipeline.model.case import Case
from regress_pipeline.model.rulings import RulingKind, rejects_production


class Reference(Struct, frozen=True):
    """At first it is what production did, and is trusted."""

    fault: Literal["ruled wrong", "thumbs-down", "invented tool"] | None
    """Why it is wrong, if it is."""
    is_replaced: bool
    """`regress accept` put a candidate's reply in its place, which the baseline may well not give."""

    @property
    def is_trusted(self) -> bool:
        return self.fault is None

    @property
    def is_disliked(self) -> bool:
        """Not even its wording is a guide, as that of an answer with a wrong call still is."""
        return self.fault == "thumbs-down"


def reference_of(case: Case, route: RouteConfig | None = None, ruling: RulingKind | None = None) -> Reference:
    """`ruling` is the last word on a change from it. Checks run before there is one."""
    logged = case.model_extra or {}
    is_replaced = isinstance(logged.get("accepted"), dict)
    if rejects_production(ruling):
        return Reference("ruled wrong", is_replaced)
    if logged.get("feedback") == "down" and not is_replaced:
        return Reference("thumbs-down", is_replaced)
    if case.invented_tools(route.tools if route else None):
        return Reference("invented tool", is_replaced)
    return Reference(None, is_replaced)


def notes_on_invented(cases: Sequence[Case], config: Config) -> Iterator[str]:
    if disliked := [case.id for case in cases if reference_of(case).is_disliked]:
        yield (
            f"In {plural(len(disliked), 'case')} ({some(disliked)}), the user gave production's answer a "
            "thumbs-down, so no reply has to equal it."
        )
    invented = {c.id: names for c in cases if (names := c.invented_tools(config.route(c.route).tools))}
    if invented:
        tools = sorted({name for names in invented.values() for name in names})
        yield (
            f"In {plural(len(invented), 'case')} ({some(list(invented))}), production called a tool that its "
            f"request did not offer: {some(tools)}. That answer is taken as wrong, so replies are not "
            "compared with it. If the tool is real, define it under the route's `tools`."
        )
