"""The built-in row `completed`. It is not a type that users list, and makes no case checked."""

from regress_pipeline.checks.check import SqlCheck
from regress_pipeline.model.diff import COMPLETED


class Completed(SqlCheck):
    """The reply was not cut short, filtered or refused, and has text or a call."""

    type_name = COMPLETED
    reads_final_text = False
    reads_raw_text = True

    may_be_empty: bool

    sql = r"""
        select
            subject,
            unfinished,
            coalesce(
                unfinished,
                if(
                    len(tool_names) = 0 and not regexp_matches(text, '\S')
                    and not (options ->> 'may_be_empty')::boolean,
                    'the reply is empty',
                    null
                )
            ) as reason,
            reason is null as passed
        from subjects
    """
    finding = "{kind: if(unfinished is null, 'empty', 'unfinished'), actual: unfinished}"
