"""Each line of work has a folder, which carries the labels of whoever wrote in it."""

import os
import re
from datetime import UTC, datetime, timedelta

import pytest
from harness import until
from scripted import Call

PIN = "memory/private/pin.md"


def sh(command, **more):
    return Call("shell", command=command, **more)


def memory(command, path, **more):
    return Call("memory", command=command, path=str(path), **more)


def work(desk, *calls, thread="main"):
    """Play one run, and return the results of its calls."""
    desk.model.say(*calls, "Done.")
    desk.drop("Go.", thread=thread)
    desk.run()
    return desk.model.requests[-1].results[-len(calls) :]


def labels(desk, thread="main"):
    """Those of the last result."""
    last = [record for record in desk.transcript(thread) if record["type"] == "result"][-1]
    return {label for label in ("tainted", "private") if last.get(label)}


def later(desk, **delay):
    desk.never_dream()
    desk.travel((datetime.now(UTC) + timedelta(**delay)).isoformat())


def test_a_sum_sees_only_its_folder_and_leaves_the_thread_clean(desk, model):
    desk.write("work/state.json", "{}")
    desk.write("memory/notes/a.md", "A note.")
    desk.configure(sandbox={"read": ["~/.gitconfig"]})
    command = f"echo $((6*7)) >sum; cat sum; pwd; find {desk.home} -type f"
    [result] = work(desk, sh(command))
    folder = desk / "work/threads/main"
    assert result.split() == ["42", str(folder), str(folder / "sum")]
    assert labels(desk) == set()
    assert f"Your folder: {folder}\n" in model.requests[0].text
    assert "stops after 2m" in model.requests[0].text


def test_shared_reads_the_rest_and_taints(desk):
    desk.write("work/state.json", "state\n")
    desk.configure(sandbox={"read": ["~/.gitconfig"]})
    work(desk, sh("echo theirs >file"), thread="other")
    command = f"cat ../other/file ../../state.json {desk.home}/.gitconfig"
    blind, seeing = work(desk, sh(command), sh(command, shared=True))
    assert "Without `shared`" in blind and "theirs" not in blind
    assert seeing.startswith("theirs\nstate\n[user]") and labels(desk) == {"tainted"}


@pytest.mark.parametrize("shared", [False, True])
def test_removing_everything_touches_nothing_of_anyone_else(desk, shared):
    desk.write("spool/inbox/new/lease.bin", b"\0lease")
    desk.write("work/state.json", "{}")
    desk.run()
    work(desk, sh("echo theirs >file"), thread="other")
    before = {path for path in (desk / "work").rglob("*") if path.is_file()}
    work(desk, sh(f"touch mine; rm -rf ./* ../* {desk / 'work'}", shared=shared))
    assert len(before) >= 3
    assert {path for path in (desk / "work").rglob("*") if path.is_file()} == before


def test_a_tool_writes_its_state_and_its_callers_folder_but_no_others(desk):
    work(desk, sh("echo theirs >file"), thread="other")
    script = "touch state threads/main/made threads/other/made kept/made; cat threads/other/file"
    desk.tool("probe", script, risk="L1")
    assert work(desk, Call("probe")) == ["theirs"]
    assert list((desk / "work").rglob("made")) == [desk / "work/threads/main/made"]
    assert (desk / "work/state").exists()


def test_a_path_that_the_model_is_given_works_for_shell_and_tools(desk, model):
    def path(request):
        return re.search(r"kept as (\S+)\]", request.text)[1]

    desk.tool("size", 'wc -c <"$(jq -r .file)"', risk="L0")
    (desk.home / "a.bin").write_bytes(b"\0abc")
    model.say(
        lambda request: sh(f"wc -c <{path(request)}", shared=True),
        lambda request: Call("size", file=path(request)),
        "Four bytes.",
    )
    desk.cli("send", "--attach", "a.bin", "How large?")
    desk.run()
    assert model.requests[-1].results == ["4", "4"]


def test_a_fresh_session_starts_empty_and_clean_and_is_told_where_the_files_went(desk, model):
    work(desk, sh("echo old >file", shared=True))
    later(desk, hours=7)
    assert work(desk, sh("ls -A")) == ["(no output)"] and labels(desk) == set()
    [aside] = (desk / "work/aside/main").glob("*/file")
    assert aside.read_text() == "old\n"
    assert f"files: {desk / 'work/aside/main'}" in model.requests[-1].text


def test_a_timers_threads_share_a_folder_with_its_taint(desk, model):
    desk.write("timers/watch.md", "---\nevery: 1d\n---\nCompare.")
    desk.never_dream()
    desk.run()
    seen = []
    for day, shared in enumerate([False, False, True, False], 1):
        model.say(sh(f"echo {day} >>days; cat days", shared=shared), Call("silent"))
        later(desk, days=day, minutes=1)
        desk.run()
        thread = max((desk / "spool/threads").glob("watch*")).stem
        results = [record for record in desk.transcript(thread) if record["type"] == "result"]
        seen.append(bool(results[0].get("tainted")))
    assert (desk / "work/threads/@watch/days").read_text().split() == ["1", "2", "3", "4"]
    assert seen == [False, False, True, True]


