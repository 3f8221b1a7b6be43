"""A limit on what one reply took. An unknown figure gives no result."""

from pydantic import NonNegativeFloat

from regress_pipeline.checks.check import SqlCheck


class _Budget(SqlCheck):
    reads_final_text = False

    threshold: NonNegativeFloat

    @property
    def held(self) -> str:
        return f"{self.type_name} is within {self.threshold:g}, and must not be"


class Latency(_Budget):
    type_name = "latency"

    sql = """
        select
            subject,
            (options ->> 'threshold')::double as most,
            latency_ms,
            latency_ms <= most as passed,
            coalesce(
                format('took {:.10g} ms, at most {:.10g} allowed', round(latency_ms, 1), most),
                'the latency of this reply is unknown (a batch gives none). Record it, or remove the check.'
            ) as reason
        from subjects
    """
    finding = "{kind: 'too-slow', expected: most, actual: latency_ms}"


class Cost(_Budget):
    type_name = "cost"

    sql = """
        select
            subject,
            (options ->> 'threshold')::double as most,
            cost_usd,
            cost_usd <= most as passed,
            coalesce(
                format('cost ${:g}, at most ${:g} allowed', cost_usd, most),
                'the cost of this reply is unknown. Give the model a `price`, or remove the check.'
            ) as reason
        from subjects
    """
    finding = "{kind: 'too-costly', expected: most, actual: cost_usd}"
