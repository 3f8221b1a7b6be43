import json
import re
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.errors import RegressError
from regress_pipeline.privacy.ner.tagger import Tagger
from regress_pipeline.privacy.scrubber import Leak, Scrubber

PEOPLE = ["Sam", "Lee", "Will", "May", "Morgan", "Austin"]


@pytest.fixture
def scrubber(tmp_path):
    """A BERT with no layers, for which a piece's embedding alone says whether it is a name."""
    letters = [mark + letter for mark in ("", "##") for letter in "abcdefghijklmnopqrstuvwxyz"]
    pieces = ["[UNK]", "[CLS]", "[SEP]", "The", "will", "may", *letters, *PEOPLE]
    weights = {
        "embeddings.word_embeddings.weight": [[0, 1] if piece in PEOPLE else [1, 0] for piece in pieces],
        "embeddings.position_embeddings.weight": np.zeros((64, 2)),
        "embeddings.token_type_embeddings.weight": np.zeros((1, 2)),
        "embeddings.LayerNorm.weight": [1, 1],
        "embeddings.LayerNorm.bias": [0, 0],
        "classifier.weight": np.eye(2) * 5,
        "classifier.bias": [0, 0],
    }
    config = {"model_type": "bert", "id2label": {0: "O", 1: "B-PER"}, "max_position_embeddings": 64}
    folder = tmp_path / "ner"
    folder.mkdir()
    save_file(
        {name: np.array(each, np.float32) for name, each in weights.items()}, folder / "model.safetensors"
    )
    (folder / "vocab.txt").write_text("\n".join(pieces))
    (folder / "config.json").write_text(
        json.dumps(config | {"num_hidden_layers": 0, "num_attention_heads": 1})
    )
    return Scrubber(b"key", PiiConfig(model="ner"), tmp_path)


def scrub(scrubber, record):
    (result,) = scrubber.scrub([record])
    assert scrubber.leaks([result.row]) == []
    return result.row


def test_a_person_is_one_person_in_every_field(scrubber):
    record = {
        "input": "I am Sam Lee",
        "output": '```json\n{"name": "SAM LEE", "sam": 1}\n```',
        "tool_calls": [{"name": "find", "args": {"q": "sam", "file": "/home/sam_lee.txt"}}],
        "tags": ["lee"],
    }

    result = scrub(scrubber, record)

    given, family = result["input"].lower().split()[2:]
    assert len({given, family, "sam", "lee"}) == 4
    assert result["output"] == f'```json\n{{"name": "{given.upper()} {family.upper()}", "sam": 1}}\n```'
    assert result["tool_calls"][0]["args"] == {"q": given, "file": f"/home/{given}_{family}.txt"}
    assert result["tags"] == [family]


def test_structure_choices_dates_and_places_survive_a_namesake(scrubber):
    kept = {
        "history": [{"role": "sam", "tool_call_id": "call-sam", "content": "it will ship on May 3"}],
        "tool_calls": [{"name": "sam", "args": {"sam": "Morgan", "city": "Austin", "verb": "will"}}],
        "tools": [{"name": "sam", "parameters": {"required": ["sam"], "items": {"enum": ["Morgan"]}}}],
        "model": "sam-2",
    }

    result = scrub(scrubber, kept | {"input": "Sam, Will, May, Austin"})

    assert not re.search("Sam|Will|May|Austin", result.pop("input"))
    assert result == kept


def test_a_key_can_say_that_a_word_is_a_name(scrubber):
    assert "xu" not in str(scrub(scrubber, {"args": {"lastName": "xu"}, "input": "for xu"}))


def test_a_name_is_found_anywhere_in_a_long_text(scrubber):
    for position in range(0, 200, 7):
        assert "Lee" not in scrub(scrubber, {"input": "so " * position + "Lee " + "so " * 50})["input"]


def test_more_people_than_stand_ins_stay_apart(scrubber):
    people = [{"first_name": f"Q{a}{b}"} for a in "abcdefghijklmnopqrst" for b in "abcdefghijklmnopqrst"]

    assert len({each["first_name"] for each in scrub(scrubber, {"result": people})["result"]}) == 400


