"""The page on images and PDFs, followed as a reader would."""

import pytest

from regress_pipeline_tests.manual.pages import DOCS
from regress_pipeline_tests.manual.test_transcripts import follow
from regress_pipeline_tests.receipts import Receipts, encoded, files_in, receipt


@pytest.mark.slow
def test_receipts_go_from_logs_to_a_red_gate_through_both_sdks(tmp_path, regress, server, monkeypatch):
    Receipts(tmp_path, server, monkeypatch).misread = {2, 9, 17}

    assert follow(DOCS / "attachments.md", regress, tmp_path) == [0, 1]

    assert {call.api for call in server.calls} == {"chat", "anthropic"}
    assert all(len(files_in(call)) == 1 for call in server.calls)
    assert len(list((tmp_path / "data/attachments").glob("*.png"))) == 24
    assert regress("promote", "gpt-4.1").code == 0
    piece = encoded(receipt(2))[60:120].encode()
    holders = [path.name for path in tmp_path.rglob("*") if path.is_file() and piece in path.read_bytes()]
    assert holders == ["log.jsonl"]
