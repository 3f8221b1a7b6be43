"""Choosing a record's stand-ins by keyed hash."""

import hmac
from collections.abc import Iterator, Mapping

from regress_pipeline.errors import RegressError
from regress_pipeline.privacy.kinds.base import Kind

_ATTEMPTS = 30_000
"""Enough for the user's own patterns, of whose candidates one in a thousand has the checksum."""


def choose_stand_ins(key: bytes, kind: Kind, aliases: Mapping[str, str], taken: set[str]) -> dict[str, str]:
    """A stand-in for each value, that is not `taken` and no form of an original. It adds both to `taken`.

    Short of such a clash it depends on the key and the value alone, so records agree with each other.
    """
    taken.update(aliases)
    chosen = {}
    for value in sorted(set(aliases.values())):
        for stand_in in kind.candidates(value, _draws(key, kind, value)):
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


def _draws(key: bytes, kind: Kind, value: str) -> Iterator[int]:
    for attempt in range(_ATTEMPTS):
        message = f"stand-in\0{kind.name}\0{attempt}\0{value}".encode(errors="surrogatepass")
        yield int.from_bytes(hmac.digest(key, message, "sha256"))
