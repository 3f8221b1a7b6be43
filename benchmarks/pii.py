"""Recall and precision of scrubbing: `python benchmarks/pii.py LABELLED.jsonl`.

A line holds `text` and `spans`, each with `entity_type`, `start_position` and `end_position`, as in
microsoft/presidio-research. docs/benchmarks.md has the method.
"""

import argparse
import json
import re
import time
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.privacy.scrubber import Scrubber

KINDS = {
    "EMAIL_ADDRESS": "email",
    "CREDIT_CARD": "card",
    "PHONE_NUMBER": "phone",
    "PERSON": "name",
    "IBAN_CODE": "iban",
    "US_SSN": "ssn",
    "IP_ADDRESS": "ip",
    "STREET_ADDRESS": "address",
    "ZIP_CODE": "postcode",
    "US_DRIVER_LICENSE": "id",
}
PARTS = ("address", "postcode")
"""An address is one label, but its street, flat and postcode are replaced one by one."""
WORD = re.compile(r"[^\W_]+")


def changed_words(text: str, scrubbed: str) -> set[tuple[int, int]]:
    words = list(WORD.finditer(text))
    matcher = SequenceMatcher(None, [word[0] for word in words], WORD.findall(scrubbed), autojunk=False)
    kept = {n for start, _, size in matcher.get_matching_blocks() for n in range(start, start + size)}
    return {word.span() for n, word in enumerate(words) if n not in kept}


def is_removed(text: str, start: int, end: int, kind: str, scrubbed: str) -> bool:
    """A name has to lose every word but its initials. Any other value has to be gone as a whole."""
    if kind != "name":
        return text[start:end] not in scrubbed
    changed = changed_words(text, scrubbed)
    return all(word.span() in changed for word in WORD.finditer(text, start, end) if len(word[0]) > 1)


def is_in(value: str, labelled: list[str]) -> bool:
    """Whether a replaced part of an address overlaps a labelled one."""
    part, *wholes = ("".join(WORD.findall(t.casefold())) for t in (value.removeprefix("flat "), *labelled))
    return any(part in whole or whole in part for whole in wholes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path)
    parser.add_argument("--model", default=PiiConfig().model)
    parser.add_argument("--no-names", action="store_true")
    arguments = parser.parse_args()
    rows = [json.loads(line) for line in arguments.labelled.read_bytes().splitlines()]
    scrubber = Scrubber(
        b"benchmark", PiiConfig(model=arguments.model, names=not arguments.no_names), Path.cwd()
    )

    started = time.process_time()
    results = scrubber.scrub([{"input": row["text"]} for row in rows])
    seconds = time.process_time() - started

    labelled, removed, replaced, right = Counter[str](), Counter[str](), Counter[str](), Counter[str]()
    unchanged: dict[str, list[bool]] = {"no label of these kinds": [], "no label at all": []}
    without_numbers = 0
    for row, result in zip(rows, results, strict=True):
        text, scrubbed = row["text"], result.row["input"]
        values: dict[str, set[str]] = {kind: set() for kind in KINDS.values()}
        for span in row["spans"]:
            if kind := KINDS.get(span["entity_type"]):
                start, end = span["start_position"], span["end_position"]
                labelled[kind] += 1
                removed[kind] += is_removed(text, start, end, kind, scrubbed)
                if kind == "address":
                    words = {word.span() for word in WORD.finditer(text, start, end) if word[0].isdecimal()}
                    without_numbers += text[start:end] not in scrubbed and words <= changed_words(
                        text, scrubbed
                    )
                if kind == "name":
                    changed = changed_words(text, scrubbed)
                    values[kind] |= {text[a:b].casefold() for a, b in changed if start <= a and b <= end}
                elif text[start:end] not in scrubbed:
                    values[kind].add(text[start:end])
        replaced.update(result.counts)
        right.update(
            {kind: min(len(values[kind]), result.counts[kind]) for kind in values if kind not in PARTS}
        )
        places = [
            text[s["start_position"] : s["end_position"]]
            for s in row["spans"]
            if KINDS.get(s["entity_type"]) in PARTS
        ]
        right.update(kind for kind, value in result.originals if kind in PARTS and is_in(value, places))
        if not any(span["entity_type"] in KINDS for span in row["spans"]):
            unchanged["no label of these kinds"].append(text == scrubbed)
        if not row["spans"]:
            unchanged["no label at all"].append(text == scrubbed)

    print("| Kind | Labelled | Recall | Precision |\n|---|---|---|---|")
    for kind in filter(labelled.get, KINDS.values()):
        recall, precision = removed[kind] / labelled[kind], right[kind] / max(1, replaced[kind])
        print(f"| {kind} | {labelled[kind]} | {recall:.1%} | {precision:.1%} |")
    print(f"Addresses that lost every number: {without_numbers / max(1, labelled['address']):.1%}")
    for group, same in unchanged.items():
        print(f"Unchanged, of {len(same)} texts with {group}: {sum(same) / max(1, len(same)):.1%}")
    print(f"Leaks reported in the scrubbed texts: {len(scrubber.leaks([each.row for each in results]))}")
    print(f"Scrubbed {len(rows)} texts in {seconds:.0f} CPU-seconds")


if __name__ == "__main__":
    main()
