import json
import random
from collections import Counter

import pytest

from regress_pipeline.config.schema import DatasetConfig
from regress_pipeline.datasets.sampling.drawing import log_names
from regress_pipeline.datasets.sampling.sample import draw
from regress_pipeline.logs.index import write_index
from regress_pipeline.logs.sources import find_logs
from regress_pipeline.storage.tables import StaleError
from regress_pipeline_tests.logs.projects import lines, project_with, turn

HISTORY = [{"role": "user", "content": "Hello"}]


def indexed(root, log, key=b"key", **config):
    project = project_with(root, log, **config)
    write_index(
        root / "index.parquet", find_logs(project), project.config.logs, log_names(project, key), "inputs"
    )
    return project


def sample_of(project, per_route, seed=0, exclude=()):
    settings = DatasetConfig(per_route=per_route, seed=seed)
    index = project.root / "index.parquet"
    names = log_names(project, b"key")
    return draw(index, find_logs(project), project.config.logs, names, settings, exclude=exclude)


def mix(sample):
    return {stratum.behaviour: (stratum.logged, stratum.drawn) for stratum in sample.mix}


def ids(sample):
    return [drawn.request_id for drawn in sample.turns]


def calls(*names):
    return [{"name": name} for name in names]


def labelled(n, severity="low"):
    return json.dumps({"severity": severity, "summary": f"Ticket {n}", "version": 1})


