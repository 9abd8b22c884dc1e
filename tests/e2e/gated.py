"""A tool that needs approval, for the tests of deciding."""

import json

from harness import Note, until
from scripted import Call


def ask_to_publish(desk, *script, after="echo receipt", thread="main", **front):
    """Have the model call publish; return the new request's file, if there is one."""
    desk.tool("publish", f"{{ cat; echo; }} >>published\n{after}", **front)
    desk.model.say(*script or [Call("publish", title="Hello")])
    known = set(desk.pending())
    desk.drop("Publish it.", thread=thread)
    if desk.daemon:
        until(lambda: set(desk.pending()) - known)
    else:
        desk.run()
    return min(set(desk.pending()) - known, default=None)


def published(desk):
    """The arguments of each run of publish."""
    log = desk / "work/published"
    lines = log.read_text().splitlines() if log.exists() else []
    return [json.loads(line) for line in lines if line]


def closed(desk, request):
    return Note(desk / "approvals/closed" / request.name)
