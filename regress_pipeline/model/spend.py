"""What a run has spent."""

from pydantic import BaseModel

from regress_pipeline.errors import dollars

FORMAT = 1
CHARACTERS_A_TOKEN = 4


class Spend(BaseModel):
    format: int = FORMAT
    calls: int = 0
    spent: float = 0
    estimated: float = 0
    unpriced: int = 0

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced else self.spent

    def cost_in_words(self) -> str:
        cost = dollars(self.spent)
        if self.estimated:
            cost = f"about {cost} ({dollars(self.estimated)} estimated)"
        if self.unpriced:
            cost = f"{cost} and {self.unpriced:,} unpriced" if self.spent else "cost unknown"
        return cost

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            calls=self.calls + other.calls,
            spent=self.spent + other.spent,
            estimated=self.estimated + other.estimated,
            unpriced=self.unpriced + other.unpriced,
        )
