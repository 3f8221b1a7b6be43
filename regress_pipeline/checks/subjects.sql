-- One row per reply and check that stands on its case: what every check's query reads.
-- `status` is set here for the rows that no check should see.
create table all_subjects as
select
    row_number() over () as subject,
    replies.*,
    assignments.* exclude (case_id),
    case
        when not assignments.applies then 'not_applicable'
        when replies.error is not null then 'errored'
    end as status,
    case
        when assignments.field is null then replies.output
        else json_field(replies.reply, assignments.field)
    end as text
from replies
join assignments using (case_id)
