"""A desk in a folder that is moved, copied, synced and cleaned, on a machine that runs short."""

import os
import resource
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, PATIENCE, until
from scripted import Call


def ask_to_pay(desk):
    desk.tool("pay", "echo paid", risk="L2")
    desk.model.say(Call("pay"))
    desk.drop("Pay.")


def payments(desk):
    return [r for r in desk.transcript() if r["type"] == "decision" and r.get("ran")]


def go_to(desk, path):
    desk.path = path
    desk.env["NIGHTDESK_DIR"] = str(path)


def problems(desk):
    return desk.cli("status", "--check", status=None).stdout


def findings(desk, check):
    report = desk.cli("doctor", "--offline", status=None).stdout
    return report[report.index(check) :]


def is_committed(desk):
    return not desk.git("--no-optional-locks", "status", "--porcelain")


def stopped(desk):
    daemon, desk.daemon = desk.daemon, None
    return daemon.wait(PATIENCE)


@pytest.mark.parametrize("how", ["moved", "replaced", "its parent moved"])
def test_a_daemon_stops_when_its_desk_leaves_its_path(desk, model, how):
    ask_to_pay(desk)
    (desk.home / "a").mkdir()
    go_to(desk, desk.path.rename(desk.home / "a/desk"))
    desk.start()
    until(desk.pending)
    until(lambda: is_committed(desk))
    old, asked = desk.path, len(model.requests)
    if how == "its parent moved":
        go_to(desk, old.parent.rename(desk.home / "b") / "desk")
    else:
        go_to(desk, old.rename(desk.home / "desk2"))
    if how == "replaced":
        subprocess.run(["cp", "-a", desk.path, old], check=True)
    assert stopped(desk) == 74
    assert f"no longer at {old}" in desk.log.read_text() and str(desk.path) in desk.log.read_text()
    assert len(model.requests) == asked

    desk.decide(desk.pending()[0])
    desk.run()
    assert len(payments(desk)) == 1 and not desk.texts("notice")


@pytest.mark.parametrize("flags", ["-r", "-a"])
@pytest.mark.parametrize("original", ["stays", "is renamed"])
def test_a_copy_starts_paused_so_an_approved_call_is_made_once(desk, flags, original):
    ask_to_pay(desk)
    desk.run()
    desk.decide(desk.pending()[0])
    subprocess.run(["cp", flags, desk.path, desk.home / "copy"], check=True)
    if original == "is renamed":
        go_to(desk, desk.path.rename(desk.home / "renamed"))
    desk.run()
    assert len(payments(desk)) == 1

    go_to(desk, desk.home / "copy")
    assert "is a copy of another" in desk.run().stderr
    assert desk.json("status")["paused"]
    desk.cli("resume")
    desk.run()
    assert not payments(desk) and "may have been made" in desk.pending()[0].read_text()
    assert not desk.json("status")["paused"]


@pytest.mark.parametrize("command, paused", [(["mv"], False), (["cp", "-a"], True)])
def test_a_move_to_another_file_system_is_no_copy(desk, command, paused):
    desk.run()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        if os.stat(other).st_dev == desk.path.stat().st_dev:
            pytest.skip("no second file system")
        subprocess.run([*command, desk.path, other], check=True)
        go_to(desk, Path(other, "desk"))
        desk.run()
        assert desk.json("status")["paused"] == paused


@pytest.mark.parametrize("lack", ["NO_WATCHES", "NO_INSTANCES"])
def test_without_inotify_it_polls_tells_and_recovers(desk, model, lack):
    flag = desk.home / "flag"
    flag.touch()
    desk.env |= {"LD_PRELOAD": str(BUILD / "preload/no_inotify.so"), lack: str(flag)}
    desk.start()
    ask_to_pay(desk)
    desk.decide(until(desk.pending)[0])
    until(lambda: payments(desk))
    desk.write("memory/notes/deep/down.md", "Edited.\n")
    until(lambda: "down.md" in desk.git("ls-files"))
    assert ["fs.inotify.max_user" in text for text in desk.texts("notice")] == [True]
    assert "polls" in findings(desk, "daemon")

    flag.unlink()
    until(lambda: "polls" not in findings(desk, "daemon"))
    model.say("Heard.")
    assert "Heard." in desk.cli("send", "--wait", "Hello?").stdout


