"""A desk with many tools: a small prompt, risks set in one step, and patterns in the policy."""

import json
import os
import subprocess

import pytest
from harness import BUILD, PATIENCE
from scripted import Call, Reply
from test_mcp import mock, results_of, tool  # noqa: F401

THINGS = "issue pull_request_review_comment workflow_run_artifact branch gist".split()
PROPERTIES = {"owner": {"type": "string", "description": "Whose it is. " * 20}}


def many(count):
    return [
        tool(f"list_{THINGS[n % 5]}_{n}", f"Lists those of kind k{n}x. " * 10, PROPERTIES)
        for n in range(count)
    ]


def more(**args):
    return Call("more_tools", **args)


def risks(desk):
    return {row["name"].removeprefix("mock_"): row["risk"] for row in desk.json("mcp")}


def test_200_tools_add_under_6000_bytes_and_each_can_be_used(desk, model, mock, api):  # noqa: F811
    desk.tool("weather", "echo sunny")
    results_of(desk, model)
    small = model.requests[0]
    assert "more_tools" not in small.tools
    desk.cli("new")
    mock.offer(*many(200))
    mock.add("--risk", "L0")
    name = "mock_list_gist_199"
    steps = more(describe="k199x"), more(call=name, arguments={"owner": "ann"})
    described, _ = results_of(desk, model, *steps)

    first, *later = model.requests[1:]
    assert set(first.tools) == {*small.tools, "more_tools"}
    assert len(json.dumps(first.body["tools"])) - len(json.dumps(small.body["tools"])) < 6000
    assert all(request.body["tools"] == first.body["tools"] for request in later)
    assert later[-1].turns[: len(later[0].turns)] == later[0].turns
    assert described.startswith(name) and "Whose it is." in described
    (heard,) = mock.heard("tools/call")
    assert heard["params"]["arguments"] == {"owner": "ann"}


def test_an_indirect_call_is_checked_and_gated_as_the_tool_itself(desk, model, mock):  # noqa: F811
    mock.offer(*many(40))
    mock.add()
    desk.configure(policy={"mock_list_gist*": "deny"})
    name = "mock_list_issue_0"
    good = more(call=name, arguments='{"owner": "ann"}')
    steps = more(call=name, arguments={"owner": []}), more(call=name, owner="ann")
    model.say(*steps, more(call="mock_list_gist_4"), good)
    desk.drop("Go.")
    desk.run()
    bad, stray, denied = model.requests[-1].results
    assert "Bad arguments" in bad and "Nothing ran" in stray and "denies" in denied
    (request,) = desk.json("pending")
    assert (request["tool"], request["args"]) == (name, {"owner": "ann"})
    assert mock.heard("tools/call") == []
    model.say("Done.")
    desk.cli("approve", request["id"])
    desk.run()
    assert len(mock.heard("tools/call")) == 1


def test_a_timer_reaches_only_its_own_tools(desk, model, mock):  # noqa: F811
    mock.offer(*many(40))
    mock.add("--risk", "L0")
    desk.write("timers/t.md", "---\nevery: 7d\ntools: [mock_list_issue_0]\n---\nLook.\n")
    model.say(Reply(more(describe="gist"), more(call="mock_list_gist_4")), Call("silent"))
    desk.cli("timers", "--run", "t")
    desk.run()
    assert "mock_list_issue_0" in model.requests[0].tools
    found, called = model.requests[-1].results
    assert "No tool matches" in found and "no tool named" in called


def test_mcp_add_shows_claims_and_sets_risks_only_as_told(desk, mock):  # noqa: F811
    mock.offer(
        tool("get_a", annotations={"readOnlyHint": True}),
        tool("note", annotations={"destructiveHint": False, "openWorldHint": False}),
        tool("post", annotations={"destructiveHint": False}),
        tool("wipe", annotations={"destructiveHint": True}),
    )
    for rule, why in ("gte_*=L0", "fits no tool"), ("get_*=low", "is no risk"):
        assert why in mock.add("--risk", rule, status=64).stderr
    assert risks(desk) == {}
    assert "read-only" in mock.add().stdout
    assert set(risks(desk).values()) == {"L2"}
    desk.cli("mcp", "add", "mock", "--risk", "claimed", "--risk", "mock_w*=l3")
    desk.cli("mcp", "add", "mock")
    assert risks(desk) == {"get_a": "L0", "note": "L1", "post": "L2", "wipe": "L3"}


def test_at_a_terminal_the_risks_of_a_new_server_are_asked_for(desk, mock):  # noqa: F811
    mock.offer(tool("get_a", annotations={"readOnlyHint": True}), tool("note"), tool("post"))
    mock.serve()
    ours, theirs = os.openpty()
    os.write(ours, b"yes\nclaimed, note=L1\n")
    url = f"http://127.0.0.1:{mock.web.server_port}/mcp"
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    command = [BUILD / "nightdesk", "mcp", "add", "mock", url]
    subprocess.run(command, env=desk.env, cwd=desk.path, timeout=PATIENCE, check=True, **streams)
    os.close(theirs)
    shown = b""
    while b"added" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    assert b"read-only" in shown and b"'yes' is no risk" in shown
    assert risks(desk) == {"get_a": "L0", "note": "L1", "post": "L2"}


@pytest.mark.parametrize(
    "name, result", [("git_log", "ran"), ("git_push", "denies"), ("git_push_tag", "ran")]
)
def test_a_name_overrules_a_pattern_and_a_long_pattern_a_short(desk, model, name, result):
    desk.tool(name, "echo ran")
    desk.configure(policy={"Git_*": "allow", "git_pu*": "deny", "git_push_tag": "allow"})
    (got,) = results_of(desk, model, Call(name))
    assert result in got


def test_the_best_match_is_described_first(desk, model, mock):  # noqa: F811
    mock.offer(*many(200))
    mock.add("--risk", "L0")
    (described,) = results_of(desk, model, more(describe="gist k154x"))
    assert described.index("mock_list_gist_154") < described.index("mock_list_gist_104")
