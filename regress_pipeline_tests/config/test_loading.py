import pytest

from regress_pipeline.comparison.project import load_project
from regress_pipeline.errors import RegressError

CLEAN = """\
datasets:
  1.9: {file: a.jsonl}
  1.10: {file: b.jsonl}
baseline: old
models:
  old: {provider: recorded, path: old.jsonl}
"""


def load(root, text):
    (root / "regress.yaml").write_bytes(text.encode())
    return load_project(root)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN + "gate:\n  max_dorp: 0.02",
            "regress.yaml:8: gate.max_dorp: unknown key. Did you mean 'max_drop'?",
        ),
        (CLEAN + "gate: {max_drop: 2}", "gate.max_drop: should be less than or equal to 1"),
        (CLEAN + "gate: {max_drop: 2%}", "gate.max_drop: should be a valid number"),
        (CLEAN + "gate: {samples: 0}", "gate.samples: should be `auto` or a whole number"),
        (CLEAN + "candidate: olde", ":7: candidate: 'olde' is not under `models`. Did you mean 'old'?"),
        (CLEAN + "routes: {a: {sytem: x}}", "routes.a.sytem: unknown key. Did you mean 'system'?"),
        (CLEAN + "baseline: old", ":7: the key 'baseline' stands twice"),
        (CLEAN + "routes:\n  a:\n    prompt: {{input}}", ":9: a key must be text"),
        (
            CLEAN.replace("recorded", "recoded"),
            "models.old.provider: is not a known value. Did you mean 'recorded'?",
        ),
        (CLEAN.replace("1.9", "a|b"), "cannot be a Dagster partition"),
        (CLEAN.replace("{file: a.jsonl}", "{}"), "needs exactly one of `per_route`"),
        (CLEAN.replace("  old", "\told"), ":6: is not valid YAML"),
        ("", "datasets: is missing"),
        ("a: " + "[" * 200 + "]" * 200, "nested more than 100 levels"),
        ("a: &a [*a]", "with its aliases expanded"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_with_its_place_and_fix(tmp_path, text, message):
    with pytest.raises(RegressError) as refused:
        load(tmp_path, text)
    assert message in str(refused.value)


def test_versions_that_look_like_numbers_stay_as_typed(tmp_path):
    assert load(tmp_path, CLEAN).dataset() == "1.10"
    assert load(tmp_path, CLEAN + "dataset: 1.9").dataset() == "1.9"


def test_values_stay_as_people_mean_them(tmp_path):
    project = load(
        tmp_path, CLEAN + "routes: {a: {checks: [{value: [no, 09:30, 007, 2026-01-02, 1e3, true]}]}}"
    )
    assert project.config.routes["a"].checks[0]["value"] == ["no", "09:30", "007", "2026-01-02", 1000, True]


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert load(tmp_path, "\ufeff" + CLEAN.replace("\n", "\r\n")).config == load(tmp_path, CLEAN).config
