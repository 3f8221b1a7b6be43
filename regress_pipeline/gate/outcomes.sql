-- One row per route, check name, case, side and sample.
-- Checks that share a name share the row, and a sample passes it only if they all pass.
select
    route,
    "check",
    bool_or(advisory) as advisory,
    case_id,
    side,
    sample,
    bool_or(status <> 'unscored') as scored,
    case when not bool_or(status = 'errored') then not bool_or(status = 'failed') end as passed,
    list(reason) filter (status <> 'unscored' and reason is not null) as reasons
from results
where status <> 'not_applicable'
group by route, "check", case_id, side, sample
order by route, "check", case_id, side, sample
