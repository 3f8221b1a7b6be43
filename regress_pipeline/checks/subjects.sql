-- One row per reply and check that stands on its case: what every check's query reads.
-- `status` is set here for the rows that no check should see.
create table all_subjects as
select
    row_number() over () as subject,
    replies.*,
    assignments.* exclude (case_id, expected_names, expected_rounds),
    -- A call of a round that the loop had no way to reach is not missed.
    [
        name for name, place in assignments.expected_names
        if name in replies.tool_names or coalesce(coalesce(expected_rounds[place], 0) < replies.unreached_round, true)
    ] as expected_tools,
    case
        when assignments.field is not null
            then json_field(assignments.assignment, replies.reply, assignments.field)
        when assignments.reads_parsed then replies.parsed_output
        else replies.output
    end as text,
    assignments.needs_text and replies.stopped is not null as no_final_text,
    if(assignments.reads_parsed and assignments.needs_text, replies.parser_fault, null) as unparsed,
    case
        when not assignments.applies then 'not_applicable'
        when replies.error is not null then 'errored'
        -- The model did as production did, and the case has no result to go on with.
        when no_final_text and replies.unreached_round is not null then 'unscored'
        -- A floor is about text. Whether calls were right in its place is for other checks to say.
        when is_floor and (replies.stopped is not null or (len(tool_names) > 0 and trim(replies.output) = ''))
            then 'unscored'
        -- A further look-up ended the loop before calls that these checks wait for.
        when replies.stop = 'look-up'
            and coalesce(list_max(expected_rounds), 0) >= replies.unreached_round
            and (
                check_type in ('tool-required', 'tool-order', 'tool-count')
                or (check_type in ('tool-set', 'tool-args') and not list_has_any(tool_names, expected_names))
            ) then 'unscored'
        when no_final_text or text is null or unparsed is not null then 'failed'
    end as status
from replies
join assignments using (case_id)
