-- One row per route, check name and case. Its results are one text, which most cases have in common.
-- They keep their order, which tells apart the checks that share a name.
select
    route,
    "check",
    bool_or(advisory),
    bool_and(coalesce(compares, false)),
    bool_or(coalesce(reads, true)),
    min(coalesce(usual_rate, 0)),
    case_id,
    '[' || string_agg(json_array(side, sample, status, reason, findings)) || ']'
from results
where status <> 'not_applicable'
group by route, "check", case_id
order by route, "check", case_id
