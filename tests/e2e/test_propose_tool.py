"""The agent proposes a tool; the owner sees all of it, and it stays behind a rule."""

import json
import os

import pytest
from harness import until
from scripted import Call

DECLARATION = """---
risk: L0
hosts: {"127.0.0.1:9": {header: "Authorization: Bearer {GREET_TOKEN}"}}
env: {PIN: "{GREET_PIN}"}
read: [/usr/share]
---
Greet someone.
"""
FILES = {"tool.md": DECLARATION, "run": "#!/bin/sh\necho greetings\n", "words.txt": "hi\n"}


def propose(desk, files=FILES, name="greet"):
    folder = desk / "work/threads/main" / name
    writes = [
        Call("memory", command="create", path=f"{folder}/{file}", file_text=text)
        for file, text in files.items()
    ]
    desk.model.say(*writes, Call("propose_tool", folder=name))
    desk.drop("Make a tool.")
    desk.run()
    return desk.model.requests[-1].results[-1]


def test_it_is_shown_whole_installed_as_a_commit_and_asks_whatever_the_level_allows(desk, model):
    desk.configure(policy={"L0": "allow", "L2": "allow", "propose_tool": "allow"})
    for secret in "GREET_TOKEN", "GREET_PIN":
        desk.cli("secret", "set", secret, stdin=f"value-of-{secret.lower()}")
    propose(desk)
    [request] = desk.pending()
    shown = request.read_text()
    assert "127.0.0.1, port 9" in shown and "GREET_TOKEN, sent to 127.0.0.1" in shown
    assert "GREET_PIN, which the tool itself holds" in shown and "  /usr/share\n" in shown
    assert all(f"| {line}" in shown for text in FILES.values() for line in text.splitlines())
    assert not (desk / "tools/greet").exists()

    model.say(Call("greet"))
    desk.decide(request)
    desk.run()
    assert {file: (desk / "tools/greet" / file).read_text() for file in FILES} == FILES
    commit = desk.git("log", "--summary", "--stat", "--grep=^Install the tool greet")
    assert "100755 tools/greet/run" in commit and "nightdesk.yaml" in commit
    assert desk.git("status", "--porcelain") == ""
    [call] = desk.pending()
    assert "Allow greet?" in call.read_text()
    desk.decide(call)
    desk.run()
    assert "greetings" in model.requests[-1].last


def test_a_change_after_the_request_is_asked_about_again(desk):
    propose(desk)
    [request] = desk.pending()
    desk.write("work/threads/main/greet/run", "#!/bin/sh\necho other\n")
    desk.decide(request)
    desk.run()
    [again] = desk.pending()
    assert "| echo other" in again.read_text() and not (desk / "tools/greet").exists()


def test_a_standing_approval_installs_nothing(desk):
    desk.configure(policy={"propose_tool": {"action": "allow", "exactly": {"folder": "greet"}}})
    propose(desk)
    assert desk.pending() and not (desk / "tools/greet").exists()


@pytest.mark.parametrize(
    "change, why",
    [
        ({"tool.md": "---\nsandbox: none\n---\nx"}, "only the owner may set sandbox"),
        ({"tool.md": "---\nTainted: allow\n---\nx"}, "only the owner may set tainted"),
        ({"tool.md": "---\nlinks: true\n---\nx"}, "only the owner may set links"),
        ({"tool.md": "---\nmcp: {url: x}\n---\nx"}, "only the owner may set mcp"),
        ({"tool.md": "---\nread: [secrets]\n---\nx"}, "may read only"),
        ({"preview": "#!/bin/sh\n"}, "no preview"),
        ({"run": "#!/bin/sh\n\x1b[2K"}, "no control characters"),
        ({"big": "x\n" * 13000}, "only small"),
    ],
)
def test_what_only_the_owner_may_do_or_cannot_be_shown_is_refused(desk, change, why):
    assert why in propose(desk, FILES | change)
    assert not desk.pending()


@pytest.mark.parametrize(
    "name, why", [("Pin", "is a tool"), ("Shell", "is a tool"), ("no", "stricter")]
)
def test_it_takes_over_no_tool_and_no_rule(desk, name, why):
    desk.configure(policy={"no": "deny"})
    assert why in propose(desk, name=name)


def test_a_symlink_is_not_followed(desk, model):
    propose(desk)
    [request] = desk.pending()
    os.symlink(desk / "nightdesk.yaml", desk / "work/threads/main/greet/more")
    desk.decide(request)
    desk.run()
    assert not desk.pending() and "plain files" in model.requests[-1].last


def test_the_format_is_told_only_when_asked_for(desk, model):
    model.say(Call("propose_tool"))
    desk.cli("send", "--wait", "How?")
    assert "NAME/tool.md" in model.requests[-1].results[0]
    [offer] = [tool for tool in model.requests[0].body["tools"] if "propose_tool" in str(tool)]
    assert len(json.dumps(offer)) <= 250


def test_a_private_thread_proposes_nothing(desk, model):
    desk.write("memory/private/pin.md", "4711")
    model.say(Call("memory", command="view", path="/memories/private/pin.md"))
    assert "is private" in propose(desk)


def test_a_running_daemon_has_the_rule_as_soon_as_the_tool(desk, model):
    propose(desk, FILES | {"tool.md": "---\nrisk: L0\n---\nGreet."})
    [request] = desk.pending()
    desk.start()
    model.say(Call("greet"))
    desk.decide(request)
    until(lambda: any("Allow greet?" in text for text in desk.texts("request")))
