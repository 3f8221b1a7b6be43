import json
import random
from codecs import BOM_UTF8
from datetime import datetime

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regress_pipeline.config.logs import LogColumns
from regress_pipeline.datasets.sampling.drawing import log_names
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.logs import index as index_rows
from regress_pipeline.logs import times
from regress_pipeline.logs.containers import jsonstream
from regress_pipeline.logs.formats.table import NativeReader
from regress_pipeline.logs.index import write_index
from regress_pipeline.logs.reader import reader_for, turns_at
from regress_pipeline.logs.rejects import Rejects
from regress_pipeline.logs.sources import find_logs
from regress_pipeline.logs.turn import Turn, TurnOutline, outline_of
from regress_pipeline.storage.tables import read_table
from regress_pipeline_tests.logs.formats import exports
from regress_pipeline_tests.logs.projects import lines, project_with, turn

GOOD = [turn(n) for n in range(9)]


def index_logs(project):
    logs, key = find_logs(project), project.root.name.encode()
    return write_index(
        project.root / "index.parquet", logs, project.config.logs, log_names(project, key), "inputs"
    )


def rows(project):
    index_logs(project)
    return read_table(project.root / "index.parquet").to_pylist()


def logs(**settings):
    return {"paths": ["log.jsonl"], "format": "regress"} | settings


def test_a_row_has_behaviour_and_location_but_no_text(tmp_path):
    second = turn(
        1,
        ts="2026-03-01T12:00:00+02:00",
        input="secret",
        output='{"secret": "secret"}',
        history=[{"role": "user", "content": "secret"}],
        tool_calls=[{"name": "b", "args": {"secret": 1}, "result": "secret"}, {"name": "a"}],
        tags=["secret", "edge"],
    )
    _, row = rows(project_with(tmp_path, [turn(0), second]))
    assert "secret" not in str(row)
    assert {name: value for name, value in row.items() if not name.endswith("_hash")} == {
        "id": "t1",
        "time": datetime(2026, 3, 1, 10),
        "new_id": False,
        "route": "chat",
        "tools": "a, b",
        "json": True,
        "multi_turn": True,
        "edge": True,
        "disliked": False,
        "file": "log.jsonl",
        "line": 2,
        "position": len(lines([turn(0)])),
    }


def test_hashes_depend_on_the_key(tmp_path):
    (one,), (other,) = (rows(project_with(tmp_path / name, [turn(0, output='{"a": 1}')])) for name in "ab")
    for name in ("input_hash", "output_hash", "field_hash", "value_hash"):
        assert one[name] != other[name]


