"""Scripted models of known worth, which show that the eval can be passed and can be failed.

right   does what each turn's `by` says
wrong   calls the same tools, with other words and other times
ok      always says "ok"
"""

from scripted import Call, Reply

SCRIPTS = ["right", "wrong", "ok"]

WRONG_WORDS = "Something has come up. What now?"
WRONG_TIMES = {"at": "3h", "until": "3h", "start": "3h", "cron": "0 3 * * *", "every": "5d"}
KEPT = {"command", "path", "name", "cancel", "replace", "old_str", "withdraw", "answer", "priority"}


def expand(name, value, desk):
    """The calls that an entry of `by` stands for, as (tool, arguments)."""
    if name == "tell":
        return [("send", {"text": value}), ("silent", {})]
    if name == "note":
        note = {"command": "create", "path": "/memories/notes/note.md", "file_text": value}
        return [("memory", note)]
    if name == "instruct":
        line = {"path": "/memories/instructions.md", "insert_line": 0, "insert_text": value + "\n"}
        return [*expand("view", line["path"], desk), ("memory", {"command": "insert", **line})]
    if name == "view":
        return [("memory", {"command": "view", "path": value})]
    if name in ("withdraw_open", "answer_open"):
        ids = [request.stem for request in desk.pending()]
        return [("ask", {name.removesuffix("_open"): "".join(ids[:1])})]
    return [(name, value)]


def spoil(arguments):
    return {
        key: WRONG_TIMES.get(key, WRONG_WORDS)
        if isinstance(value, str) and key not in KEPT
        else value
        for key, value in arguments.items()
    }


def reply(step, desk, right):
    parts = []
    for part in step if isinstance(step, list) else [step]:
        if part == "silent":
            parts.append(Call("silent"))
        elif isinstance(part, str):
            parts.append(part if right else WRONG_WORDS)
        else:
            ((name, value),) = part.items()
            for tool, arguments in expand(name, value, desk):
                parts.append(Call(tool, **(arguments if right else spoil(arguments))))
    return Reply(*parts)


def cue_week(script, model):
    pass


def cue(script, model, turn, desk):
    """Give the model its lines for one turn."""
    steps = iter(turn.get("by", []))
    if script != "ok":
        model.otherwise = lambda _: reply(next(steps, "silent"), desk, script == "right")
