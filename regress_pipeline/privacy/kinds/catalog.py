"""The kinds that need no model, in the order in which they claim a text."""

from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.privacy.kinds.addresses import Addresses, Postcodes
from regress_pipeline.privacy.kinds.base import Kind
from regress_pipeline.privacy.kinds.births import Births
from regress_pipeline.privacy.kinds.cards import Cards, Cvvs
from regress_pipeline.privacy.kinds.custom import Custom
from regress_pipeline.privacy.kinds.emails import Emails
from regress_pipeline.privacy.kinds.ibans import Ibans
from regress_pipeline.privacy.kinds.ids import Codes, Ids
from regress_pipeline.privacy.kinds.ips import IpAddresses
from regress_pipeline.privacy.kinds.phones import Phones
from regress_pipeline.privacy.kinds.secrets import Credentials
from regress_pipeline.privacy.kinds.ssns import Ssns

ANYWHERE = (Credentials(), Emails(), Ibans(), Cards(), Ssns(), IpAddresses(), Phones())
"""These may stand in an id or a file's name, too."""
_IN_TEXT = (Births(), Cvvs(), Ids(), Codes(), Addresses(), Postcodes())


def kinds_by_form(config: PiiConfig, key: bytes) -> list[Kind]:
    return [*ANYWHERE, *(Custom(name, source, key) for name, source in config.patterns.items()), *_IN_TEXT]
