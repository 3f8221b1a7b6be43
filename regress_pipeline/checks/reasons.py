"""Wording that several checks share."""

from collections.abc import Iterable, Iterator, Sequence

from regress_pipeline.errors import suggest
from regress_pipeline.formats.differences import show
from regress_pipeline.model.calls import argument_names
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply

_MOST = 5


def joined(faults: Iterable[object]) -> str | None:
    """The faults as one reason, or None if there are none."""
    texts = [str(fault) for fault in faults]
    if len(texts) > _MOST:
        texts[_MOST:] = [f"and {len(texts) - _MOST} more"]
    return "; ".join(texts) or None


def no_json(reply: Reply) -> str:
    return f"the reply holds no JSON: {show(reply.output)}" if reply.output.strip() else "the reply is empty"


def broken_arguments(call: ToolCall) -> str:
    return f"{call.name}: arguments are not a JSON object: {show(call.args)}"


def unknown_arguments(names: Iterable[str], cases: Sequence[Case]) -> Iterator[str]:
    known = {name for case in cases for call in case.expect.tools or [] for name in argument_names(call)}
    for name in names:
        if known and name not in known:
            qualified = [path for path in known if "." in path]
            yield f"no expected call has the argument {name!r}. {suggest(name, qualified)}"
