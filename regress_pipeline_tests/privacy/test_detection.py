import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.errors import RegressError
from regress_pipeline.privacy import passage
from regress_pipeline.privacy.scrubber import Scrubber

LABELLED = Path(__file__).parents[3] / "shared/reference/pii/labelled.jsonl"

# Each value stands between « and ».
PERSONAL = {
    "email": [
        "Write to «Sam.O'Neil+bills@corp.co.uk».",
        "to=«sam@corp.io»&cc=none",
        "https://app.test/?u=«sam%40corp.io»&x=1",
        "hello%20«jos%C3%A9%40corp.io»",
        "«sam@mail.corp.internal» or «root@localhost»",
        "email: «sam@mailhost»",
        "请发给«sam@corp.io»谢谢",
        "«用户@例子.中国»",
        r"Hi,\n«sam@corp.io»\nBye",
        r'{"to": "«sam\u0040corp.io»"}',
        "ask me—«sam@corp.io»—today, or '«kim@corp.io»'",
        "«sam@corp.io».Thanks",
        "q=«sam@corp.io»+«kim@corp.io»",
        "&lt;«sam&#64;corp.io»&gt;",
    ],
    "phone": [
        "«(415) 555-2671» «415.555.2672» «1-800-555-2673»",
        "Thanks for the order. «415-555-2671»",
        "«+44 20 7946 0958» 24 hours a day",
        "«+49 (0)30 901820» or «+33 6 12 34 56 78»",
        "«020 7946 0958»",
        "«06.12.34.56.78»",
        "«415-555-2671» 2026-09-11 10:30",
        "room 12 «415-555-2671»x204",
        "«+1\u00a0415\u00a0555\u00a02671»",
        "«415\u2011555\u20112671»",
        "電話は«０９０－１２３４－５６７８»です",
        "my number is «4155552671»",
        "call me back on «9123 4567»",
        '{"homePhone": «4155552671».0}',
        '{"phones": [«4155552671», «4155552672»]}',
        "sms?to=«%2B14155552671»&x=1",
        r"Bye\n«415-555-2671»",
    ],
    "card": [
        "«4012 8888 8888 1881» 12/28 123",
        "«4012888888881881» «5105-1051-0510-5100»",
        "«3714 496353 98431»",
        "«2223003122003222»",
        "«6205500000000000004»",
        "«501800000009»",
        "卡号«4012888888881881»。",
        "«4012\u00a08888\u00a08888\u00a01881»",
        "LIKE '%«4012888888881881»%'",
        "my card is «4012 8888 8888 1882»",
    ],
    "iban": [
        "«DE89 3704 0044 0532 0130 00» with thanks",
        "to «GB82WEST12345698765432», or «fr14 2004 1010 0505 0001 3m02 606».",
        "IBAN: «DE89 3704 0044 0532 0130 01»",
    ],
    "ssn": ["«536-22-1478»", "my SSN is «536 22 1478»", '{"ssn": «536221478»}'],
    "id": [
        "My passport number is «X4821937», and hers is new",
        "passport no. «533380006». Order 533380007",
        "driver's licence: «D123-4567-8901»",
        "my national insurance number is «QQ 12 34 56 C».",
        "national ID «AB1234567», for $1250",
        "sort code «20-45-77», account number «31926819»",
        "the bank account for my salary is «000123456789», routing number «021000021»",
        "pay into account «000123456789». My passport's number is «533380006»",
        "MRN-«4482913», medical record #«A-55821»",
        '{"passportNumber": "«C01X00T47»", "patient_id": «7781234», "order_id": 7781235}',
        "«12345678Z», «RSSMRA85T10A562S», «131052-308T», «AB123456C»",
    ],
    "code": [
        "my PIN is «4821», for order 4822 of $4823",
        "I changed my pin to «1937» 3 times",
        "The verification code is «482 913». OTP: «551204»",
        "Your code is «847291»",
        "«730215» is your Acme login code",
        "the code you sent me is «661204»",
        '{"pin": «4821»}',
    ],
    "address": [
        "Ich wohne in der «Goethestraße 12a» in Köln, «Berliner Str. 8»",
        "«12 bis rue de la Paix», «Via Garibaldi 10», «Calle de Alcalá, 45»",
        "«Keizersgracht 123» «ul. Długa 5/7» «Storgatan 4» «Mannerheimintie 20» «Váci utca 9»",
        "Flat «4», «22 Acacia Avenue», Leeds",
        "«350 Fifth Avenue», unit «12B», New York",
    ],
    "postcode": ["Hoboken, NJ «07030-8189»", "London «SW1A 1AA» or «K1A 0B1»", '{"zipCode": "«94107»"}'],
    "ip": [
        "from «203.0.113.7»:8080 and «192.168.1.20».",
        "server «8.8.4.4»",
        "[«2a02:c7f:1234::7334»]:443",
        "ip:«2001:0db8:85a3:0000:0000:8a2e:0370:7334»",
    ],
    # Joined here, so that secret scanners do not take this file for a leak.
    "secret": [
        "use «sk-" + "ant-api03-" + "Ab3_" * 12 + "».",
        "«ghp_" + "a1B2" * 9 + "» «AKIA" + "Q7" * 8 + "»",
        "jwt «eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl»",
        "Authorization: Bearer «9f8e7d6c5b4a»",
        "Authorization: Basic «c2FtOmh1bnRlcg==»",
        "-----BEGIN RSA PRIVATE " + r"KEY-----\n«MIIEow+IBAAK/CAQEA7x\nQk3==»\n-----END RSA PRIVATE KEY-----",
        "postgres://app:«p%40ss»@db.corp.io:5432/app",
        "my password is «hunter2!x».",
        "my password is «sunshine» and it fails",
        "The password for my account is «tiger»!",
        "please change my password to «marigold».",
        'my passphrase is "«correct horse battery»"',
        "security answer: «Fluffy»",
        '{"password": "«swordfish»", "apiKey": "«0a1b2c3d4e5f»"}',
        "DB_PASSWORD=«Tr0ub4dor»",
    ],
}
HARMLESS = [
    "job ran at 1760000000008",
    "the card was charged at 1760000000008",
    "call at 1760000000",
    "due 2026-09-11, 11.09.2026, 09/11/2026 or 20260911",
    "call me on 2026-09-11 10:30",
    "2026-09-11T10:30:00.123456789+02:00 and 2026-09-11 10:30:00 +0200",
    "from 09:00-17:30 in 2019-2026",
    "convert 1,234,567.89 USD, € 1 234 567 890 and 12 345 678 901 EUR",
    "sales reached 1 200 000",
    "Answer: 2147483648",
    "0.4012888888881881 at +37.7749295, -122.4194155",
    "550e8400-e29b-41d4-a716-446655440000 40128888-8888-1881-8888-401288888888",
    "version 10.2.1.4, 120.0.6099.109, 10.0.19045.3803 on 127.0.0.1",
    "order 4155552671, order #415-555-2671, ORD-415-555-2671, 112-1234567-1234567",
    "call me about order 4155552671",
    "where is 4155552671?",
    "tracking number 4012888888881881",
    '{"order_id": 4012888888881881, "call_id": "4155552671"}',
    "order 536-22-1478, code 536221478, upgraded to 12.40.100.2, mask 255.255.255.0, std::vector, a[1::2]",
    "my password is incorrect; the bearer instrument; sk-learn-compatible-estimators; basic arithmetic",
    '{"password": null, "api_key": "${API_KEY}", "max_tokens": 4096, "next_page_token": "a1b2c3d4e5"}',
    "http://localhost:8080/users/@me",
    "ISBN 978-3-16-148410-0",
    "sha a4012888888881881f",
    "lodash@4.17.21 react@latest logo@2x.png @sam git@github.com:org/repo.git",
    "1 2 3 4 5 6 7 8 9 10 11 12 13",
    "100 200 300 400 500",
    "my account has 12500 points, account id 5512345, order number 12345678, confirmation code AB12CD",
    "a passport costs 13000 INR, and the passport is 130.50; passport: 2026-03-14; renew my passport in 2027",
    "the PIN for order 48213 failed 3 times, with error code 4031 and promo code SAVE2024",
    "my password is expired, the password is too short, Password is required. Forgot password: click here",
    "use your password to log in, or reset your password to continue. The password is case-sensitive",
    "a flat 20% fee, a flat 5 dollars, test suite 12, Unit 5 of the course, sent via Gmail 2 days ago",
    "Spring 2024, Engineering 101, Agatha Christie 3, files.zip 20480 bytes, March 3, 2026 Berlin",
    "Refunded, ID 48213. Invoice 12345678Z, part 12345678A, iPhone 15 Pro, an apartment 2 blocks away",
    "between 98000-99000, rows 2200 3400 56",
    '{ "a" :1.50,\n"b":"caf\\u00e9 \\/ \\ud83d\\ude00", "a": 1E5 }',
    "",
]


