from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from regress_pipeline.config.writing.noted_yaml import Noted, noted_text, plain
from regress_pipeline.formats.yamlfile import parse_yaml

_TEXT = st.text(max_size=12) | st.text("a #:-\n\r\t'\"{[&*|\x85\u2028", max_size=12)


@given(_TEXT)
@example("x\nbaseline: other")
@example(" leading space\n\n  and lines\n")
@example("trailing lines\nhere\n\n")
@example("a long line " * 30 + "\n" + "with a space at its end " * 9)
@example("k" * 200)
@example("<<")
@example("1e3")
def test_any_text_stays_text_as_a_key_a_value_and_a_comment(text):
    entry = {text: text, "list": [text, Noted(text, text), Noted({text: [text]}, text, suggested=True)]}
    sections = {"routes": {text: entry, "other route": Noted(entry, text)}, "last": Noted(text, text)}

    assert parse_yaml(Path("regress.yaml"), noted_text(sections)).data == plain(sections)
