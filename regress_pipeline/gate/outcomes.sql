-- One row per route, check name and case. Its samples are one text, which most cases have in common.
-- A sample lists its checks in their order, as several may share a name.
with samples as (
    select
        route,
        "check",
        bool_or(advisory) as advisory,
        bool_and(coalesce(compares, false)) as compares,
        bool_or(coalesce(reads, true)) as reads,
        min(coalesce(usual_rate, 0)) as usual_rate,
        case_id,
        side,
        sample,
        list((status, reason, findings)) as checks
    from results
    where status <> 'not_applicable'
    group by route, "check", case_id, side, sample
)

select
    route,
    "check",
    bool_or(advisory) as advisory,
    bool_and(compares) as compares,
    bool_or(reads) as reads,
    min(usual_rate) as usual_rate,
    case_id,
    to_json(list(json_array(side, sample, [json_array(c[1], c[2], c[3]) for c in checks]))) as samples
from samples
group by route, "check", case_id
order by route, "check", case_id