def test_a_stopped_daemon_is_not_ok(desk):
    desk.start()
    assert problems(desk) == "OK\n"
    desk.daemon.send_signal(signal.SIGSTOP)
    try:
        assert "has not answered" in desk.cli("status", "--check", status=69).stdout
    finally:
        desk.daemon.send_signal(signal.SIGCONT)
    assert problems(desk) == "OK\n" and not desk.messages()


def test_it_goes_on_though_nobody_reads_its_stderr(desk, model):
    read, write = os.pipe()
    os.set_blocking(write, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(write, bytes(4096))
    os.set_blocking(write, True)
    desk.daemon = subprocess.Popen([BUILD / "nightdesk", "run"], env=desk.env, stderr=write)
    for count in (1, 2):
        desk.drop("Hello?")
        until(lambda count=count: len(desk.texts("reply")) == count)
    assert problems(desk) == "OK\n"
    desk.stop()
    os.close(read), os.close(write)


@pytest.mark.parametrize("hard", [256, 4096])
def test_idle_connections_leave_it_files_to_work_with(desk, hard):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    desk.configure(listen=f"127.0.0.1:{address[1]}")
    with desk.log.open("w") as log:
        desk.daemon = subprocess.Popen(
            [BUILD / "nightdesk", "run"],
            env=desk.env,
            stderr=log,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard)),
        )
    until(lambda: "watching" in desk.log.read_text())
    idle = [socket.socket() for _ in range(250)]
    for connection in idle:
        connection.setblocking(False)
        connection.connect_ex(address)
    assert "ok" in desk.cli("send", "--wait", "Hello?").stdout
    until(lambda: "Run main" in desk.git("log"))
    for connection in idle:
        connection.close()


@pytest.mark.parametrize("folder", ["memory", "timers", "approvals", "memory/notes"])
def test_a_linked_folder_is_named(desk, folder):
    (desk / folder).mkdir(exist_ok=True)
    (desk / folder).symlink_to((desk / folder).rename(desk.home / "elsewhere"))
    desk.start()
    cause = f"{folder} is a symbolic link"
    until(lambda: any(cause in text for text in desk.texts("notice")))
    assert cause in problems(desk) and cause in findings(desk, "disk")


@pytest.mark.parametrize("folder", ["spool", "spool/outbox"])
def test_a_linked_spool_is_refused_by_name(desk, folder):
    (desk / folder).symlink_to((desk / folder).rename(desk.home / "elsewhere"))
    assert f"{folder} is a symbolic link" in desk.cli("run", "--once", status=78).stderr


def fill_private_folders(desk):
    desk.cli("secret", "set", "TOKEN", stdin="a-long-secret")
    desk.write("memory/private/pin.md", "1234\n")
    desk.write("work/state.txt", "A tool's.\n")
    desk.drop("Hello.")
    desk.run()


def test_git_clean_takes_nothing_private(desk):
    fill_private_folders(desk)
    desk.start()
    desk.git("clean", "-fdx")
    desk.git("stash", "--all")
    for path in ("secrets/TOKEN", "memory/private/pin.md", "work/state.txt"):
        assert (desk / path).exists(), path
    desk.cli("send", "--wait", "Still there?")
    assert len(desk.texts()) + len(desk.notes("spool/outbox/cur")) == 2
    assert "Hello." in desk.model.requests[-1].text


def test_what_a_forced_clean_took_is_told_once(desk):
    fill_private_folders(desk)
    desk.start()
    desk.git("clean", "-ffdx", check=False)
    assert stopped(desk) == 74
    assert "Nothing that was acknowledged is lost" not in desk.log.read_text()
    desk.git("clean", "-ffdx")
    desk.cli("send", "Hello again.")
    desk.run()
    desk.run()
    (notice,) = desk.texts("notice")
    assert all(word in notice for word in ("transcripts", "secrets/", "private notes", "work/"))


def test_one_lost_folder_is_told_alone(desk):
    fill_private_folders(desk)
    shutil.rmtree(desk / "secrets")
    desk.run()
    (notice,) = desk.texts("notice")
    assert "secrets/" in notice and "spool/" not in notice and "private" not in notice