def test_the_model_reads_a_shared_text_once_and_no_ids(scrubber):
    records = [
        {"system": "Be kind.", "input": f"order {n} is late", "tags": ["vip", "a1f3"]} for n in range(50)
    ]
    progress = []

    scrubber.scrub(records, lambda *counts: progress.append(counts))

    assert (progress[0], progress[-1]) == ((0, 2), (2, 2))


def test_a_name_left_in_is_a_leak(scrubber):
    assert scrubber.leaks([{"input": "fine"}, {"output": "ask Sam"}]) == [Leak(1, "output", "name")]


@pytest.mark.parametrize("file", ["config.json", "vocab.txt", "model.safetensors"])
@pytest.mark.parametrize("content", [None, "[1]"])
def test_a_model_that_cannot_load_names_the_way_out(scrubber, tmp_path, file, content):
    path = tmp_path / "ner" / file
    path.write_text(content) if content else path.unlink()

    with pytest.raises(RegressError, match=re.escape("pii: {names: false}")):
        scrubber.scrub([{"input": "12"}])


def test_a_mistyped_folder_is_not_looked_for_on_the_hub(tmp_path):
    with pytest.raises(RegressError, match=r"is not a folder\. "):
        Scrubber(b"key", PiiConfig(model="./ner"), tmp_path).scrub([{"input": "hello"}])


@pytest.mark.slow
def test_the_real_model_finds_people_and_leaves_the_rest(tmp_path):
    personal = [
        "Hi, I'm «Sam» «Lee». Will you tell «sam»?",
        "my name is «priya» «raghunathan» and i need a refund",
        "«JOHN» «SMITH» ORDERED 3 ITEMS",
        "«April» «Jones» arrives on April 3 in Lisbon with 30 USD",
        '{"name": "«Wei» «Zhang»", "city": "Austin", "status": "Open", "item": "Widget Pro"}',
        "You are Claude, an assistant for Acme. pls reset my pasword",
    ]
    scrubber = Scrubber(b"key", PiiConfig(), tmp_path)

    for marked in personal:
        pieces = re.split("[«»]", marked)
        text = scrub(scrubber, {"input": "".join(pieces)})["input"]
        match = re.fullmatch(r"(\w+)".join(map(re.escape, pieces[::2])), text)
        assert match, text
        assert set(pieces[1::2]).isdisjoint(match.groups())

    script = """
import sys, pathlib
from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.privacy.scrubber import Scrubber

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit(event)

sys.addaudithook(refuse)
assert Scrubber(b"key", PiiConfig(), pathlib.Path()).leaks([{"input": "I am Sam Lee"}])
"""
    cached = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (cached.returncode, cached.stderr) == (0, "")


def test_the_scan_for_leaks_shows_progress(scrubber):
    progress = []

    scrubber.leaks([{"input": "all is fine", "output": "ask Sam"}], lambda *counts: progress.append(counts))

    assert (progress[0], progress[-1]) == ((0, 2), (2, 2))


def test_a_long_prompt_is_not_read_again_for_one_changed_word(scrubber):
    rules = " ".join(
        f"Rule {a}{b} says that every order is checked before it is shipped."
        for a in "abcdefgh"
        for b in "abcdefgh"
    )
    progress = []
    scrubber.scrub([{"system": f"You help someone here. {rules}"}])

    (result,) = scrubber.scrub(
        [{"system": f"You help Sam today. {rules}"}], lambda *counts: progress.append(counts)
    )

    assert "Sam" not in result.row["system"] and result.row["system"].endswith(rules)
    assert progress[-1] == (2, 2)


@pytest.mark.slow
def test_the_real_model_reads_a_text_alike_whatever_is_read_beside_it(tmp_path):
    texts = [(name, "met", "Jordan", "in", "Paris") for name in ("Sam", "He", "Apple", "Will", "Nobody")]
    together, apart = (Tagger(PiiConfig().model, tmp_path) for _ in range(2))

    together.read(texts)
    for text in texts:
        apart.read([text])

    assert [together[text] for text in texts] == [apart[text] for text in texts]
    assert together[texts[0]][0].person > 0.9 and together[texts[0]][4].place > 0.9
