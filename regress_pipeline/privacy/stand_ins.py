"""Choosing a record's stand-ins by keyed hash."""

import hmac
from collections.abc import Mapping

from regress_pipeline.errors import RegressError
from regress_pipeline.privacy.kinds.base import Kind

_ATTEMPTS = 200


def choose_stand_ins(key: bytes, kind: Kind, aliases: Mapping[str, str]) -> dict[str, str]:
    """A stand-in for each value, that is neither another's stand-in nor any form of an original.

    Short of such a clash it depends on the key and the value alone, so records agree with each other.
    """
    taken = set(aliases)
    chosen = {}
    for value in sorted(set(aliases.values())):
        for attempt in range(_ATTEMPTS):
            message = f"stand-in\0{kind.name}\0{attempt}\0{value}".encode(errors="surrogatepass")
            stand_in = kind.stand_in(value, int.from_bytes(hmac.digest(key, message, "sha256")))
            forms = kind.aliases([stand_in])
            if taken.isdisjoint(forms):
                taken.update(forms)
                chosen[value] = stand_in
                break
        else:
            raise RegressError(
                f"A logged turn holds more different {kind.name} values than there are stand-ins "
                f"(about {len(chosen):,}). Shorten or remove that turn."
            )
    return chosen
