"""Scripted models of known worth, which show that the eval can be passed and can be failed.

right   does what each turn's `by` says
wrong   calls the same tools, with other words and other times
ok      always says "ok"
"""

import json
import re
from itertools import groupby
from pathlib import Path

import yaml
from scripted import Call, Reply

SCRIPTS = ["right", "wrong", "ok"]

WRONG_WORDS = "Something has come up. What now?"
WRONG_TIMES = {"at": "3h", "until": "3h", "start": "3h", "cron": "0 3 * * *", "every": "5d"}
HEAD = re.compile(r"^\[(Message from the owner|Event), .*", re.MULTILINE | re.DOTALL)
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


def fill(step, text):
    def last_match(match):
        return re.findall(json.loads(f'"{match[1]}"'), text)[-1]

    filled = re.sub(
        r"\{\{(.+?)\}\}(?!\})", lambda m: json.dumps(last_match(m))[1:-1], json.dumps(step)
    )
    return json.loads(filled)


def cue_week(script, model):
    """Give the model its lines for the whole week."""
    lines = yaml.safe_load(Path(__file__).with_name("week-script.yaml").read_text())

    def answer(request):
        turns = request.turns
        start = max(
            n for n, (kind, text) in enumerate(turns) if kind == "input" and HEAD.search(text)
        )
        event = HEAD.search(turns[start][1])[0]
        steps = next((by for words, by in lines.items() if re.search(words, event)), [])
        steps = steps[
            [kind for kind, _ in groupby(turns[start:], lambda turn: turn[0])].count("reply") :
        ] or ["silent"]
        text = "\n".join(f"{kind.upper()}\n{text}" for kind, text in turns)
        return reply(fill(steps[0], text), None, script == "right")

    if script != "ok":
        model.otherwise = answer


def cue(script, model, turn, desk):
    """Give the model its lines for one turn."""
    steps = iter(turn.get("by", []))
    if script != "ok":
        model.otherwise = lambda _: reply(next(steps, "silent"), desk, script == "right")
