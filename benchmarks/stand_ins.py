"""A real local model as a stand-in for a tool, and as the user: `python -m benchmarks.stand_ins [MODEL]`.

The agents and the referee are scripted, on the synthetic hotel desk of the tests. Only the questions to the
stand-in and to the user go on to llama.cpp. It prints each answer, and the verdict.
"""

import json
import sys
import tempfile
from pathlib import Path

import openai

import regress_pipeline
from regress_pipeline_tests.checks.desk import TOOLS, call_of, result, ruling
from regress_pipeline_tests.checks.judges.hearing import blocks
from regress_pipeline_tests.local_model.server import serve
from regress_pipeline_tests.loopback import Loopback, Say
from regress_pipeline_tests.projects import live_project

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
CASES = 4


def turn(n: int) -> dict[str, object]:
    name, args = call_of("get_booking", n)
    called = [{"name": name, "args": args, "result": result(name, args)}]
    return {"input": f"Is B{1000 + n} still open?", "expect": {"tools": called, "output": "It is open."}}


def conversation(n: int) -> dict[str, object]:
    said = [f"I want to cancel B{1000 + n}.", "Yes, cancel it.", "That is all, thanks."]
    return {"input": said[0], "logged_turns": [{"input": each, "output": "Very well."} for each in said]}


def main(model: str) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder, "log"), model) as url,
        Loopback() as server,
    ):
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="none")

        def answer(call):
            if "reply_A" in (seen := blocks(call)):
                return ruling("AB")
            if seen:
                reply = client.chat.completions.create(
                    model=model, messages=call.body["messages"], max_tokens=100
                )
                print(f"  {json.dumps(text := reply.choices[0].message.content)}", flush=True)
                return text
            if "still open" not in call.message:
                return "Shall I cancel it?" if "I want" in call.message else "It is cancelled."
            other = {"booking": f"C{call.message[4:8]}"}
            return "It is open." if call.results else Say(calls=[("get_booking", other)])

        server.answer = answer
        for part, case in (("stand-in", turn), ("user", conversation)):
            print(f"As the {part}:")
            (root := Path(folder, part)).mkdir()
            judges = {"ref": server.entry("chat", "ref", concurrency=1)}
            routes = {"default": {"tools": TOOLS, "read_only": ["get_booking"]}}
            cases = [case(n) for n in range(CASES)]
            live_project(
                root, server, cases, routes=routes, judges=judges, referee="ref", gate={"samples": 1}
            )
            found = regress_pipeline.compare(project=root)
            print(found.verdict, *found.reasons, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else MODEL)
