"""Adding a kit, and using its tools."""

import json


def snapshot(desk):
    files = (path for path in desk.path.rglob("*") if path.is_file())
    kept = {path: path.read_bytes() for path in files if ".git" not in path.parts}
    return kept, desk.git("rev-parse", "HEAD")


def add(desk, *args, stdin=None):
    """Adds a kit, which must be one commit. Returns what was printed."""
    desk.git("commit", "--allow-empty", "-qam", "Before")
    before = desk.git("rev-parse", "HEAD")
    printed = desk.cli("add", *args, stdin=stdin).stdout
    assert desk.git("rev-parse", "HEAD~") == before
    assert desk.git("status", "--porcelain") == ""
    assert [tool for tool in desk.json("tool") if "error" in tool] == []
    assert [timer for timer in desk.json("timers") if "error" in timer] == []
    return printed


def refused(desk, *args, status, stdin=None):
    """The error of an add that must leave the desk as it was."""
    before = snapshot(desk)
    error = desk.cli("add", *args, stdin=stdin, status=status).stderr
    assert snapshot(desk) == before
    assert "Traceback" not in error
    return error


def use(desk, tool, *options, status=0, **arguments):
    done = desk.cli("tool", *options, tool, json.dumps(arguments), status=status)
    assert "Traceback" not in done.stderr
    return done.stderr if status else done.stdout
