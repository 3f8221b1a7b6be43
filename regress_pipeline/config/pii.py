"""The `pii` section: what is scrubbed from logs."""

from regress_pipeline.config.section import Section


class PiiConfig(Section):
    names: bool = True
