-- One row per route and metric, over cases, on each side; null where it is unknown.
-- A case on which either side failed is left out of both, so that a failed call is never a saving.
with per_case as (
    select
        route,
        case_id,
        side,
        avg(latency_ms order by sample) as latency_ms,
        avg(cost_usd order by sample) as cost_usd,
        min(bought_in) as bought_in
    from replies
    where case_id not in (select case_id from replies where error is not null)
    group by all
),

per_side as (
    select
        route,
        side,
        avg(latency_ms order by case_id) as latency_ms,
        quantile_disc(latency_ms, 0.95) as latency_p95_ms,
        avg(cost_usd order by case_id) as cost_usd
    from per_case
    group by all
),

-- An endpoint's speed varies by the hour, so latencies from different runs compare poorly.
timing as (
    select route, avg(apart::int) > 0.1 as measured_apart
    from (select route, count(distinct coalesce(bought_in, '')) > 1 as apart from per_case group by route, case_id)
    group by all
)

select
    route,
    metric,
    any_value(value) filter (side = 'baseline') as baseline,
    any_value(value) filter (side = 'candidate') as candidate,
    any_value(measured_apart) and metric <> 'cost_usd' as measured_apart
from (from per_side unpivot include nulls (value for metric in (latency_ms, latency_p95_ms, cost_usd)))
join timing using (route)
group by route, metric
order by route, metric = 'cost_usd', metric
