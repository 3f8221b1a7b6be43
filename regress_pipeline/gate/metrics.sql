-- One row per route and metric: the mean per case on each side, or null where it is unknown.
-- A case on which either side failed is left out of both, so that a failed call is never a saving.
with per_case as (
    select route, case_id, side, avg(latency_ms order by sample) as latency_ms, avg(cost_usd order by sample) as cost_usd
    from replies
    where case_id not in (select case_id from replies where error is not null)
    group by all
),

long as (
    from per_case unpivot include nulls (value for metric in (latency_ms, cost_usd))
)

select
    route,
    metric,
    avg(value order by case_id) filter (side = 'baseline') as baseline,
    avg(value order by case_id) filter (side = 'candidate') as candidate
from long
group by all
order by route, metric desc