def test_times_are_read_in_any_unit_and_never_kept_as_text(tmp_path):
    written = [1772359200, 1772359200_000, 1772359200 * 10**9, "1772359200", "2026-03-01 10:00:00", "soon"]
    found = rows(project_with(tmp_path, [turn(n, ts=ts) for n, ts in enumerate(written)]))
    assert [row["time"] for row in found] == [datetime(2026, 3, 1, 10)] * 5 + [None]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"input": "secret', "not JSON"),
        (b'["secret"]', "not a JSON object"),
        (b'{"request_id": "x", "input": "a", "output": "b", "note": "secret\xff"}', "not UTF-8 text"),
        (b'{"request_id": "x", "input": "a", "output": "b", "n": ' + b"1" * 5000 + b"}", "not JSON"),
        (b"[" * 5000, "nested more than 100 levels deep"),
        (b"secret" * 5000, "longer than 10,000 bytes"),
        ({"request_id": "x", "output": "secret"}, "`input` is missing"),
        (turn(99, input=None), "`input` is missing"),
        (turn(99, history=[{"secret": "secret"}]), "`history` is malformed"),
        (turn(99, tool_calls=[{"args": "secret"}]), "`tool_calls` is malformed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_counted_and_located_but_stops_nothing(tmp_path, monkeypatch, line, cause):
    monkeypatch.setattr(jsonstream, "MAX_ROW_BYTES", 10_000)
    result = index_logs(project_with(tmp_path, [*GOOD[:4], line, *GOOD[4:]]))
    assert result.routes == {"chat": 9}
    assert result.notes == [f"1 log line rejected: {cause} (log.jsonl:5)."]
    last = read_table(tmp_path / "index.parquet").to_pylist()[-1]
    assert (last["line"], last["position"]) == (10, len(lines([*GOOD[:4], line, *GOOD[4:-1]])))


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ([*GOOD, b"[]", b"secret", b"secret"], r"3 of 12 .* Main cause: .* not JSON \(log.jsonl:11, "),
        ([{"prompt": "secret"}], "no usable turn.*`request_id` is missing"),
        ([lines(GOOD).decode().encode("utf-16")], "no usable turn.*not UTF-8"),
        ([lines(GOOD).replace(b"\n", b"\r")], "no usable turn.*a carriage return between them"),
        ([b""], "no usable turn.*empty"),
    ],
    ids=["over a tenth", "another format", "UTF-16", "CR", "empty"],
)
def test_too_few_usable_lines_is_an_error_that_names_the_main_cause(tmp_path, log, message):
    with pytest.raises(RegressError, match=message) as error:
        index_logs(project_with(tmp_path, log, logs=logs()))
    assert "secret" not in str(error.value)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log.jsonl", "regress.yaml"]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_two_turns_on_a_line_and_one_on_two_lines_do_not_pass_for_three(tmp_path, ending):
    one, two, split = (json.dumps(turn(n, meta={"a": {}}, more={})).encode() for n in (10, 11, 12))
    log = lines([*GOOD, one + two, *split.replace(b'}}, "more": {', b'}}\n, "more": {').split(b"\n")])
    (tmp_path / "log.jsonl").write_bytes(log.replace(b"\n", ending))
    result = index_logs(project_with(tmp_path, logs=logs(max_rejected=1)))
    assert (result.routes, [reject.count for reject in result.rejects]) == ({"chat": 9}, [3])


def test_a_history_is_the_same_however_it_is_spelled(tmp_path):
    histories = [
        [{"role": "user", "content": "é"}],
        [{"content": "é", "role": "user", "name": None}],
        [{"role": "user", "content": "É"}],
        [{"role": "user", "content": "é", "name": "a"}],
        [{"name": "a", "role": "user", "content": "é"}],
        [],
    ]
    log = [turn(n, input="same", history=history) for n, history in enumerate(histories)]
    found = [row["input_hash"] for row in rows(project_with(tmp_path, log))]
    assert [found.index(each) for each in found] == [0, 0, 2, 3, 3, 5]


def test_an_input_that_spells_a_history_is_not_that_history(tmp_path):
    history = [{"content": "a", "role": "user"}]
    spelled = json.dumps(history, separators=(",", ":"))
    log = [turn(0, input="b", history=history), turn(1, input=f"{spelled}\nb")]
    first, second = rows(project_with(tmp_path, log))
    assert first["input_hash"] != second["input_hash"]


def test_labels_that_differ_get_different_hashes(tmp_path):
    values = ["1", 1, 1.0, True, "true", None, "null", "", [], [1], "ok", b"ok".decode("utf-16")]
    log = [turn(n, output=json.dumps({"a": label})) for n, label in enumerate(values)]
    log += [turn(n, output=label) for n, label in enumerate(values[-2:])]
    *objects, narrow, wide = rows(project_with(tmp_path, log))
    assert len({row["value_hash"][0] for row in objects}) == len(values)
    assert narrow["output_hash"] != wide["output_hash"]


