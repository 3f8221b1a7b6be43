from regress_pipeline.checks.check import OnText, SqlCheck
from regress_pipeline.checks.values import Bounds


class WordCount(SqlCheck, OnText):
    """The output, or its JSON `field`, has a number of words within `value`."""

    type_name = "word-count"

    value: Bounds

    sql = r"""
        with counted as (
            select
                subject,
                len(regexp_extract_all(text, '[^\s\v\pZ\x{feff}]+')) as words,
                (options ->> '$.value.min')::hugeint as fewest,
                (options ->> '$.value.max')::hugeint as most
            from subjects
        )
        select
            *,
            case
                when words > most then format('{} words, at most {} allowed', words, most)
                when words < fewest then format('{} words, at least {} needed', words, fewest)
            end as reason,
            reason is null as passed
        from counted
    """
    finding = """{
        kind: if(words > most, 'too-many-words', 'too-few-words'),
        expected: if(words > most, most, fewest),
        actual: words
    }"""
