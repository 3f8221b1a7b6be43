"""What a call may cost, before it is made or where it reported nothing. The cost cap is kept with these."""

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.errors import dollars
from regress_pipeline.formats import jsontext
from regress_pipeline.model.dialects import TOKEN_LIMITS
from regress_pipeline.model.spend import CHARACTERS_A_TOKEN
from regress_pipeline.replay.api import Body
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.prices import cost_of, is_priced

UNSEEN_OUTPUT_TOKENS = 1000
_TOOL_PROMPT_TOKENS = 600
_ROUNDING_USD = 1e-12


class CallCosts:
    def __init__(self, name: str, entry: ModelConfig, budget: Budget, who: str) -> None:
        """Entries that differ only in their prompts are the same `who`, and so share their dearest reply."""
        self._name, self._entry, self._budget, self._who = name, entry, budget, who
        # An app that states no bound is called under an exact cap only if it is free.
        self._bound = (entry.max_call_usd or 0) if entry.is_an_app else entry.max_call_usd

    @property
    def _dearest(self) -> float:
        return self._budget.dearest.get(self._who, 0)

    def see(self, cost: float | None) -> None:
        if cost and cost > self._dearest:
            self._budget.dearest[self._who] = cost

    def likely(self, model: str, body: Body) -> float | None:
        """Of a call that reported no tokens. It errs on the high side."""
        if self._budget.has_exact_cap:
            return self.most(model, body)
        if self._entry.max_call_usd is not None:
            return max(self._dearest, self._entry.max_call_usd)
        limit = 0 if self._dearest else most_output(body)
        usage = {"input_tokens": len(jsontext.dumps(body)) // CHARACTERS_A_TOKEN, "output_tokens": limit}
        by_length = cost_of(self._entry, model, usage)
        return max(self._dearest, by_length or 0) or by_length

    def most(self, model: str, body: Body) -> float:
        """No token is shorter than a byte, but a vendor adds a prompt of its own about tools."""
        if self._entry.is_an_app:
            return self._bound or 0
        sent = len(jsontext.dumps(body).encode()) + _TOOL_PROMPT_TOKENS * ("tools" in body)
        choices = body["n"] if isinstance(body.get("n"), int) else 1
        usage = {"input_tokens": sent, "output_tokens": choices * most_output(body)}
        tiers = {None, body["service_tier"]} if isinstance(body.get("service_tier"), str) else {None}
        by_tokens = max(cost_of(self._entry, model, usage, tier) or 0 for tier in tiers)
        return max(by_tokens, 2 * self._dearest if self._bound is None else self._bound)

    def obstacle(self, model: str) -> str | None:
        """Why the run's cap cannot be kept with this model, if it cannot."""
        entry, name = self._entry, self._name
        if self._budget.cap is None or entry.max_call_usd is not None:
            return self._excess()
        is_free = cost_of(entry, model, {}) == 0 and not self._dearest
        if self._budget.is_exact and entry.is_an_app and not is_free:
            so_far = f" (the dearest so far cost {dollars(self._dearest)})" if self._dearest else ""
            return (
                f"{name} cannot be sent a token limit, so max_cost_usd cannot be kept. Give it "
                f"`max_call_usd`, the most that one call can cost{so_far}, or remove the cap."
            )
        if not is_priced(entry, model):
            return (
                f"The price of {model} is unknown, so max_cost_usd cannot be kept. "
                f"Give {name} a `price: {{input, output}}` per million tokens, or remove the cap."
            )
        return None

    def obstacle_after(self, cost: float | None) -> str | None:
        """The same, once a call has come to that `cost`."""
        if cost is None and self._budget.cap is not None and self._entry.max_call_usd is None:
            return (
                f"Model {self._name} reported no token usage, so max_cost_usd cannot be kept. Give it "
                "`max_call_usd`, the most that one call can cost, or remove the cap."
            )
        return self._excess()

    def _excess(self) -> str | None:
        """Under an exact cap, that a reply has cost more than the user said that any could."""
        bound = self._bound
        if not self._budget.has_exact_cap or bound is None or self._dearest <= bound + _ROUNDING_USD:
            return None
        return (
            f"A call to {self._name} cost {dollars(self._dearest)}, where it was to cost at most "
            f"{dollars(bound)}, so max_cost_usd cannot be kept. Set its `max_call_usd` to the most that "
            "one call can cost. What was bought is stored."
        )


def most_output(body: Body) -> int:
    limits = (body[name] for name in TOKEN_LIMITS if isinstance(body.get(name), int))
    return next(limits, UNSEEN_OUTPUT_TOKENS)
