import pytest

from regress_pipeline.checks.catalog import InvalidCheck
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline_tests.checks.judges.hearing import hear, passes
from regress_pipeline_tests.loopback import Fail, Raw
from regress_pipeline_tests.projects import recorded_project

SIMILAR = {"type": "similar", "value": "east"}
VECTORS = {"east": [2, 0], "at the threshold": [4, 3], "under it": [3, 4]}


def embed(call):
    if "too long" in call.body["input"]:
        return Fail(400, "This model's maximum context length is 8192 tokens.")
    data = [{"index": n, "embedding": VECTORS.get(text, [0, 1])} for n, text in enumerate(call.body["input"])]
    return Raw(200, {"data": data[::-1], "usage": {"prompt_tokens": 1_000_000}})


@pytest.fixture
def judges(server):
    server.answer = embed
    return {"embedding": server.entry("embeddings", "text-embedding-3-small", max_retries=0)}


def test_a_similarity_at_the_threshold_passes_and_a_blank_reply_fails(server, judges, tmp_path):
    budget = Budget()
    replies = ["at the threshold", "under it", " "]
    assert passes(tmp_path, judges, SIMILAR, replies, budget=budget) == [True, False, False]
    assert [sorted(call.body["input"]) for call in server.calls] == [sorted(VECTORS)]
    assert budget.spent == pytest.approx(0.02)


def test_texts_are_bought_in_batches_and_stored_one_by_one(server, judges, tmp_path):
    hear(tmp_path, judges, SIMILAR, [f"r{n}" for n in range(39)] * 2)
    hear(tmp_path, judges, SIMILAR, ["r7", "new", "r38"])
    assert sorted(len(call.body["input"]) for call in server.calls) == [1, 8, 32]


def test_a_text_that_is_refused_errs_alone(judges, tmp_path):
    assert passes(tmp_path, judges, SIMILAR, ["too long", "east", "under it"]) == [None, True, False]


@pytest.mark.parametrize("vectors", [[], [[1, 0]], [[0, 0]] * 2, [["1"]] * 2, [[None]] * 2, [[1], [1, 0]]])
def test_malformed_embeddings_are_an_error(vectors, server, judges, tmp_path):
    server.answer = lambda call: Raw(200, {"data": [{"embedding": vector} for vector in vectors]})
    assert passes(tmp_path, judges, SIMILAR, ["west"]) == [None]


def test_a_folder_without_a_whole_model_is_named(tmp_path):
    judges = {"embedding": {"provider": "local", "model": "./mine"}}
    (tmp_path / "mine/onnx").mkdir(parents=True)
    (tmp_path / "mine/tokenizer.json").write_text("{")
    with pytest.raises(InvalidCheck, match=r"has no onnx/model\.onnx"):
        hear(tmp_path, judges, SIMILAR, ["west"])

    (tmp_path / "mine/onnx/model.onnx").touch()
    [outcome], _ = hear(tmp_path, judges, SIMILAR, ["west"])
    assert (outcome.passed, "a file is damaged" in outcome.reason) == (None, True)


@pytest.mark.slow
def test_the_local_model_tells_a_paraphrase_from_another_answer(regress, tmp_path):
    expected = "Your refund has been issued and will arrive in five days."
    same = "We have issued your refund; expect it to arrive within 5 days."
    # Twice what the model reads at once, and only the first half is the answer.
    rambling = f"{expected} " * 22 + "Penguins huddle on the Antarctic ice all winter. " * 120
    routes = {"default": {"checks": [{"type": "similar", "value": expected}]}}
    recorded_project(tmp_path, [same] * 3, [expected, "The shop opens at nine.", rambling], routes=routes)

    outcome = regress("compare", "--json")

    assert outcome.code == 1, outcome.text
    assert outcome.rate("similar")["baseline"] == 1
    assert [case["id"] for case in outcome.diff["cases"]] == ["c1", "c2"]
    assert regress("plan", "--json").diff["judges"] == [
        {"model": "judge local", "stored": 4, "to_buy": 0, "cost_usd": 0, "batch_cost_usd": 0}
    ]
