"""A promptfoo provider as an entry of `models` or `judges`. No credential is copied."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from regress_pipeline.config.writing.vendors import COMPATIBLE
from regress_pipeline.promptfoo.importing.source import NotCarried, Source, listed

_APIS = {"chat": "chat", "messages": "chat", "responses": "responses"}
_APIS |= dict.fromkeys(("embedding", "embeddings"), "embeddings")
_OTHER_APIS = re.compile(
    r"(completion|assistant|image|video|voice|realtime|moderation|transcription|agents|chatkit|codex[\w-]*"
    r"|live|claude-agent-sdk|claude-code)(:|$)"
)
_ENVIRONMENT = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
_PLAIN_URL = re.compile(r"https?://[^\s@?{}\[\]]+")
_CREDENTIAL = re.compile(r"auth|key|token|secret|pass|sig|cookie|credential", re.IGNORECASE)


@dataclass(frozen=True)
class Provider:
    place: str
    id: str
    label: str | None = None
    config: dict[str, Any] = field(default_factory=dict)
    others: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Short, and without the path or query of an address, which may hold a key."""
        if self.id.startswith(("http:", "https:", "ws:", "wss:", "webhook:")):
            return self.label or self.id.partition(":")[0]
        return self.label or _parts(self.id)[2].rpartition("/")[2] or self.id


def read_providers(source: Source, given: Any, place: str) -> list[Provider]:
    found = []
    for index, named in enumerate(listed(given)):
        at = f"{place}[{index}]" if isinstance(given, list) else place
        for item in listed(source.loaded(named)):
            entry = {"id": item} if isinstance(item, str) else source.mapping(item, at)
            if "id" not in entry and len(entry) == 1:
                ((name, options),) = entry.items()
                options = source.mapping(options, at)
                entry = {"label": options.get("id")} | options | {"id": name}
            if not isinstance(entry.get("id"), str):
                raise source.error(at, "should be a provider, such as openai:gpt-4.1, or have an `id`.")
            label, config = (
                entry.pop("label", None),
                source.mapping(entry.pop("config", None), f"{at}.config"),
            )
            found.append(Provider(at, entry.pop("id"), None if label is None else str(label), config, entry))
    return found


def _parts(provider_id: str) -> tuple[str, str, str]:
    vendor, _, rest = provider_id.replace("ollama:completion:", "ollama:").partition(":")
    kind, _, model = rest.partition(":")
    return (vendor, _APIS[kind], model) if kind in _APIS else (vendor, "chat", rest)


def connection(source: Source, provider: Provider, config: dict[str, Any]) -> dict[str, Any]:
    """Where its calls go. Takes the keys that say so out of `config`."""
    vendor, api, model = _parts(provider.id)
    model = model or str(config.pop("model", ""))
    if vendor not in ("openai", "anthropic", *COMPATIBLE) or _OTHER_APIS.match(model) or not model:
        raise NotCarried("is not a chat model on OpenAI's or Anthropic's API")
    if "{{" in model:
        raise NotCarried("takes its model from a template")
    if provider.others.get("transform"):
        raise NotCarried("has a `transform`, which is code")
    url, variable = COMPATIBLE.get(vendor, (None, None))
    if own_url := _address(source, provider, vendor, config):
        url = own_url
        if vendor == "ollama" and urlsplit(url).hostname not in ("localhost", "127.0.0.1"):
            variable = "OLLAMA_API_KEY"  # With none named, that server would be sent OpenAI's key.
            source.changed.add(provider.place, f"set ${variable}, to any text if the server takes no key.")
    variable = config.pop("apiKeyEnvar", variable)
    if key := config.pop("apiKey", None):
        named = _ENVIRONMENT.fullmatch(str(key).strip())
        # Under a name of its own, or the vendor's key would go to somebody else's server.
        variable = named[1] if named else variable or _variable(provider.name if url else vendor, "API_KEY")
        if not named:
            source.changed.add(provider.place, f"`apiKey` is not copied. Put it in ${variable}.")
    headers = {}
    for name, value in source.mapping(config.pop("headers", None), f"{provider.place}.headers").items():
        headers[name] = _ENVIRONMENT.sub(r"${\1}", str(value))
        if _CREDENTIAL.search(name) and headers[name] == str(value):
            own = _variable(provider.name, name)
            headers[name] = f"${{{own}}}"
            source.changed.add(provider.place, f"the header {name} is not copied. Put it in ${own}.")
    if organization := config.pop("organization", None):
        headers["OpenAI-Organization"] = _ENVIRONMENT.sub(r"${\1}", str(organization))
    entry = {
        "provider": "anthropic" if vendor == "anthropic" else "openai",
        "model": model,
        "api": None if api == "chat" else api,
        "base_url": url,
        "api_key_env": variable,
        "headers": headers,
        # Only OpenAI is sure to know `store`.
        "params": {"store": None} if vendor in COMPATIBLE and api != "embeddings" else None,
    }
    return {key: value for key, value in entry.items() if value}


def _address(source: Source, provider: Provider, vendor: str, config: dict[str, Any]) -> str | None:
    environment = source.mapping(source.data.get("env"), "env")
    environment |= source.mapping(provider.others.get("env"), f"{provider.place}.env")
    prefix = vendor.upper()
    host, url = config.pop("apiHost", None), config.pop("apiBaseUrl", None)
    if not url:
        host = host or environment.get(f"{prefix}_API_HOST")
        url = environment.get(f"{prefix}_API_BASE_URL") or environment.get(f"{prefix}_BASE_URL")
        url = f"{str(url).rstrip('/')}/v1" if url and vendor == "ollama" else url
    if not (url := f"https://{host}/v1" if host else url):
        return None
    url = _ENVIRONMENT.sub(lambda match: str(environment.get(match[1], match[0])), str(url))
    if not _PLAIN_URL.fullmatch(url):
        raise NotCarried("has an address that comes from the environment or may hold a credential")
    return url


def _variable(*words: str) -> str:
    return re.sub(r"^(?=\d)|[^A-Z0-9]+", "_", "_".join(words).upper())
