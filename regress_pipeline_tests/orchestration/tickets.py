"""A project whose candidate fences its JSON, until its prompt tells it not to."""

from regress_pipeline_tests.projects import live_project
from regress_pipeline_tests.workflows.fix.tickets import FENCED, RIGHT, ticket


def ticket_project(root, server, *, repairable=True):
    def answer(call):
        is_told = repairable and "no code fence" in call.body["messages"][0]["content"]
        return RIGHT if call.model == "old" or is_told or int(call.message.split()[1]) % 4 == 0 else FENCED

    server.answer = answer
    cases = [{"id": f"t{n}", "input": ticket(n), "expect": {"output": RIGHT}} for n in range(40)]
    routes = {"default": {"system": "Sort the ticket as JSON.", "checks": [{"type": "is-json"}]}}
    live_project(root, server, cases, routes=routes)