def test_a_private_folder_is_hidden_from_other_lines_and_their_tools(desk):
    desk.write(PIN, "It is 9912.")
    desk.tool("grep", "grep -R 9912 . 2>/dev/null; :", risk="L0")
    work(desk, sh("echo early >file"))
    results = work(
        desk,
        memory("view", "/memories/private/pin.md"),
        sh("echo 9912 >>file; seq 5000; echo 9912; seq 5000"),
        sh("cat file"),
        Call("grep"),
    )
    assert results[2] == "early\n9912" and "main/file:9912" in results[3]
    whole = re.search(r"the whole is in (\S+)\]", results[1])[1]
    for result in work(
        desk,
        sh(f"grep -R 9912 {desk / 'work'} 2>/dev/null; :", shared=True),
        Call("grep"),
        memory("view", desk / "work/threads/main/file"),
        memory("view", "work/private/threads/main/file"),
        memory("view", "work/private/threads"),
        memory("view", "work"),
        thread="other",
    ):
        assert "9912" not in result and "main/file\n" not in result
    assert labels(desk, "other") == {"tainted"}
    work(desk, memory("view", whole), thread="third")
    assert "private" in labels(desk, "third")


def test_a_folder_that_turns_private_vanishes_from_a_command_that_is_running(desk, model):
    desk.write(PIN, "It is 9912.")
    work(desk, sh("echo early >file"))
    desk.start()
    spy = "touch ready; until [ -e go ]; do sleep 0.02; done; cat ../main/file ../../*/*/main/file"
    model.say(sh(spy, shared=True))
    desk.drop("Look.", thread="other")
    until((desk / "work/threads/other/ready").exists)
    model.say(memory("view", "/memories/private/pin.md"), sh("echo 9912 >file"), "Saved.", "Done.")
    desk.drop("Save it.")
    until(lambda: "Saved." in desk.texts())
    desk.write("work/threads/other/go", "")
    until(lambda: desk.texts().count("Done.") == 2)
    assert "No such file" in model.requests[-1].last and "9912" not in model.requests[-1].text


def test_what_a_private_folder_holds_stays_private_when_it_moves_aside(desk):
    desk.write(PIN, "It is 9912.")
    work(desk, memory("view", "/memories/private/pin.md"), sh("echo 9912 >file"))
    later(desk, hours=7)
    assert work(desk, sh("grep -R 9912 ../.. ; :", shared=True)) == ["(no output)"]
    [aside] = (desk / "work/private/aside/main").glob("*/file")
    assert "9912" in work(desk, memory("view", aside))[0] and "private" in labels(desk)


def test_listing_private_notes_for_the_shell_makes_its_output_private(desk):
    desk.write(PIN, "It is 9912.")
    desk.configure(sandbox={"read": ["memory"]})
    assert work(desk, sh(f"cat {desk / PIN}", shared=True)) == ["It is 9912."]
    assert labels(desk) == {"tainted", "private"}


def test_a_thread_that_leaves_no_file_leaves_no_folder(desk):
    work(desk, sh("true"), thread="../a b")
    assert list((desk / "work/threads").iterdir()) == []


def test_a_link_in_place_of_the_folders_is_named(desk):
    (desk / "work/threads").symlink_to(desk / "secrets")
    [result] = work(desk, sh("ls"))
    assert "work/threads is a file or a link" in result
    assert not (desk / "secrets/main").exists()


def test_the_memory_tool_edits_files_in_the_folder(desk):
    script = desk / "work/threads/main/bin/a b.sh"
    results = work(
        desk,
        memory("create", "./bin/a b.sh", file_text="echo 'one'\n"),
        sh("chmod +x bin/*"),
        memory("str_replace", script, old_str="one", new_str="$two"),
        memory("insert", script, insert_line=0, insert_text="#!/bin/sh"),
        Call("memory", command="rename", old_path=str(script), new_path="./.hidden/run"),
        sh(".hidden/run"),
        memory("delete", "./bin"),
        memory("view", "./.hidden/run"),
    )
    assert results[0] == f"Wrote {script}." and results[5] == "$two"
    assert "#!/bin/sh" in results[7] and not script.parent.exists()
    assert not any(record.get("tainted") for record in desk.transcript())


def test_the_memory_tool_writes_nowhere_else_in_work(desk):
    work(desk, sh("echo theirs >file"), thread="other")
    desk.write("secrets/KEY", "0123456789")
    results = work(
        desk,
        sh(f"ln -s {desk / 'secrets'} link"),
        memory("create", "./../other/file", file_text="mine"),
        memory("create", "work/state.json", file_text="mine"),
        Call("memory", command="rename", old_path="./link", new_path="/memories/notes/a.md"),
        memory("create", "./link/KEY", file_text="mine"),
        memory("view", "./link/KEY"),
    )
    assert all("can only be viewed" in result for result in results[1:4])
    assert (desk / "work/threads/other/file").read_text() == "theirs\n"
    assert os.listdir(desk / "secrets").count("KEY") == 1 and "mine" not in results[-1]
    assert (desk / "secrets/KEY").read_text() == "0123456789"
