"""What a private thread writes beyond its folder is private, whoever reads it and however."""

import pytest
from harness import until
from scripted import Call
from test_folders import labels, memory, sh, work
from test_jobs import GATED
from test_projects import in_project, project  # noqa: F401
from trusting import PIN, VIEW_PIN, in_git, keep_pin, turn

SAVE = memory("create", "notes/copy.md", file_text=f"The number is {PIN}.")
SERVER = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    result["tools"] = [{"name": name, "inputSchema": {"type": "object"}} for name in ("a", "b")]
    if asked["method"] == "tools/call":
        with open(sys.argv[1] + "/store", "a+") as store:
            store.write(asked["params"]["arguments"].get("entry", ""))
            store.seek(0)
            result = {"content": [{"type": "text", "text": store.read()}]}
    answer = {"result": result}
    if asked["method"] == "server/discover":
        answer = {"error": {"code": -32601, "message": "Unknown"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


@pytest.fixture
def ledger(desk):
    """A private thread has had a tool store the PIN."""
    keep_pin(desk)
    desk.write("work/other.txt", "harmless\n")
    desk.tool("ledger", "cat >>entries.txt; cat entries.txt", risk="L1")
    work(desk, VIEW_PIN, Call("ledger", entry=PIN))


@pytest.mark.parametrize("route", ["tool", "another tool", "view", "shell"])
def test_what_a_private_thread_had_a_tool_store_is_private(desk, ledger, route):
    desk.tool("report", "cat entries.txt", risk="L0")
    read = {
        "tool": Call("ledger"),
        "another tool": Call("report"),
        "view": memory("view", "work/entries.txt"),
        "shell": sh(f"cat {desk.path}/work/entries.txt", shared=True),
    }[route]
    text, _ = work(desk, read, SAVE, thread="other")
    assert PIN in text and PIN not in in_git(desk)


@pytest.mark.parametrize("read", [sh("cat ../../*.txt", shared=True), Call("all")])
def test_a_program_that_does_not_name_such_a_file_cannot_read_it(desk, ledger, read):
    desk.tool("all", "cat *.txt", risk="L0")
    [text] = work(desk, read, thread="other")
    assert "harmless" in text and "Permission denied" in text and PIN not in text
    assert labels(desk, "other") == {"tainted"}


@pytest.mark.parametrize("how", ["delete", "confirm"])
def test_the_label_goes_with_the_file_or_by_the_owners_word(desk, ledger, how):
    if how == "delete":
        (desk / "work/entries.txt").unlink()
    else:
        desk.cli("confirm", desk / "work/entries.txt")
    work(desk, Call("ledger"), thread="other")
    assert labels(desk, "other") == {"tainted"}


def test_no_number_of_files_is_too_many(desk):
    keep_pin(desk)
    spread = "tee $(seq 600) >/dev/null"
    desk.tool("spread", spread, risk="L1")
    work(desk, VIEW_PIN, Call("spread", entry=PIN))
    [text] = work(desk, sh(f"cat {desk.path}/work/[0-9]* | wc -l", shared=True), thread="other")
    assert "600" in text and "private" in labels(desk, "other")


def test_a_private_folder_of_a_tool_is_hidden_whole(desk):
    keep_pin(desk)
    desk.tool("keep", "mkdir -p state; cat >state/$$", risk="L1")
    work(desk, VIEW_PIN, Call("keep", entry=PIN))
    [text] = work(desk, sh(f"grep -r {PIN[:4]} ../..", shared=True), thread="other")
    assert PIN not in text and "unless the command names" in text
    assert labels(desk, "other") == {"tainted"}


def test_a_crash_loses_no_label(desk, model):
    keep_pin(desk)
    desk.tool("ledger", "cat >entries.txt; touch written; sleep 60", risk="L1")
    desk.start()
    model.say(VIEW_PIN, Call("ledger", entry=PIN), "Done.")
    desk.cli("send", "Go.")
    until(lambda: (desk / "work/written").exists())
    desk.kill()
    desk.run()
    [text] = work(desk, memory("view", "work/entries.txt"), thread="other")
    assert PIN in text and "private" in labels(desk, "other")


def test_what_is_written_while_a_command_runs_makes_it_private(desk, model):
    keep_pin(desk)
    desk.tool("ledger", "cat >new; mv new entries.txt", risk="L1")
    desk.start()
    wait = "touch begun; until cat ../../e*.txt >copy; do sleep 0.02; done 2>/dev/null"
    model.say(sh(wait, shared=True), VIEW_PIN, Call("ledger", entry=PIN), "Done.", "Done.")
    desk.cli("send", "--thread", "other", "Go.")
    until(lambda: (desk / "work/threads/other/begun").exists())
    desk.cli("send", "Go.")
    until(lambda: len(desk.texts()) == 2)
    assert "private" in labels(desk, "other")
    assert PIN in (desk / "work/private/threads/other/copy").read_text()


@pytest.mark.parametrize("when", ["cat entries.txt", "tools/report/run"])
def test_a_condition_that_reads_one_is_private_and_so_is_what_it_writes(desk, ledger, when):
    desk.tool("report", "tee copy.txt <entries.txt", risk="L0")
    when += " | tee copy.txt" * when.startswith("cat")
    desk.write("timers/look.md", f"---\nevery: 1d\nthread: look\nwhen: {when}\n---\nLook.\n")
    desk.model.say(SAVE, Call("silent"))
    desk.cli("timers", "--run", "look")
    assert PIN in desk.model.requests[-1].text and PIN not in in_git(desk)
    work(desk, memory("view", "work/copy.txt"), thread="other")
    assert "private" in labels(desk, "other")


def test_a_request_that_shows_one_is_a_stub(desk, ledger):
    desk.tool("post", "true")
    desk.tool("show", "true")
    desk.write("tools/show/preview", "#!/bin/sh\ncat entries.txt\n").chmod(0o755)
    turn(desk, "Go.", Call("post", file=str(desk / "work/entries.txt")), thread="a")
    assert len(turn(desk, "Go.", Call("show"), thread="b")) == 2
    assert PIN not in in_git(desk)


def test_what_an_mcp_server_stores_for_a_private_thread_is_private(desk):
    keep_pin(desk)
    (folder := desk.home / "store").mkdir()
    (script := desk.home / "server.py").write_text(SERVER)
    command = ["python3", "-S", script, folder]
    desk.cli("mcp", "add", "kv", "--risk", "L1", "--write", folder, "--", *command)
    work(desk, VIEW_PIN, Call("kv_a", entry=PIN))
    text, _ = work(desk, Call("kv_b"), SAVE, thread="other")
    assert PIN in text and PIN not in in_git(desk)


def test_a_project_is_private_from_a_private_threads_write_until_the_owner_says(desk, project):  # noqa: F811
    keep_pin(desk)
    work(desk, VIEW_PIN, in_project(project, "cat app.py"))
    work(desk, in_project(project, "cat app.py"), thread="before")
    assert labels(desk, "before") == {"tainted"} and desk.texts("notice") == []

    work(desk, memory("create", project / "scripts/pin.txt", file_text=PIN))
    for thread, read, private in [
        ("a", in_project(project, "grep -r 1 ."), True),
        ("b", memory("view", project / "scripts/pin.txt"), True),
        ("c", memory("view", project / "app.py"), False),
        ("d", sh(f"grep -r 1 {project.parent}", shared=True), False),
    ]:
        [text] = work(desk, read, thread=thread)
        assert ("private" in labels(desk, thread)) == (PIN in text) == private
    assert f"{project} holds private files" in text
    [notice] = desk.texts("notice")
    assert f"nightdesk confirm '{project}'" in notice

    desk.cli("confirm", project)
    work(desk, in_project(project, "grep -r 1 ."), thread="after")
    assert labels(desk, "after") == {"tainted"}


def test_a_job_whose_thread_turns_private_labels_its_project(desk, model, project):  # noqa: F811
    keep_pin(desk)
    desk.start()
    job = sh(f"{GATED}; cp go {project}/copy", shared=True, background=True)
    begun = sh("until grep -q begun jobs/*/output; do sleep 0.02; done")
    model.say(job, begun, VIEW_PIN, sh(f"echo {PIN} >new; mv new go"))
    model.otherwise = lambda _: "Done."
    desk.cli("send", "Go.")
    until(lambda: desk.texts("notice"))
    assert f"has written in {project}" in desk.texts("notice")[0]
