"""A synthetic RAG service for docs/services.md. It writes its own log, and stands in for its model too."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

THINGS = ["kettle", "lamp", "tent", "chair", "printer", "jacket", "blender", "watch", "speaker", "mug"]
DOCUMENTS = {thing: f"The {thing} has a warranty of {n + 2} years." for n, thing in enumerate(THINGS)}
QUESTIONS = ["How long is the warranty on the {}?", "Is my {} still covered?", "What covers a broken {}?"]
PROMPT = "You answer for a shop. Use only the context.\n\nContext: {}"


def retrieve(question: str) -> list[str]:
    return [text for thing, text in DOCUMENTS.items() if thing in question]


def model(system: str) -> str:
    """It repeats its context, unless that is empty or it is told to be cautious."""
    context = system.partition("Context: ")[2].strip()
    return context if context and "cautious" not in system else "I'm sorry, but I can't help with that."


def write_log(path: Path) -> None:
    with path.open("w") as log:
        for number, question in enumerate(form.format(thing) for thing in THINGS for form in QUESTIONS):
            system = PROMPT.format(" ".join(found := retrieve(question)))
            turn = {"route": "faq", "model": "shop-1", "system": system, "retrieval_context": found}
            print(
                json.dumps(turn | {"request_id": f"q{number}", "input": question, "output": model(system)}),
                file=log,
            )


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/chat/completions"):
            message = {"role": "assistant", "content": model(asked["messages"][0]["content"])}
            answer: dict[str, object] = {"choices": [{"message": message, "finish_reason": "stop"}]}
        else:
            found = [] if self.path.startswith("/broken") else retrieve(asked["question"])
            answer = {"answer": model(PROMPT.format(" ".join(found))), "sources": found}
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


if __name__ == "__main__":
    write_log(Path("log.jsonl"))
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
