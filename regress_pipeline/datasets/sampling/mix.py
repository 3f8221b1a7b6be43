"""What production did on each route, beside how many cases do the same."""

from pydantic import BaseModel

SINGLE_TURN, MULTI_TURN = "single-turn", "multi-turn"
ENOUGH_FOR_A_BEHAVIOUR = 2


class Stratum(BaseModel):
    """A turn is in several: one for its tools, one for single or multi-turn, and one for each label."""

    route: str
    behaviour: str
    logged: int
    drawn: int