def test_conflict_copies_are_neither_run_nor_committed(desk, model):
    desk.never_dream()
    desk.travel("2027-03-01T08:00:00Z")
    copies = ["rent.sync-conflict-20270104-171500-ABCDEFG.md", "rent (conflicted copy).md"]
    for name in ["rent.md", *copies, "rent (Ann's conflicted copy 2027-01-04).md"]:
        desk.write(f"timers/{name}", "---\ncron: 0 9 * * *\n---\nPay the rent.\n")
    litter = [".stfolder/x", ".stversions/timers/rent~20270104-171500.md", ".dropbox.cache/x"]
    litter += ["memory/.obsidian/app.json", "memory/notes/a.md.bak", "memory/notes/._a.md"]
    litter += ["timers/.syncthing.rent.md.tmp", "timers/rent.md~", "memory/notes/.a.md.swo"]
    (desk / ".gitignore").write_text("/spool\n")
    for path in litter:
        desk.write(path, "Litter.\n")
    desk.write("memory/notes/conflict (with Bob).md", "A real note.\n")
    desk.run()
    desk.travel("2027-03-01T09:00:30Z")
    desk.run()
    assert len(model.requests) == 1
    assert ["conflict copy" in text for text in desk.texts("notice")] == [True]
    tracked = desk.git("ls-files").splitlines()
    assert [path for path in tracked if "rent" in path] == ["timers/rent.md"]
    assert not set(litter) & set(tracked) and "memory/notes/conflict (with Bob).md" in tracked


def test_paused_history_is_not_ok(desk):
    desk.write("memory/notes/a.md", "Staged.\n")
    desk.git("add", "memory")
    desk.start()
    until(lambda: "history is paused: changes are staged" in problems(desk))
    assert "commit or unstage" in findings(desk, "repository")
    desk.git("commit", "-m", "Add a note")
    until(lambda: problems(desk) == "OK\n")


def test_a_split_index_is_named_with_a_remedy_that_works(desk):
    desk.git("config", "core.splitIndex", "true")
    desk.git("update-index", "--split-index")
    report = findings(desk, "repository")
    assert "core.splitIndex" in report and "move" not in report
    assert "core.splitIndex" in desk.run().stderr
    remedy = report.split("run '")[1]
    subprocess.run(remedy.split("'")[0], shell=True, cwd=desk.path, env=desk.env, check=True)
    desk.drop("Hello.")
    desk.run()
    assert "Run main" in desk.git("log") and "fault" not in findings(desk, "repository")


@pytest.mark.parametrize("ending", ["--continue", "--abort"])
def test_a_reply_during_a_rebase_is_not_in_its_way(desk, model, ending):
    note = {"command": "create", "path": "/memories/notes/a.md"}
    model.say(Call("memory", **note, file_text="One.\n"), "First.")
    desk.drop("One.")
    desk.run()
    desk.start()
    desk.git("-c", "sequence.editor=sed -i s/^pick/edit/", "rebase", "-i", "HEAD~1")
    model.say(Call("memory", **note, file_text="One.\nTwo.\n"), "Second.")
    desk.cli("send", "--wait", "Two.")
    assert "git rebase" in model.requests[-1].last
    desk.stop()
    desk.run()
    desk.git("rebase", ending)
    desk.run()
    sent = desk.git("grep", "-h", "", "main", "--", "memory/sent")
    assert "First." in sent and "Second." in sent and is_committed(desk)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("habit", ["reset", "stash"])
def test_git_removing_a_request_is_no_rejection(desk, habit, live):
    ask_to_pay(desk)
    desk.git("add", "--all")
    desk.git("commit", "-m", "Add a tool")
    before = desk.git("rev-parse", "HEAD").strip()
    if habit == "stash":
        desk.write("memory/notes/a.md", "Staged, which pauses history.\n")
        desk.git("add", "memory")
    desk.run()
    (request,) = desk.pending()
    if live:
        desk.start()
        until(lambda: habit == "stash" or problems(desk) == "OK\n")
    git = ["stash", "-u"] if habit == "stash" else ["reset", "--hard", before]
    until(lambda: desk.git(*git, check=False))
    if live:
        until(lambda: any("vanished" in text for text in desk.texts("notice")))
        desk.stop()
    desk.run()
    assert desk.pending() == [request] and not list((desk / "approvals/closed").glob("*.md"))
    desk.decide(request)
    desk.run()
    assert len(payments(desk)) == 1
