"""A case whose input or expected output was given as an API's body, or as a list of messages."""

from dataclasses import replace

from regress_pipeline.datasets.files.documents import Draft
from regress_pipeline.errors import RegressError
from regress_pipeline.logs.formats.bodies import may_be_a_body
from regress_pipeline.logs.rejects import UnusableError


def without_bodies(draft: Draft) -> Draft:
    """The last user message is its input, and those before that are its history."""
    fields = dict(draft.fields)
    asked, answered = fields.get("input"), fields.get("expected_output")
    if not (may_be_a_body(asked) or may_be_a_body(answered)):
        return draft
    from regress_pipeline.logs.formats.traces import read_bodies  # It brings pyarrow, which is slow to load.

    try:
        read = read_bodies(asked, answered)
    except UnusableError as cause:
        raise RegressError(
            f"{draft.where}: holds messages or an API's body, but {cause}. "
            "Write the question as `input`, and the messages before it as `history`."
        ) from None
    if "output" in read:
        fields["expected_output"] = read["output"]
    if read.get("tool_calls") and isinstance(expect := fields.get("expect") or {}, dict):
        fields["expect"] = {"tools": read["tool_calls"]} | expect
    return replace(
        draft,
        fields=fields | {key: read[key] for key in ("input", "history", "system", "tools") if key in read},
    )