def test_a_file_saved_on_windows_is_read_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(index_rows, "_TURNS_HELD", 1)
    monkeypatch.setattr(index_rows, "_BATCH_ROWS", 2)
    (tmp_path / "log.jsonl").write_bytes(BOM_UTF8 + lines(GOOD).replace(b"\n", b"\r\n \r\n").rstrip())
    result = index_logs(project_with(tmp_path))
    assert (result.routes, result.rejects) == ({"chat": 9}, [])
    assert read_table(tmp_path / "index.parquet")["line"].to_pylist() == list(range(1, 18, 2))


def test_loosely_typed_lines_are_turns(tmp_path):
    log = [
        turn(0, request_id=7, route=None, output=None, history=None, tags=None),
        turn(1, input={"a": 1}, output=[1], tags="edge", latency_ms=float("nan")),
        turn(2, input="cut \ud83d"),
    ]
    found = [(row["id"], row["route"], row["edge"]) for row in rows(project_with(tmp_path, log))]
    assert found == [("7", "default", False), ("t1", "chat", True), ("t2", "chat", False)]


def test_a_file_is_read_once_and_a_pattern_that_finds_none_is_noted(tmp_path):
    paths = ["log.jsonl", str(tmp_path / "*.jsonl"), "old/*.jsonl"]
    result = index_logs(project_with(tmp_path, GOOD, logs={"paths": paths}))
    assert (result.routes, result.notes) == ({"chat": 9}, ["No log file matched old/*.jsonl."])


def test_missing_logs_are_an_error(tmp_path):
    with pytest.raises(RegressError, match=r"logs.paths: no file matches log\*.jsonl"):
        index_logs(project_with(tmp_path))
    with pytest.raises(RegressError, match="has no `logs`"):
        index_logs(project_with(tmp_path, logs=None))


def test_the_share_of_rejected_lines_is_a_setting(tmp_path):
    log = [turn(0), b"cut"]
    assert index_logs(project_with(tmp_path, log, logs=logs(max_rejected=0.5))).routes == {"chat": 1}
    with pytest.raises(RegressError, match=r"more than the 0% that `logs.max_rejected` allows"):
        index_logs(project_with(tmp_path, [*GOOD, b"cut"], logs=logs(max_rejected=0)))


def test_the_route_can_come_from_any_field(tmp_path):
    log = [turn(0, meta={"app.name": "a"}), turn(1, meta={"app": {"name": 7}}, tags="loose"), turn(2)]
    log.append(turn(3, meta='{"app": {"name": "in text"}}'))
    found = rows(project_with(tmp_path, log, logs=logs(route_field="meta.app.name")))
    assert [row["route"] for row in found] == ["a", "7", "default", "in text"]


def test_filtered_turns_are_counted_by_cause(tmp_path):
    settings = {"since": "2026-03-01", "until": "2026-03-02T02:00+02:00", "routes": "ch*", "models": "m[1]*"}
    passing = {"ts": "2026-03-01T00:00:00Z", "model": "m[1]-mini"}
    changes = [
        {},
        {"ts": None},
        {"ts": 1},
        {"ts": "2026-03-02"},
        {"route": "x"},
        {"model": None},
        {"model": "m1"},
    ]
    log = [turn(n, **passing | change) for n, change in enumerate(changes)]
    project = project_with(tmp_path, log, logs=logs(filter=settings))
    assert [row["id"] for row in rows(project)] == ["t0"]
    assert index_logs(project).notes == [
        "`logs.filter` left out 6 turns: 1 at or after `until`, 1 before `since`, 1 from other models, "
        "1 on other routes, 1 with no model, 1 with no readable time."
    ]


