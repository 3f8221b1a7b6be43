"""Oversized and deeply nested input is refused under a cap on memory and CPU time."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regress_pipeline_tests.hardening.processes import cap, forked, on_linux
from regress_pipeline_tests.logs.projects import project_with
from regress_pipeline_tests.loopback import Raw, Say
from regress_pipeline_tests.projects import live_project, recorded_project, write_config, write_lines

pytestmark = [pytest.mark.slow, on_linux]

CAP = (cap, 700, 20)
DEEP = "[" * 200_000 + "]" * 200_000
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
LONG_ALIAS = f"- input: &a {'x' * 1_000_000}\n" + "- input: *a\n" * 10_000
ALIAS_CHAIN = "- vars: {a: &a0 [x]}\n" + "".join(f"- vars: {{a: &a{n + 1} [*a{n}]}}\n" for n in range(1200))


def endless(start):
    """Four gigabytes with no line end, which take no room on disk."""

    def write(path):
        with path.open("wb") as stream:
            stream.write(start.encode())
            stream.truncate(4_000_000_000)

    return write


def refusal(root, *command):
    outcome = forked(root, *command, fault=CAP)
    assert outcome.code == 2 and len(outcome.text) < 5000, outcome
    return " ".join(outcome.text.split())


FILES = {
    "huge settings": ("regress.yaml", endless("a: "), "is larger than"),
    "deep settings": ("regress.yaml", f"routes: {DEEP}", "100 levels deep"),
    "doubling aliases": ("regress.yaml", LAUGHS, "aliases expanded"),
    "an alias in itself": ("regress.yaml", "routes: &a [*a]", "aliases expanded"),
    "aliases of a long text": ("cases.yaml", LONG_ALIAS, "aliases expanded"),
    "nesting by aliases": ("cases.yaml", ALIAS_CHAIN, "100 levels deep"),
    "huge lines": ("cases.jsonl", endless('{"input": "'), "longer than 16,000,000"),
    "deep lines": ("cases.jsonl", f'{{"input": {DEEP}}}', "100 levels deep"),
    "huge JSON": ("cases.json", endless("["), "is larger than"),
    "deep JSON": ("cases.json", DEEP, "100 levels deep"),
    "huge CSV": ("cases.csv", endless("input\n"), "is larger than"),
    "an open quote": ("cases.csv", 'id,input\n1,"' + ("x" * 999 + "\n") * 20_000, "longer than 16,000,000"),
    "a deep cell": ("cases.csv", f"input,checks\nq,{DEEP}\n", "100 levels deep"),
    "huge replies": ("new.jsonl", endless('{"output": "'), "is larger than"),
    "deep replies": ("new.jsonl", f'{{"id": "c0", "output": {DEEP}}}', "100 levels deep"),
    "a huge record": ("data/baselines/v1.jsonl", endless('{"format": 1'), "longer than 16,000,000"),
    "a deep record": ("data/baselines/v1.jsonl", f'{{"format": {DEEP}}}', "100 levels deep"),
    "a deep manifest": ("data/datasets/golden-v1.manifest.json", DEEP, "100 levels deep"),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file(tmp_path, kind):
    name, content, cause = FILES[kind]
    recorded_project(tmp_path, ["yes"], ["yes"])
    if name.startswith("cases"):
        write_config(tmp_path, datasets={"v1": {"file": name}})
    (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    content(path) if callable(content) else path.write_text(content)

    message = refusal(tmp_path, "compare")

    assert path.name in message and cause in message


def gzipped(start, gigabytes):
    return gzip.compress(start) + gzip.compress(b"x" * 10_000_000) * (100 * gigabytes)


def repeated(text, times):
    return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), times), [text])


def parquet(column):
    def write(path):
        table = pa.table({"input": (made := column()), "output": repeated("A", len(made))})
        pq.write_table(table, path, compression="zstd", store_schema=False, write_statistics=False)

    return write


LOGS = {
    "deep": ("log.jsonl", lambda path: path.write_text(f'{{"input": {DEEP}}}\n'), "100 levels deep"),
    "long": ("log.jsonl", lambda path: path.write_text("x" * 40_000_000), "longer than 16,000,000"),
    "gzip": ("log.jsonl.gz", lambda path: path.write_bytes(gzipped(b'{"', 10)), "500 times its size"),
    "gzip CSV": ("log.csv.gz", lambda path: path.write_bytes(gzipped(b"a,b\n", 10)), "500 times its size"),
    "a cell": ("log.parquet", parquet(lambda: pa.array(["x" * 100_000_000])), "unpack"),
    "a repeated cell": ("log.parquet", parquet(lambda: repeated("x" * 15_000_000, 5000)), "unpack"),
    "a list of repeats": (
        "log.parquet",
        parquet(lambda: pa.ListArray.from_arrays([0, 100_000], repeated("x" * 1_000_000, 100_000))),
        "unpack",
    ),
    "rows": ("log.parquet", parquet(lambda: repeated("x", 10_000_000)), "more values than the file has"),
}


@pytest.mark.parametrize("kind", LOGS)
def test_a_log(tmp_path, kind):
    name, write, cause = LOGS[kind]
    project_with(tmp_path, logs={"paths": [name]})
    write(tmp_path / name)

    message = refusal(tmp_path, "golden")

    assert name in message and cause in message


def test_a_models_reply(tmp_path, server):
    bomb, zipped = gzipped(b'{"choices": "', 10), {"Content-Encoding": "gzip"}
    answers = {f"q{n}": Raw(status, bomb, headers=zipped) for n, status in enumerate((200, 500))}
    answers["q2"] = Raw(200, f'{{"choices": {DEEP}}}')
    server.answer = lambda call: answers[call.message] if call.model == "new" else "yes"
    live_project(tmp_path, server, 3, new={"max_retries": 0})

    message = refusal(tmp_path, "compare")

    assert "longer than 16,000,000 bytes" in message and "not the API's JSON" in message


def test_deep_json_inside_a_reply_fails_its_checks(tmp_path, server):
    answers = {"q0": Say(DEEP), "q1": Say(calls=[("find", DEEP)])}
    server.answer = lambda call: answers[call.message] if call.model == "new" else "[]"
    checks = [{"type": "is-json"}, {"type": "contains-json"}, {"type": "json-schema", "value": {}}]
    live_project(tmp_path, server, 2, routes={"default": {"checks": checks}}, gate={"samples": 1})

    outcome = forked(tmp_path, "compare", "--json", fault=CAP)

    assert outcome.code == 1 and {"is-json", "json-schema"} <= set(outcome.diff["regressed_cases"]["c0"])


def test_a_record_that_could_not_be_read_back_is_not_written(tmp_path):
    recorded_project(tmp_path, ["yes"], ["yes"])
    call = {"name": "find", "args": {"a": json.loads("[" * 96 + "]" * 96)}}
    write_lines(tmp_path / "old.jsonl", [{"id": "c0", "output": "yes", "tool_calls": [call]}])

    assert "too deeply nested for a baseline of record: case c0" in refusal(tmp_path, "promote", "old")
    assert not (tmp_path / "data/baselines/v1.jsonl").exists()
