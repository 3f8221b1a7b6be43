-- One row per route and habit: each side's mean, the conversations that went up and down, and a case to show.
with measured as (
    select
        route, conversation, case_id, side,
        length(text)::double as length,
        regexp_matches(text, '(?m)^#{1,6} \S')::double as headings,
        regexp_matches(text, '(?m)^[ \t]*([-*+•]|\d{1,2}[.)]) \S')::double as lists,
        regexp_matches(text, '\*\*[^*\n]+\*\*')::double as bold,
        regexp_matches(text, '[\x{1F300}-\x{1FAFF}\x{2600}-\x{27BF}\x{2B50}]')::double as emoji,
        regexp_matches(text, '```|`[^`\n]+`')::double as code,
        regexp_matches(text, '[?？؟][^\pL\pN]*$')::double as questions,
        regexp_matches(
            text,
            '(?i)\b(sorry|apolog(y|ies|i[sz]e)|lo siento|desculpe|désolé|dispiace|entschuldig)|извините|抱歉|申し訳|죄송'
        )::double as apologies,
        regexp_matches(
            left(text, 300),
            '(?i)\bI(( a|[''’])m (unable|not able) to| (can ?not|can[''’]t|won[''’]t) (help|assist|provide|do|share))\b'
            || '|\b(no puedo|não posso|je ne peux pas|non posso)\b|не могу|我(无法|不能)'
        )::double as refusals,
        calls::double as calls,
        hands_off::double as "hand-offs"
    from turns
),

paired as (
    select
        route, conversation, case_id, habit,
        avg(amount order by amount) filter (side = 'baseline') as baseline,
        avg(amount order by amount) filter (side = 'candidate') as candidate
    from (unpivot measured on columns(* exclude (route, conversation, case_id, side)) into name habit value amount)
    group by all
    having baseline is not null and candidate is not null
),

moves as (
    select route, habit, count(*) filter (net > 1e-9) as up, count(*) filter (net < -1e-9) as down
    from (select route, habit, conversation, sum(candidate - baseline) as net from paired group by all)
    group by all
)

select
    route, habit, round(avg(baseline), 6), round(avg(candidate), 6), up, down,
    -- The middle one of those that moved with the rest, as the furthest would overstate it.
    list(case_id order by candidate - baseline, case_id)
        filter (sign(candidate - baseline) = sign(up - down)) as moved
from paired
join moves using (route, habit)
where up + down > 0
group by route, habit, up, down
order by route, habit
