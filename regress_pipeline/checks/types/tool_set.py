from regress_pipeline.checks.check import SqlCheck
from regress_pipeline.model.case import Case


class ToolSet(SqlCheck):
    """The same set of tool names is called as expected; an empty list expects none."""

    type_name = "tool-set"
    reads_final_text = False

    sql = """
        with compared as (
            select
                subject,
                expected_tools,
                tool_names,
                list_sort(list_distinct([t for t in tool_names if t not in expected_tools])) as extra,
                list_sort(list_distinct([t for t in expected_tools if t not in tool_names])) as missing
            from subjects
        )
        select
            *,
            len(extra) + len(missing) = 0 as passed,
            case
                when len(expected_tools) = 0 then 'expected no tool, called ' || array_to_string(extra, ', ')
                else array_to_string(
                    ['extra tool ' || t for t in extra] || ['missing tool ' || t for t in missing], '; '
                )
            end as reason
        from compared
    """
    finding = """{
        kind: case
            when len(expected_tools) = 0 then 'tool-for-answer'
            when len(tool_names) = 0 then 'no-tool-called'
            when len(extra) = 0 then 'tool-dropped'
            when len(missing) = 0 then 'tool-added'
            else 'tool-swapped'
        end,
        expected: expected_tools,
        actual: tool_names
    }"""

    def applies(self, case: Case) -> bool:
        return case.expect.tools is not None
