-- One row per reply and check. A check that gave no result is errored, also under `not-`.
select
    subjects.assignment,
    subjects.reply,
    coalesce(
        subjects.status,
        case outcomes.passed <> subjects.negated when true then 'passed' when false then 'failed' else 'errored' end
    ) as status,
    case
        when subjects.status = 'errored' then subjects.error
        when subjects.no_final_text and subjects.applies then 'no final text to check: ' || subjects.stopped
        when subjects.status = 'failed' then coalesce(subjects.unparsed, subjects.field || ': absent')
        when outcomes.passed and subjects.negated then subjects.held
        when outcomes.passed is null or not (outcomes.passed or subjects.negated)
            then coalesce(subjects.field || ': ', '') || outcomes.reason
    end as reason,
    -- Null unless the check failed. It is empty where SQL has nothing to say of the failure.
    case
        when subjects.status = 'failed' and subjects.no_final_text
            then json_object('kind', 'no-final-text', 'actual', subjects.stopped, 'path', [])::varchar
        when subjects.status = 'failed'
            then if(subjects.unparsed is null, '{"kind": "missing"}', '{"kind": "unparsed", "path": []}')
        when outcomes.passed = subjects.negated
            then if(subjects.negated, '{"kind": "negated"}', coalesce(outcomes.finding, '{}'))
    end as finding
from all_subjects as subjects
left join outcomes using (subject)
order by subjects.assignment, subjects.reply
