"""Anthropic, and every server that speaks its API."""

from regress_pipeline.replay.providers.endpoint import Vendor
from regress_pipeline.replay.providers.messages import MessagesApi
from regress_pipeline.replay.providers.provider_type import HTTP_KEYS, HTTP_RESERVED, ProviderType

_VENDOR = Vendor("https://api.anthropic.com", sdk="anthropic")

PROVIDER = ProviderType(
    chat=lambda root, entry: MessagesApi(entry, _VENDOR),
    keys=HTTP_KEYS,
    reserved_params=HTTP_RESERVED,
    required_params={"max_tokens": 8192},
)
