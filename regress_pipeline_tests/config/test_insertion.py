import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regress_pipeline.config.project import read_source
from regress_pipeline.config.writing.insertion import with_dataset, write_config
from regress_pipeline.errors import RegressError

LAYOUTS = {
    "flow entry": "# é\ndatasets:  # all\n  v1: {file: a}  # first\n+\n# models\nbaseline: b\n",
    "block entry": "datasets:\n   v1:\n     note: |\n       a\n\n       # b\n+   # z\n   v9: {}\n",
    "comment within": "datasets:\n  v1:\n# off\n    file: a\n+baseline: b\n",
    "brace on its line": "datasets:\n  v1: {\n    file: a\n  }\n+baseline: b\n",
    "crlf": "datasets:\r\n  v1: {file: a}\r\n+baseline: b\r\n",
    "flow": "datasets: {v1: {file: é😀}+, v9: {}}  # c\n",
    "json": '{\n "datasets": {\n  "v1": {"file": "a"}+\n }\n}',
}


def added(folder, text, note="why"):
    (folder / "regress.yaml").write_bytes(text.encode())
    source = read_source(folder)
    write_config(source.path, with_dataset(source, "v1", "1.10", {"extends": "v1", "note": note}))
    assert read_source(folder).data["datasets"]["1.10"] == {"extends": "v1", "note": note}
    return source.path.read_bytes().decode()


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_nothing_else_in_the_file_changes(tmp_path, layout):
    before, after = layout.split("+")
    text = added(tmp_path, before + after)
    assert text.startswith(before) and text.endswith(after)
    assert text.count("\r") in (0, text.count("\n"))


@settings(max_examples=40)
@given(st.text(min_size=1).map(lambda text: " ".join(text.split())), st.sampled_from(["flow", "crlf"]))
def test_any_reason_reads_back(tmp_path_factory, reason, layout):
    assert "1.10" in added(tmp_path_factory.mktemp("p"), LAYOUTS[layout].replace("+", ""), reason)


def test_a_named_current_version_moves_along_and_the_file_keeps_its_mark_and_mode(tmp_path):
    (tmp_path / "regress.yaml").touch(0o600)
    text = added(tmp_path, "\ufeffdataset: v1  # pinned\ndatasets:\n  v1: {file: a}")
    assert text.startswith("\ufeffdataset: '1.10'  # pinned\n")
    assert (tmp_path / "regress.yaml").stat().st_mode & 0o777 == 0o600


def test_a_layout_that_cannot_be_extended_is_left_alone(tmp_path):
    text = "datasets:\n  <<: {v1: {file: a}}\n"
    with pytest.raises(RegressError, match=r"regress\.yaml:1: a version cannot be added"):
        added(tmp_path, text)
    assert (tmp_path / "regress.yaml").read_text() == text