def scrub(text):
    (result,) = Scrubber(b"key", PiiConfig(names=False), Path()).scrub([{"input": text}])
    return result.row["input"], result.counts


@pytest.mark.parametrize(("kind", "marked"), [(kind, text) for kind in PERSONAL for text in PERSONAL[kind]])
def test_the_value_and_nothing_else_is_replaced(kind, marked):
    pieces = re.split("[«»]", marked)
    kept, values = pieces[::2], pieces[1::2]

    text, counts = scrub("".join(pieces))

    assert counts == {kind: len(values)}
    assert re.fullmatch(".+".join(map(re.escape, kept)), text)
    assert not [value for value in values if value in text]


@pytest.mark.parametrize("text", HARMLESS)
def test_what_only_resembles_personal_data_survives(text):
    assert scrub(text) == (text, {})


def test_a_search_that_times_out_is_an_error_that_quotes_nothing(monkeypatch):
    monkeypatch.setattr(passage, "TIMEOUT_SECONDS", 1e-9)

    with pytest.raises(RegressError, match="cannot be called clean") as error:
        scrub("a. " * 100_000 + "sam@corp.io")
    assert "sam" not in str(error.value)


@pytest.mark.slow
def test_presidio_is_imported_on_first_use_and_opens_no_socket():
    script = """
import sys
from pathlib import Path
from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.privacy.scrubber import Scrubber

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit(event)

sys.addaudithook(refuse)
scrubber = Scrubber(b"key", PiiConfig(names=False), Path())
assert "presidio_analyzer" not in sys.modules
assert scrubber.scrub([{"input": "a@b.io +44 20 7946 0958, 4012888888881881"}])[0].counts.total() == 3
assert "presidio_analyzer" not in sys.modules
assert scrubber.scrub([{"input": "sam@logo.png DE89370400440532013000"}])[0].counts.total() == 1
assert "presidio_analyzer" in sys.modules
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert (run.returncode, run.stderr) == (0, "")


@pytest.mark.skipif(not LABELLED.exists(), reason="needs the labelled reference texts")
def test_recall_on_labelled_texts():
    labelled, removed = Counter(), Counter()
    for row in map(json.loads, LABELLED.read_bytes().splitlines()):
        text, _ = scrub(row["text"])
        for span in row["spans"]:
            labelled[span["entity_type"]] += 1
            removed[span["entity_type"]] += span["entity_value"] not in text

    goals = {"EMAIL_ADDRESS": 0.98, "CREDIT_CARD": 0.98, "PHONE_NUMBER": 0.85, "STREET_ADDRESS": 0.75}
    for kind, goal in goals.items():
        assert removed[kind] / labelled[kind] >= goal, kind