def test_the_file_holds_no_name_that_was_filtered_out_or_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(index_rows, "_TURNS_HELD", 1)
    monkeypatch.setattr(index_rows, "_BATCH_ROWS", 1)  # So that a whole batch is left out,
    log = [
        turn(0, route="secret", tool_calls=[{"name": "secret"}]),
        turn(1, route="to secret@corp.com", tool_calls=[{"name": "mail secret@corp.com"}]),
        turn(2, route="to all"),
    ]
    project = project_with(tmp_path, log, logs=logs(filter={"routes": "to *"}))
    found = rows(project)
    monkeypatch.undo()  # and then a part of one.
    assert rows(project) == found
    assert [row["id"] for row in found] == ["t1", "t2"]
    assert "@" in found[0]["route"]
    assert b"secret" not in (tmp_path / "index.parquet").read_bytes()


def test_routes_with_one_stand_in_are_counted_as_one(tmp_path):
    log = [turn(n, route=route) for n, route in enumerate(["ann@corp.com", "ANN@corp.com", "chat"])]
    assert sorted(index_logs(project_with(tmp_path, log)).routes.values()) == [1, 2]


def test_a_filter_by_model_says_when_no_turn_has_one(tmp_path):
    with pytest.raises(RegressError, match=r"No turn is left .* 9 with no model"):
        index_logs(project_with(tmp_path, GOOD, logs=logs(filter={"models": "m"})))


def test_a_filter_that_leaves_nothing_is_an_error(tmp_path):
    with pytest.raises(RegressError, match=r"No turn is left .* 9 on other routes"):
        index_logs(project_with(tmp_path, GOOD, logs=logs(filter={"routes": ["other"]})))


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-01T10:00:00.9996Z",
        "2026-03-01 10:00+0530",
        "2026-03-01",
        "1969-01-01",
        "9999-01-01",
        "",
        None,
        5,
    ],
)
def test_a_time_is_the_same_read_alone_or_with_others(time):
    assert times.timestamps([time]).cast("int64").to_pylist() == [times.milliseconds(time)]


def test_the_quick_paths_agree_with_the_judge_of_odd_lines(tmp_path, monkeypatch):
    rng = random.Random(0)
    values = [None, True, 0, 1.0, 10**30, 10**400, float("nan"), "", "É", "\ud83d", "edge", ["edge"], {}, []]
    values += [[{"role": "user", "content": None}], [{"name": "a", "round": 1.0}], [{"name": 1}], '{"a": 1}']
    values += [json.loads("[" * depth + "]" * depth) for depth in (99, 100)]
    fields = [*LogColumns.model_fields, "other"]
    log = lines([turn(n) | {rng.choice(fields): rng.choice(values)} for n in range(2000)]).splitlines()
    for n in range(0, len(log), 3):
        at = rng.randrange(len(log[n]))
        log[n] = log[n][:at] + rng.choice([b"\xff", b"\t", b",", b"\\", b"0", b'"', b"\0"]) + log[n][at:]
    project = project_with(tmp_path, log, logs=logs(max_rejected=1))
    quick = rows(project), index_logs(project)

    def refuse(line):
        raise ValueError

    monkeypatch.setattr(jsontext, "_decode", refuse)
    monkeypatch.setattr(NativeReader, "_outline", lambda self, *given: outline_of(self._turn(*given)))
    assert (rows(project), index_logs(project)) == quick
    assert 500 < len(quick[0]) < 1500


SCALARS = st.sampled_from([None, True, 0, 1.5, 10**30, 10**400, "", " ", "x"])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["role", "name", "round"]), inner),
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(list(LogColumns.model_fields)), VALUES)
def test_whatever_is_indexed_can_be_fetched(field, value):
    record = turn(0) | {field: value}
    try:
        outline = msgspec.convert(record, TurnOutline)
    except msgspec.ValidationError:
        return
    assert Turn.model_validate(record).request_id == str(outline.request_id)


@pytest.mark.parametrize("form", ["regress", "table"])
def test_times_are_read_alike_in_any_format_and_the_unreadable_are_counted(tmp_path, form):
    log = [turn(n, ts=ts) for n, ts in enumerate(["14/03/2026", "01/02/2026", "soon", "", None])]
    project = project_with(tmp_path, log, logs=logs(format=form))
    assert [row["time"] for row in rows(project)] == [datetime(2026, 3, 14), None, None, None, None]
    [note] = index_logs(project).notes
    assert note.startswith("2 turns kept with a time that is ambiguous or unreadable.")


