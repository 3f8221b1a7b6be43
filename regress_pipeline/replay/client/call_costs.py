"""What one model's calls may cost, and what they did. The budget is asked and charged with these."""

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.errors import dollars
from regress_pipeline.formats import jsontext
from regress_pipeline.model.attachments import attachments_in
from regress_pipeline.model.spend import CHARACTERS_A_TOKEN
from regress_pipeline.replay.api import ApiResponse, Body, CallFailed, token_limit
from regress_pipeline.replay.client.attachment_tokens import attachment_tokens
from regress_pipeline.replay.client.budget import Budget, Need, Tally
from regress_pipeline.replay.client.prices import BATCH_RATE, cost_of, is_priced, reckoned
from regress_pipeline.storage.attachments import AttachmentStore

UNSEEN_OUTPUT_TOKENS = 1000
_LONG_OUTPUT_TOKENS = 32_000
_TOOL_PROMPT_TOKENS = 600
_ROUNDING_USD = 1e-12


class CallCosts:
    def __init__(
        self, name: str, entry: ModelConfig, budget: Budget, who: str, attachments: AttachmentStore
    ) -> None:
        """Entries that differ only in their prompts are the same `who`, and so share their dearest reply."""
        self._name, self._entry, self._budget, self._who = name, entry, budget, who
        self._attachments, self.answered = attachments, 0
        self.in_batches = False
        """Its calls are to go in batches."""
        self.tally = Tally()
        budget.tallies.append(self.tally)

    @property
    def rate(self) -> float:
        """The share of the list price that its calls are to cost."""
        return BATCH_RATE if self.in_batches else 1

    @property
    def _dearest(self) -> float:
        return self._budget.dearest.get(self._who, 0)

    def see(self, cost: float | None) -> None:
        if cost and cost > self._dearest:
            self._budget.dearest[self._who] = cost

    def input_tokens(self, model: str, body: Body, *, at_most: bool = False) -> int:
        """No token is shorter than a byte. An attachment is allowed twice its count, as the rules change."""
        text, attached = jsontext.dumps(body), attachments_in(body)
        size = len(text.encode() if at_most else text) - sum(
            len(each.url.rpartition(",")[2]) for each in attached
        )
        tokens = sum(attachment_tokens(model, each, self._attachments) for each in attached)
        return size + 2 * tokens if at_most else size // CHARACTERS_A_TOKEN + tokens

    def need(self, model: str, body: Body) -> Need:
        """A call sets aside its bound, or else its likely cost. The guard has no need to be so close."""
        if self._budget.cap is None:
            return Need(0)
        if (bound := self.bound(model, body)) is None:
            return Need(self._likely(model, body) or 0)
        return Need(bound, bound if self._budget.is_exact else 0)

    def need_in_batch(self, model: str, body: Body) -> Need:
        """A batch cannot be stopped. So calls with no bound go in waves, which grow as replies are seen."""
        if self._budget.cap is None:
            return Need(self._dearest * BATCH_RATE)
        if (bound := self.bound(model, body)) is not None:
            return Need(bound * BATCH_RATE, bound * BATCH_RATE)
        long = min(self._most(model, body, _LONG_OUTPUT_TOKENS) * BATCH_RATE, self._budget.cap)
        most = max(long / (1 + self.answered), self._most(model, body, 0) * BATCH_RATE)
        return Need(most, (self._likely(model, body) or 0) * BATCH_RATE)

    def bound(self, model: str, body: Body) -> float | None:
        """The most that the call can cost, if anything says."""
        if self._entry.max_call_usd is not None:
            return self._entry.max_call_usd
        limit = None if self._entry.is_an_app else token_limit(body)
        return None if limit is None else self._most(model, body, limit)

    def _most(self, model: str, body: Body, limit: int) -> float:
        """A vendor adds a prompt of its own about tools."""
        sent = self.input_tokens(model, body, at_most=True) + _TOOL_PROMPT_TOKENS * ("tools" in body)
        choices = body["n"] if isinstance(body.get("n"), int) else 1
        usage = {"input_tokens": sent, "output_tokens": choices * limit}
        tiers = {None, body["service_tier"]} if isinstance(body.get("service_tier"), str) else {None}
        return max(2 * self._dearest, *(cost_of(self._entry, model, usage, tier) or 0 for tier in tiers))

    def _likely(self, model: str, body: Body) -> float | None:
        """Of a call whose tokens are not known. It errs on the high side."""
        is_bound_due = self._budget.has_exact_cap or self._entry.max_call_usd is not None
        if is_bound_due and (bound := self.bound(model, body)) is not None:
            return max(self._dearest, bound)
        limit = 0 if self._dearest else token_limit(body) or UNSEEN_OUTPUT_TOKENS
        usage = {"input_tokens": self.input_tokens(model, body), "output_tokens": limit}
        by_length = cost_of(self._entry, model, usage)
        return max(self._dearest, by_length or 0) or by_length

    def charge(self, model: str, body: Body, answer: ApiResponse, *, is_batched: bool = False) -> None:
        """Give an answer that has just arrived its cost at the list price, and count what was paid."""
        answer.bought_in, self.answered = self._budget.run, self.answered + 1
        for name in filter(None, (model, answer.model)):
            if answer.cost_usd is None:
                answer.cost_usd = cost_of(
                    self._entry, name, answer.usage, None if is_batched else answer.tier
                )
        if (cost := answer.cost_usd) and is_batched:
            answer.paid_usd = cost * BATCH_RATE
        guess = self._likely(model, body) if cost is None else None
        self._budget.charge(answer.paid_usd or cost, guess, is_answered=True)
        self.tally.spent += (reckoned(answer.usage) if cost is None else cost) * self.rate
        self.tally.is_priced &= cost is not None or not any(answer.usage.values())
        self.see(cost)
        if cost is None and self._budget.cap is not None and self._entry.max_call_usd is None:
            self._budget.halt_for_the_cap(
                f"Model {self._name} reported no token usage, so max_cost_usd cannot be kept. Give it "
                "`max_call_usd`, the most that one call can cost, or remove the cap."
            )
        elif excess := self._excess():
            self._budget.halt_for_the_cap(excess)

    def charge_failure(self, model: str, body: Body, failure: CallFailed) -> None:
        """For an attempt that gave no reply, though the model may have worked on it."""
        reported = cost_of(self._entry, model, failure.usage)
        self._budget.charge(None, reported or self._likely(model, body), is_answered=False)
        self.tally.spent += reported or self._dearest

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

    def _excess(self) -> str | None:
        """Under an exact cap, that a reply has cost more than the user said that any could."""
        # An app that states no bound is called under an exact cap only if it is free.
        bound = (self._entry.max_call_usd or 0) if self._entry.is_an_app else self._entry.max_call_usd
        if not self._budget.has_exact_cap or bound is None or self._dearest <= bound + _ROUNDING_USD:
            return None
        return (
            f"A call to {self._name} cost {dollars(self._dearest)}, where it was to cost at most "
            f"{dollars(bound)}, so max_cost_usd cannot be kept. Set its `max_call_usd` to the most that "
            "one call can cost. What was bought is stored."
        )
