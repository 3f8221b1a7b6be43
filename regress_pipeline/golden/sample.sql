-- The turns to draw. Nothing that orders them depends on the secret key, the time or a turn's place:
-- input_hash only groups, and `content` is set only where an id alone does not tell turns apart.
with turns as (
    select route, input_hash, edge, file, position, id || '/' || coalesce(content, '') as identity
    from log_index left join shared_ids using (file, position)
),

-- Chosen by a hash of its own, so that an input's chance does not grow with its repeats.
distinct_turns as (
    select * from turns
    qualify row_number() over (
        partition by route, input_hash order by edge desc, md5_number('repeat/' || identity), file, position
    ) = 1
)

select file, position, count(*) over () as distinct_turns
from distinct_turns
qualify edge or row_number() over (
    partition by route order by edge desc, md5_number($seed || '/' || identity)
) <= $per_route
order by file, position
