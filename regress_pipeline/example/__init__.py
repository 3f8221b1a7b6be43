"""A synthetic project to run and to copy: the assistant of an invented bike-share scheme."""

from regress_pipeline.example.generator import write_example

__all__ = ["write_example"]
