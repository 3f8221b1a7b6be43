-- One row per route, check name and case. Its samples are one text, which most cases have in common.
-- Checks that share a name share the row, and a sample passes it only if they all pass.
with samples as (
    select
        route,
        "check",
        bool_or(advisory) as advisory,
        case_id,
        side,
        sample,
        bool_or(status <> 'unscored') as scored,
        case when not bool_or(status = 'errored') then not bool_or(status = 'failed') end as passed,
        list([reason, findings]) filter (status <> 'unscored' and reason is not null) as reasons
    from results
    where status <> 'not_applicable'
    group by route, "check", case_id, side, sample
)

select
    route,
    "check",
    bool_or(advisory) as advisory,
    case_id,
    to_json(list(json_array(side, sample, scored, passed, reasons))) as samples
from samples
group by route, "check", case_id
order by route, "check", case_id
