import json
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from regress_pipeline.errors import RegressError
from regress_pipeline.formats.commented import Commented, plain
from regress_pipeline.formats.yaml_writing import YamlEditor, yaml_text
from regress_pipeline.formats.yamlfile import parse_yaml, read_yaml

_TEXT = (
    st.text(max_size=12)
    | st.text("a #:-?,\n\r\t'\"{[&*|\x85\u2028", max_size=12)
    | st.lists(st.sampled_from(["word" * 6, "#", "a:", "-", "'", "\\", "\n", ""]), max_size=30).map(" ".join)
)
_V2 = "'1.10': {extends: v1}"

# «» marks what adding a dataset version inserts.
LAYOUTS = {
    "flow entry": f"# é\ndatasets:  # all\n  v1: {{ file: a }}   # one\n«  {_V2}\n»\n# models\nb: ~\n",
    "block entry": f"datasets:\n   v1:\n    note: |\n     a\n\n     # b\n«   {_V2}\n»   # z\n   v9: {{}}\n",
    "comment within": f"datasets:\n  v1:\n# off\n    file: a\n    # seed: 1\n«  {_V2}\n»b: True\n",
    "brace on its line": f"---\ndatasets:\n  v1: {{\n    file: a\n  }}\n«  {_V2}\n»b: 'no'\n",
    "tabs": f"datasets:\n  v1:\t{{file: a}}\t# c\n«  {_V2}\n»",
    "crlf": f"datasets:\r\n  v1: {{file: a}}\r\n«  {_V2}\r\n»b: 012\r\n",
    "flow": f"datasets: {{v1: {{file: é😀}}«, {_V2}», v9: {{}}}}  # c\n",
    "json": '{\n "datasets": {\n  "v1": {"file": "a"}«,\n  "1.10": {"extends": "v1"}»\n }\n}',
    "alias": f"a: &one {{file: a}}\ndatasets:\n    v1: *one\n«    {_V2}\n»b:\n- x\nc:\n   - y\n",
    "long lines": f"a: {'word ' * 60}end\nb: one\n  two\ndatasets:\n  v1:\n«  {_V2}\n»\nc: 1\n",
    "no last line end": f"\ufeffdatasets:\n  v1: {{file: a}}«\n  {_V2}\n»",
}


def read(text):
    return parse_yaml(Path("regress.yaml"), text).data


def editor_of(folder, text):
    (folder / "regress.yaml").write_bytes(text.encode())
    return YamlEditor(folder / "regress.yaml")


def before_and_after(marked):
    before, added, after = marked.replace("»", "«").split("«")
    return before + after, before + added + after


@settings(max_examples=40)
@given(_TEXT)
@example("x\nbaseline: other")
@example(" leading space\n\n  and lines\n")
@example("trailing lines\nhere\n\n")
@example("a long line " * 30 + "\n" + "with a space at its end " * 9)
@example("k" * 200)
@example("<<")
def test_any_text_stays_text_as_a_key_a_value_and_a_comment(text):
    entry = {text: text, "list": [text, Commented(text, text), Commented({text: [text]}, text, True)]}
    sections = {"routes": {text: entry, "other": Commented(entry, text)}, "last": Commented(text, text)}

    assert read(yaml_text(sections)) == plain(sections)


def test_scalars_keep_their_type_in_our_reader_and_in_yaml_1_1():
    texts = ["no", "On", "1e3", "012", "0x1F", "09:30", "1_000", "1.10", "2024-01-01", "null", "~", "", "="]
    values = [*texts, 1e-7, 1e22, 1.7976931348623157e308, 2.0, 10**30, None, True]
    text = yaml_text({"values": values})

    assert repr(read(text)["values"]) == repr(yaml.safe_load(text)["values"]) == repr(values)


def test_a_new_file_has_its_comments_beside_or_above_and_its_prose_wrapped():
    checks = [Commented({"type": "a"}, "short"), Commented({"type": "b"}, "Try this.", suggested=True)]
    text = yaml_text({"checks": checks, "system": "One.\nTwo.", "note": "word " * 40 + "end"})

    assert text.startswith(
        "checks:\n  - {type: a}  # short\n  # Try this.\n  # - {type: b}\n\nsystem: |-\n  One.\n  Two.\n\n"
    )
    assert max(map(len, text.splitlines())) <= 110


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_adding_a_key_changes_nothing_else(tmp_path, layout):
    before, after = before_and_after(layout)
    editor = editor_of(tmp_path, before)
    editor.set(("datasets", "1.10"), {"extends": "v1"}, after="v1")
    editor.save()

    assert editor.path.read_bytes().decode() == after


