import copy
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.errors import RegressError
from regress_pipeline.privacy.kinds.cards import has_card_checksum
from regress_pipeline.privacy.scrubber import Scrubber

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

emails = st.builds("{}{}@corp.io".format, st.sampled_from(["sam", "b.lee", "zoë"]), st.integers(0, 99))
phones = st.builds("({}) 555-{:04}".format, st.integers(201, 989), st.integers(0, 9999))
cards = st.integers(4 * 10**14, 5 * 10**14 - 1).map(
    lambda body: next(f"{body}{check}" for check in range(10) if has_card_checksum(f"{body}{check}"))
)
values = emails | phones | cards


def documents(texts, numbers):
    return st.recursive(
        texts | numbers | st.none() | st.booleans(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
        max_leaves=8,
    )


def scrub(record, key=b"key"):
    return Scrubber(key, PiiConfig(names=False), Path()).scrub([record])[0].row


def test_the_input_and_the_expected_call_get_the_same_stand_ins():
    record = {"input": "forward a@corp.io to B@Corp.io", "calls": [{"args": {"to": "b@corp.io"}}]}

    (result,) = Scrubber(b"key", PiiConfig(names=False), Path()).scrub([record])

    _, first, _, second = result.row["input"].split()
    assert first != second == result.row["calls"][0]["args"]["to"]
    assert re.fullmatch(r"[a-z.0-9]+@example\.(com|net|org)", first)
    assert result.counts == {"email": 2}


def test_an_address_in_a_url_stays_encoded():
    plain, url = scrub({"a": "sam@corp.io", "b": "?u=SAM%40corp.io"}).values()

    assert url == "?u=" + plain.replace("@", "%40")


def test_a_phone_keeps_its_layout_and_type_and_is_replaced_where_nothing_calls_it_one():
    spellings = [4155552671, 4155552671.0, "(415) 555-2671", "+14155552671", "user_4155552671"]

    number, real, *texts = scrub({"x": spellings})["x"]

    area, line = re.fullmatch(r"(\d{3})555(01\d\d)", str(number)).groups()
    assert (type(number), type(real), real) == (int, float, number)
    assert texts == [f"({area}) 555-{line}", f"+1{number}", f"user_{number}"]


@pytest.mark.parametrize(
    "spellings",
    [
        ["+44 20 7946 0958", "020 7946 0958", "+44 (0)20 7946 0958", "0044 20 7946 0958", "442079460958"],
        ["+86 138 1234 5678", "tel 13812345678"],
        ["1-415-555-2671", "415-555-2671"],
    ],
)
def test_national_and_international_forms_are_one_phone(spellings):
    (result,) = Scrubber(b"key", PiiConfig(names=False), Path()).scrub([{"x": spellings}])

    assert result.counts == {"phone": 1}
    assert len({re.sub(r"\D", "", text)[-10:] for text in result.row["x"]}) == 1


def test_the_same_digits_in_two_countries_are_two_phones():
    first, second = scrub({"x": ["+442079460958", "+12079460958"]})["x"]

    assert first != second


def test_a_card_keeps_its_brand_layout_and_checksum():
    spaced, number = scrub({"x": ["3714 496353 98431", 371449635398431]})["x"]

    assert re.fullmatch(r"3782 82\d{4} \d{5}", spaced)
    assert spaced.replace(" ", "") == str(number)
    assert has_card_checksum(str(number))


def test_a_key_says_what_a_number_is():
    result = scrub({"phone": {"number": 4155552671}, "order_id": 4155552672, "ts": 1760000000008})

    assert result["phone"]["number"] != 4155552671
    assert (result["order_id"], result["ts"]) == (4155552672, 1760000000008)


def test_dict_keys_are_scrubbed_and_no_entry_is_lost():
    result = scrub({"sam@corp.io": 1, "SAM@corp.io": 2})

    assert list(result.values()) == [1, 2]
    assert "corp" not in str(result)


def test_stand_ins_depend_on_the_key_and_not_on_the_record():
    alone = scrub({"a": "sam@corp.io"})

    assert alone["a"] == scrub({"b": "kim@corp.io", "a": "sam@corp.io"})["a"]
    assert alone != scrub({"a": "sam@corp.io"}, key=b"other")


def test_a_record_with_enough_phones_to_clash_keeps_them_apart():
    originals = [f"(415) 555-{line:04}" for line in range(1000)]

    assert len(set(scrub({"x": originals})["x"]) - set(originals)) == 1000


def test_endless_nesting_is_refused():
    record = {}
    for _ in range(5000):
        record = {"a": record}

    with pytest.raises(RegressError, match="nested too deeply"):
        scrub(record)


@seeded
@given(st.lists(values, max_size=8))
def test_equal_values_stay_equal_and_different_ones_different(originals):
    record = {"list": originals, "text": " and ".join(originals)}
    before = copy.deepcopy(record)

    (result,) = Scrubber(b"key", PiiConfig(names=False), Path()).scrub([record])

    stand_ins = result.row["list"]
    assert result.row["text"] == " and ".join(stand_ins)
    assert [stand_ins.index(each) for each in stand_ins] == [originals.index(each) for each in originals]
    assert set(stand_ins).isdisjoint(originals)
    assert result.counts.total() == len(set(originals))
    assert record == before


@seeded
@given(values)
def test_a_stand_in_is_never_an_original_of_its_record(value):
    usual = scrub({"x": value})["x"]

    assert len({value, usual, *scrub({"x": [value, usual]})["x"]}) == 4


@seeded
@given(
    documents(st.builds("{0}{1}{0}".format, st.sampled_from(' \n"\\語😀'), values), cards.map(int)),
    st.booleans(),
    st.integers(1, 3),
)
def test_json_in_a_string_is_scrubbed_like_the_values_it_holds(document, ensure_ascii, encodings):
    text = document
    for _ in range(encodings):
        text = json.dumps(text, ensure_ascii=ensure_ascii)

    result = scrub({"parsed": document, "text": text})

    decoded = result["text"]
    for _ in range(encodings):
        decoded = json.loads(decoded)
    assert decoded == result["parsed"]


@seeded
@given(documents(st.text('ab @.+-()0123456789%\\/"\nu４', max_size=30) | values, st.integers() | st.floats()))
def test_json_stays_valid_and_is_untouched_when_nothing_is_found(document):
    text = json.dumps(document, indent=1)

    (result,) = Scrubber(b"key", PiiConfig(names=False), Path()).scrub([{"output": text}])

    assert type(json.loads(result.row["output"])) is type(document)
    assert (result.row["output"] == text) == (not result.counts)
