-- One row per case, side, sample and check. A check that gave no verdict is errored, also under `not-`.
select
    subjects.case_id,
    subjects.route,
    subjects.side,
    subjects.model,
    subjects.sample,
    subjects.check_name as "check",
    subjects.check_type as type,
    subjects.advisory,
    coalesce(
        subjects.status,
        case verdicts.passed <> subjects.negated when true then 'passed' when false then 'failed' else 'errored' end
    ) as status,
    case
        when subjects.status = 'errored' then subjects.error
        when subjects.status = 'unscored' then 'the tool loop stopped: ' || subjects.either_stopped
        when subjects.status = 'failed' then coalesce(subjects.unparsed, subjects.field || ': absent')
        when verdicts.passed and subjects.negated then subjects.held
        when verdicts.passed is null or not (verdicts.passed or subjects.negated)
            then coalesce(subjects.field || ': ', '') || verdicts.reason
    end as reason,
    -- Null unless the check failed. It is empty where SQL has nothing to say of the failure.
    case
        when subjects.status = 'failed'
            then if(subjects.unparsed is null, '{"kind": "missing"}', '{"kind": "unparsed", "path": []}')
        when verdicts.passed = subjects.negated
            then if(subjects.negated, '{"kind": "negated"}', coalesce(verdicts.finding, '{}'))
    end as finding,
    subjects.assignment,
    subjects.reply
from all_subjects as subjects
left join verdicts using (subject)
order by subjects.case_id, subjects.side, subjects.sample, subjects.assignment
