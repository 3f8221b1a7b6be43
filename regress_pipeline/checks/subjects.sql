-- One row per reply and check that stands on its case: what every check's query reads.
-- `status` is set here for the rows that no check should see.
create table all_subjects as
with samples as (
    -- Where either model's tool loop stopped, neither's final text is scored, so that n stays paired.
    select *, min(side || ' ' || stopped) over (partition by case_id, sample) as either_stopped
    from replies
)

select
    row_number() over () as subject,
    samples.*,
    assignments.* exclude (case_id, expected_names, expected_rounds),
    -- A call of a round that the loop had no way to reach is not missed.
    [
        name for name, place in assignments.expected_names
        if name in samples.tool_names or coalesce(expected_rounds[place] < samples.unreached_round, true)
    ] as expected_tools,
    case
        when assignments.field is not null
            then json_field(assignments.assignment, samples.reply, assignments.field)
        when assignments.reads_parsed then samples.parsed_output
        else samples.output
    end as text,
    if(assignments.reads_parsed and assignments.needs_text, samples.parser_fault, null) as unparsed,
    case
        when not assignments.applies then 'not_applicable'
        when samples.error is not null then 'errored'
        when assignments.needs_text and samples.either_stopped is not null then 'unscored'
        when text is null or unparsed is not null then 'failed'
    end as status
from samples
join assignments using (case_id)