@pytest.mark.parametrize(
    ("usual", "rare", "behaviour"),
    [
        (lambda n: {"tool_calls": calls("a")}, {"tool_calls": calls("b", "a", "b")}, "tools: a, b"),
        (lambda n: {"tool_calls": calls("a")}, {}, "no tool"),
        (lambda n: {}, {"history": HISTORY}, "multi-turn"),
        (lambda n: {"output": labelled(n)}, {"output": labelled(0, "unsafe")}, "severity = unsafe"),
        (
            lambda n: {"output": labelled(n)},
            {"output": f"So:\n```\n{labelled(0, None)}\n```"},
            "severity = null",
        ),
        (
            lambda n: {"output": '{"a": {"b": 1}}'},
            {"output": '```json\n{"a": {"b": true}}\n```'},
            "a.b = true",
        ),
        (lambda n: {"output": labelled(n)}, {"output": "No."}, "output that is not a JSON object"),
        (lambda n: {"output": "ham"}, {"output": " spam\n"}, "output = spam"),
        (lambda n: {"output": f"Answer {n}"}, {"output": "I cannot help."}, "output = I cannot help."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_behaviour_that_is_one_in_a_thousand_gets_two_cases(tmp_path, usual, rare, behaviour):
    log = [turn(n, **(usual(n) if n % 1000 else rare)) for n in range(3000)]
    sample = sample_of(indexed(tmp_path, log), 20)
    assert mix(sample)[behaviour] == (3, 2)
    assert len({"t0", "t1000", "t2000"}.intersection(ids(sample))) == 2
    assert len(sample.turns) == 20
    assert not [name for name in mix(sample) if name.startswith(("summary", "version"))]


def test_the_rest_follows_the_mix_of_the_log_repeats_included(tmp_path):
    log = [turn(n, output="a", input=f"Q{n % 100}") for n in range(700)]
    log += [turn(n, output="b" if n < 900 else "c") for n in range(700, 1000)]
    found = mix(sample_of(indexed(tmp_path, log), 50))
    assert [found[f"output = {label}"] for label in "abc"] == [(700, 35), (200, 10), (100, 5)]


def test_a_rare_behaviour_is_found_among_the_repeats_of_an_input(tmp_path):
    log = [turn(n, input=f"Q{n % 10}", output="yes" if n > 1 else "no") for n in range(1000)]
    sample = sample_of(indexed(tmp_path, log), 50)
    assert (mix(sample)["output = no"], len(sample.turns), sample.distinct) == ((2, 2), 10, 10)


def test_a_long_tail_leaves_room_for_ordinary_traffic(tmp_path):
    log = [turn(n, tool_calls=calls(f"odd{n}" if n < 100 else "usual")) for n in range(5000)]
    assert 18 <= mix(sample_of(indexed(tmp_path, log), 40))["tools: usual"][1] <= 22


def test_a_small_budget_is_kept_to_and_quotes_no_label_that_it_leaves_out(tmp_path):
    log = [turn(n, output="abc"[(n > 50) + (n > 90)]) for n in range(100)]
    sample = sample_of(indexed(tmp_path, log), 2)
    assert sorted(drawn.output for drawn in sample.turns) == ["a", "b"]
    assert mix(sample)["a label with no case"] == (9, 0)


@pytest.mark.parametrize("per_route", [3, 12, 60])
def test_neither_the_key_nor_the_order_decides_the_cases_or_the_mix(tmp_path, per_route):
    rng = random.Random(per_route)
    log = [
        turn(
            n % 550,
            route=rng.choice("ab"),
            input=f"Q{rng.randrange(200)}",
            output=json.dumps({name: rng.randrange(4) for name in rng.sample("xyz", 2)}),
            tool_calls=calls(*rng.sample("pqr", rng.randrange(3))),
        )
        for n in range(600)
    ]
    first = sample_of(indexed(tmp_path / "a", log), per_route)
    rng.shuffle(log)
    (tmp_path / "b").mkdir()
    (tmp_path / "b/log2.jsonl").write_bytes(lines(log[200:]))
    assert sample_of(indexed(tmp_path / "b", log[:200], b"other"), per_route) == first
    assert len(first.turns) == 2 * per_route


def test_turns_of_an_older_version_and_their_repeats_are_not_drawn(tmp_path):
    project = indexed(tmp_path, [turn(0, tags=["edge"]), turn(1, input=" q0", output="B"), turn(2)])
    assert ids(sample_of(project, 5, exclude=["t0"])) == ["t2"]
    assert ids(sample_of(project, 5, exclude=["t1", "t2"])) == []


def test_a_drawn_turn_is_on_the_route_that_the_settings_name(tmp_path):
    project = indexed(tmp_path, [turn(0, app="shop")], logs={"paths": ["log.jsonl"], "route_field": "app"})
    assert [drawn.route for drawn in sample_of(project, 1).turns] == ["shop"]


def test_a_log_may_grow_after_it_is_indexed_but_not_be_rewritten(tmp_path):
    project = indexed(tmp_path, [turn(0), turn(1)])
    with (tmp_path / "log.jsonl").open("ab") as log:
        log.write(lines([turn(2)]) + b'{"request_id": "half')
    assert ids(sample_of(project, 5)) == ["t0", "t1"]
    (tmp_path / "log.jsonl").write_bytes(lines([turn(0, input="Q9"), turn(1), turn(2)]))
    with pytest.raises(StaleError, match=r"log.jsonl has been rewritten"):
        sample_of(project, 5)


def test_an_agents_combinations_of_tools_leave_room_for_the_turns_that_carry_policy(tmp_path):
    chance, tools, log = random.Random(0), [f"get_{letter}" for letter in "abcdefgh"], []
    for n in range(1000):
        asked = [{"role": "user", "content": f"Question {n}"}]
        log.append(turn(f"plain{n}", input=f"Chat {n}"))
        log.append(turn(f"mixed{n}", input=f"Find {n}", tool_calls=calls(*chance.sample(tools, 3))))
        if n < 60:
            log.append(turn(f"asks{n}", input=f"Question {n}"))
            log.append(turn(f"writes{n}", input="Yes", history=asked, tool_calls=calls("cancel")))
            log.append(turn(f"hands{n}", input=f"Help {n}", tool_calls=calls("transfer_to_human")))

    sample = sample_of(indexed(tmp_path, log), 100)

    drawn = Counter(name[1:].rstrip("0123456789") for name in ids(sample))
    assert min(drawn["asks"], drawn["hands"]) >= 5 and drawn["writes"] >= 2
    assert drawn["asks"] + drawn["plain"] >= 48
    assert {call.name for each in sample.turns for call in each.tool_calls} >= set(tools)