@pytest.mark.parametrize(
    "layout",
    [
        "routes:\n  a:\n    checks:\n    - type: x  # c\n      v:\n      - 1\n«    - {type: z}\n»  b: {}\n",
        "routes:\n  a:\n    checks: &all\n        - {type: x}\n«        - {type: z}\n»",
        "routes:\n  a:\n    checks:  # none yet\n«      - {type: z}\n»\ngate: {}\n",
        "routes:\n  a:\n    checks: [«{type: z}»]  # c\n",
        "routes: {a: {checks: [{type: x}«, {type: z}»]}}\n",
        "routes:\n    b: {}\n«    a: {checks: [{type: z}]}\n»",
        "gate: {}\n«routes:\n  a: {checks: [{type: z}]}\n»",
    ],
)
def test_a_check_is_appended_however_much_of_its_route_exists(tmp_path, layout):
    before, after = before_and_after(layout)
    editor = editor_of(tmp_path, before)
    editor.append(("routes", "a", "checks"), {"type": "z"})

    assert editor.text == after


@pytest.mark.parametrize("layout", LAYOUTS)
def test_edits_made_together_give_what_they_would_one_by_one(tmp_path, layout):
    alone, together = (editor_of(tmp_path, before_and_after(LAYOUTS[layout])[0]) for _ in range(2))
    for method, key, value in [
        (YamlEditor.set, ("datasets", "v2"), {"file": "b"}),
        (YamlEditor.append, ("datasets", "v3", "tags"), "x"),
        (YamlEditor.append, ("datasets", "v3", "tags"), "y"),
        (YamlEditor.set, ("more", "a"), 1),
    ]:
        method(together, key, value)
        method(alone, key, value)
        alone.save()

    assert read(together.text) == read(alone.text) and together.text.count("#") == alone.text.count("#")


def test_a_commented_entry_takes_the_indentation_of_the_file(tmp_path):
    editor = editor_of(tmp_path, "models:\n    a: {}\n")
    editor.set(("models", "b"), Commented({"params": Commented({"seed": 1}, "as logged")}, "Repaired."))

    assert (
        editor.text == "models:\n    a: {}\n    # Repaired.\n    b:\n        params: {seed: 1}  # as logged\n"
    )


@settings(max_examples=30)
@given(_TEXT, st.sampled_from(sorted(LAYOUTS)))
@example("a\n ", "crlf")
def test_any_text_reads_back_after_an_edit(tmp_path_factory, text, layout):
    editor = editor_of(tmp_path_factory.mktemp("p"), before_and_after(LAYOUTS[layout])[0])
    editor.set(("datasets", "v2"), {"note": text})
    editor.set(("datasets", "v3"), text)
    editor.append(("last",), text)
    editor.save()

    assert read_yaml(editor.path).data["datasets"]["v2"] == {"note": text}
    assert layout != "json" or json.loads(editor.text)["datasets"]["v2"] == {"note": text}


@pytest.mark.parametrize(
    ("old", "new"), [(" v1", " '1.10'"), (' "v1"', ' "1.10"'), (" 'v1'", " '1.10'"), ("", " '1.10'")]
)
def test_a_replaced_value_keeps_its_comment_and_quotes_and_the_file_its_mode(tmp_path, old, new):
    (tmp_path / "regress.yaml").touch(0o600)
    editor = editor_of(tmp_path, f"dataset:{old}  # pinned\nb: 1\n")
    editor.set(("dataset",), "1.10")
    editor.save()

    assert editor.path.read_text() == f"dataset:{new}  # pinned\nb: 1\n"
    assert editor.path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("text", ["datasets: &d {v1: {}}\nother: *d\n", "datasets: [v1]\n"])
def test_an_edit_that_would_change_another_value_is_refused(tmp_path, text):
    editor = editor_of(tmp_path, text)
    editor.set(("datasets", "v2"), {})
    with pytest.raises(RegressError, match=r"regress\.yaml:1: `datasets\.v2` cannot be set"):
        editor.save()

    assert editor.text == editor.path.read_text() == text
