"""IPv4 and IPv6 addresses, private ones included."""

import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from regress_pipeline.privacy.kinds.base import Kind, Mention
from regress_pipeline.privacy.passage import Passage, find_all, pattern

_CANDIDATE = pattern(r"""
    (?<! [a-z0-9] | [0-9]\. ) [0-9]{1,3} (?: \.[0-9]{1,3} ){3} (?! [a-z0-9] | \.[0-9] )
  | (?<! [a-z0-9_] | (?: \b[0-9a-f]{1,4} | : ) : )
    (?: [0-9a-f]{1,4} | (?=::) ) (?: ::? [0-9a-f]{1,4} ){2,7}+ (?: :: )?
    (?! [a-z0-9_] | [.:][0-9] )
""")
_JOINT = re.compile(r"\.[0-9]+\.[0-9]+\.[0-9]|::|:(?:[0-9a-fA-F]{1,4}:){6}")
"""Every address has one, and it is far quicker to look for."""
_VERSION = pattern(r"""
    (?: \b (?: v | ver | versions? | release | build | firmware | section | chapter | clause | sdk | oid
             | (?: up | down ) (?: grad | dat ) \w+ (?: \W+ \w+ ){0,3}? \W+ (?: to | from ) )
        (?: \W+ (?: is | was | number ) )* \W*
      | [=~>]= ) $
""")
_LIKE_A_VERSION = pattern(r"(?! 10\.0\. ) [12]?[0-9] \. [12]?[0-9] \. [0-9] \. [0-9]")
_CUE = pattern(
    r"\b (?: ip (?:s|v4)? | addr(?:ess)? | host | server | client | dns | gateway | ping ) \b | :// | @"
)
# Set aside for benchmarks and for documentation. IPv4's documentation ranges have room for only 762.
_RESERVED = {4: ip_network("198.18.0.0/15"), 6: ip_network("2001:db8:5afe::/96")}


class IpAddresses(Kind):
    name = "ip"

    def candidates(self, passage: Passage) -> Iterator[Mention]:
        for match in find_all(_CANDIDATE, passage.text) if _JOINT.search(passage.text) else []:
            try:
                ip = ip_address(match[0])
            except ValueError:
                continue
            # These are the same on every machine. Netmasks count as reserved.
            if not (ip.is_loopback or ip.is_unspecified or ip.is_multicast or ip.is_reserved):
                yield Mention(*match.span(), str(ip))

    def is_personal(self, mention: Mention, passage: Passage) -> bool:
        if ":" in mention.value:
            return any(len(group) > 2 and not group.isalpha() for group in mention.value.split(":"))
        before = passage.before(mention.start)
        is_version = _VERSION.search(before) or _LIKE_A_VERSION.fullmatch(mention.value)
        return not is_version or bool(_CUE.search(before[-20:]))

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        network = _RESERVED[ip_address(value).version]
        draw, host = divmod(draw, 254)
        return str(network[draw % (network.num_addresses // 256) * 256 + host + 1])

    def is_stand_in(self, value: str) -> bool:
        return any(ip_address(value) in network for network in _RESERVED.values())