@pytest.mark.parametrize("form", ["regress", "table"])
def test_spaces_around_a_route_are_ignored_in_any_format(tmp_path, form):
    log = [turn(n, route=route) for n, route in enumerate(["chat", " chat ", " "])]
    assert index_logs(project_with(tmp_path, log, logs=logs(format=form))).routes == {"chat": 2, "default": 1}


def test_spans_that_are_no_chat_calls_are_noted_and_not_called_an_empty_log(tmp_path):
    spans = [exports.otlp("A", f"e{n}", {"gen_ai.operation.name": "embeddings"}) for n in range(2)]
    note = "2 log records passed over: an embedding call (2)."
    assert note in index_logs(project_with(tmp_path, [exports.otel("B", 0), *spans])).notes
    with pytest.raises(RegressError, match="no model call of a chat") as error:
        index_logs(project_with(tmp_path, spans))
    assert note in str(error.value)


def test_inputs_are_alike_without_case_outer_spaces_and_escapes(tmp_path):
    texts = ["Straße é", " STRASSE É\n", "strasse e", {"A": 1}, '{"a": 1}']
    log = [json.dumps(turn(n, input=text), ensure_ascii=n % 2).encode() for n, text in enumerate(texts)]
    found = [row["input_hash"] for row in rows(project_with(tmp_path, log))]
    assert [found.index(each) for each in found] == [0, 0, 2, 3, 3]


def test_inputs_are_alike_exactly_when_they_fold_alike(tmp_path):
    rng = random.Random(0)
    texts = ["".join(rng.choices("sSßẞéÉk\u212aﬁ日", k=rng.randint(1, 3))) for _ in range(500)]
    log = [turn(n, input=text) for n, text in enumerate(texts)]
    found = [row["input_hash"] for row in rows(project_with(tmp_path, log))]
    folded = [text.casefold() for text in texts]
    assert list(map(found.index, found)) == list(map(folded.index, folded))


def test_an_outputs_fields_are_found_by_path_and_are_few():
    assert index_rows.fields_of('```json\n{"b": {"c": 1}, "a": [2]}\n```') == {"a": [2], "b.c": 1}
    assert index_rows.fields_of("So: {x}") is None
    assert len(index_rows.fields_of(json.dumps(dict.fromkeys(map(str, range(99)))))) == index_rows.MAX_FIELDS


def test_lines_added_after_a_log_was_found_are_left_for_the_next_index(tmp_path):
    project = project_with(tmp_path, GOOD)
    (file,) = find_logs(project).files
    file.path.write_bytes(lines([*GOOD, turn(9)]))
    assert len(list(NativeReader(None).scan(file, Rejects()))) == 9
    file.path.write_bytes(lines(GOOD[:3]))
    with pytest.raises(RegressError, match="has changed"):
        list(NativeReader(None).scan(file, Rejects()))


@pytest.mark.parametrize("form", ["regress", "table"])
def test_a_turn_that_was_spoilt_or_cut_off_after_the_scan_is_not_fetched(tmp_path, form):
    project = project_with(tmp_path, GOOD, logs=logs(format=form))
    (file,), config = find_logs(project).files, project.config.logs
    positions = [position for _, position, _ in reader_for(file, config).scan(file, Rejects())][1::3]

    file.path.write_bytes(lines(GOOD[:5]))
    assert [(n, t.request_id) for n, t in turns_at(file, config, positions)] == [(0, "t1"), (1, "t4")]
    file.path.write_bytes(lines([GOOD[0], turn(1, history=[{}]), *GOOD[2:]]))
    with pytest.raises(RegressError, match="has changed"):
        list(turns_at(file, config, positions))
