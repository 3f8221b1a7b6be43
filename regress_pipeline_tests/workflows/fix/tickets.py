"""The cases and replies of the scripted models that are repaired."""

RIGHT = '{"ok": true}'
FENCED = f"```json\n{RIGHT}\n```"


def ticket(n):
    return f"Order {4000 + n} came with a broken lid"
