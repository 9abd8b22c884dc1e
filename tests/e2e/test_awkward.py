"""A desk that is handled roughly, while the daemon runs or while it is down."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import harness
import pytest
from harness import BUILD, until
from scripted import Call, Fail

NOBODY = 65534


@pytest.fixture(autouse=True)
def no_reviews(desk):
    desk.never_dream()


@contextlib.contextmanager
def stopped(desk):
    desk.daemon.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, desk.daemon.pid, os.WSTOPPED)
    try:
        yield
    finally:
        desk.daemon.send_signal(signal.SIGCONT)


def answered(desk, text):
    """Send text, and wait until the model has seen it and the owner has a reply."""
    known = len(desk.messages("reply"))
    desk.cli("send", text)
    until(lambda: len(desk.messages("reply")) > known or desk.daemon.poll() is not None)
    assert desk.daemon.poll() is None, desk.log.read_text()
    return text in desk.model.requests[-1].text


def test_nothing_is_missed_when_inotify_overflows(desk, model):
    desk.tool("publish", "touch published")
    model.say(Call("publish"))
    desk.start()
    desk.drop("Publish.", thread="gated")
    [request] = until(desk.pending)

    with stopped(desk):
        noise = [desk / "spool/inbox/new" / name for name in [".a", ".b"]]
        noise[0].touch()
        for turn in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())):
            noise[turn % 2].rename(noise[1 - turn % 2])
        desk.drop("Lost in the noise?")
        desk.decide(request)
        desk.write("timers/new.md", "---\nevery: 1s\n---\nTick.\n")
        desk.write("memory/notes/late.md", "Written unheard.\n")

    until((desk / "work/published").exists)
    for text in ["Lost in the noise?", "Tick."]:
        until(lambda text=text: any(text in request.last for request in model.requests), text)
    until(lambda: desk.git("ls-files", "memory/notes/late.md"))


def test_of_daemons_that_start_together_one_does_the_work(desk, model):
    for number in range(20):
        desk.drop(f"Message {number}", thread=f"t{number}")
    command = [BUILD / "nightdesk", "run"]
    daemons = [subprocess.Popen(command, env=desk.env, stderr=subprocess.DEVNULL) for _ in "abcd"]
    try:
        until(lambda: [daemon.poll() for daemon in daemons].count(os.EX_TEMPFAIL) == 3)
        until(lambda: len(desk.messages()) == 20)
    finally:
        for daemon in daemons:
            daemon.terminate()
    assert sorted(daemon.wait() for daemon in daemons) == [0, 75, 75, 75]
    assert len(model.requests) == 20


FOLDERS = """spool/inbox spool/outbox spool/threads spool/stage spool/control spool/cache
    spool/prompts approvals memory timers tools work secrets""".split()


def delete(path):
    shutil.rmtree(path)


def replace_with_a_copy(path):
    old = path.rename(path.with_name(".old"))
    copy = shutil.copytree(old, path.with_name(".copy"))
    shutil.rmtree(old)
    shutil.rmtree(path, ignore_errors=True)
    copy.rename(path)


@pytest.mark.parametrize("mishap", [delete, replace_with_a_copy])
def test_work_goes_on_when_a_folder_is_lost(desk, model, mishap):
    desk.start()
    assert answered(desk, "Before.")
    for folder in FOLDERS:
        until(lambda: not os.listdir(desk / "spool/inbox/cur"))
        with stopped(desk):
            (desk / folder).mkdir(exist_ok=True)
            mishap(desk / folder)
        assert answered(desk, f"After {folder}.")

    desk.tool("publish", "touch published")
    until(lambda: answered(desk, "Is there a tool?") and "publish" in model.requests[-1].tools)
    model.say(Call("publish"))
    desk.drop("Publish.")
    desk.decide(*until(desk.pending))
    until((desk / "work/published").exists)
    desk.cli("pause")
    desk.stop()
    desk.cli("resume")
    desk.run()
    assert desk.git("status", "--porcelain") == ""


@pytest.mark.parametrize("folder", ["spool", "."])
def test_a_daemon_whose_log_was_replaced_stops_and_the_next_goes_on(desk, folder):
    desk.start()
    assert answered(desk, "Before.")
    with stopped(desk):
        replace_with_a_copy((desk / folder).resolve())
    desk.drop("After.")

    daemon, desk.daemon = desk.daemon, None
    try:
        assert until(daemon.poll) == os.EX_IOERR
    finally:
        daemon.kill()
    assert "spool/log was deleted or replaced" in desk.log.read_text()
    assert "is a copy of another" in desk.run().stderr
    desk.cli("resume")
    desk.run()
    assert len(desk.messages("reply")) == 2


def test_odd_things_in_the_spool_stop_nothing(desk):
    new = desk / "spool/inbox/new"
    os.mkfifo(new / "fifo.md")
    os.mkfifo(desk / "spool/control/fifo.json")
    (new / "link.md").symlink_to(desk / "nightdesk.yaml")
    (new / "loop.md").symlink_to("loop.md")
    for folder in ["inbox/new/folder", f"inbox/new/{'a' * 16}.md.reason", "control/x", "stage/x"]:
        desk.write(f"spool/{folder}/inside", "Mine.")
    for _ in range(2):
        assert desk.cli("send", "--wait", "Still there?").stdout == "ok\n"
    assert not any("scripted" in request.text for request in desk.model.requests)
    assert len(list((desk / "spool/inbox/dead").glob("*.reason/inside"))) == 1
    assert len(list((desk / "spool").rglob("inside"))) == 4
    assert len(desk.messages("notice")) == 6


@pytest.fixture
def as_owner(desk):
    """Gives the desk to an ordinary user, and runs a command as that user."""
    if os.geteuid() != 0:
        pytest.skip("only root can be two users")
    # Away from pytest's folders and the build, which that user may not be able to reach.
    top = Path(tempfile.mkdtemp())
    for program in BUILD.glob("nightdesk*"):
        shutil.copy(program, top)
    desk.path = Path(shutil.move(desk.path, top))
    desk.env |= {"NIGHTDESK_DIR": str(desk.path), "HOME": str(top)}
    subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", top], check=True)
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "env": desk.env, "cwd": top}
    yield lambda *args: subprocess.run([top / "nightdesk", *args], check=True, **user)
    shutil.rmtree(top)


def test_root_runs_a_users_tools_as_that_user_and_leaves_no_file_of_its_own(
    desk, as_owner, monkeypatch
):
    monkeypatch.setattr(harness, "BUILD", desk.path.parent)
    desk.tool("who", 'echo "$(id -u) $HOME"', sandbox="none")
    desk.write("memory/notes/a.md", "The boiler was serviced in March.")
    subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", desk.path], check=True)
    assert desk.cli("tool", "who").stdout == f"{NOBODY} {pwd.getpwuid(NOBODY).pw_dir}\n"
    desk.run()
    assert "a.md" in desk.cli("search", "boiler").stdout
    assert "Set up the desk" in desk.cli("log").stdout
    assert "whole" in desk.cli("doctor", "--offline", status=None).stdout
    desk.cli("forget", "--yes", "--history", "memory/notes/a.md")
    assert [path for path in desk.path.rglob("*") if path.lstat().st_uid == 0] == []


def test_roots_cron_can_feed_a_users_desk(desk, model, as_owner):
    shutil.rmtree(desk / "spool/inbox")
    shutil.rmtree(desk / "spool/control")
    desk.cli("send", "--thread", "sent", "From send.")
    desk.cli("resume")
    for command in ["status", "pending", "timers", "log"]:
        desk.cli(command, status=None)
    desk.cli("search", "anything", status=None)
    desk.cli("secret", "set", "TOKEN", stdin="tok-0123456789")
    assert [path for path in desk.path.rglob("*") if path.lstat().st_uid == 0] == []

    new = desk / "spool/inbox/new"
    new.rename(desk / "spool/kept")
    new.symlink_to(desk.home)
    desk.home.chmod(0o700)
    desk.cli("send", "Where only root may write.", status=os.EX_NOPERM)
    new.unlink()
    (desk / "spool/kept").rename(new)

    (new / "open.md").write_text("From a redirection.")
    (new / "open.md").chmod(0o644)
    (new / "closed.md").write_text("From under umask 077.")
    (new / "closed.md").chmod(0o600)
    as_owner("run", "--once")
    assert len(desk.messages("reply")) == 2
    [notice] = desk.texts("notice")
    assert "closed.md: Permission denied" in notice

    [dead] = (desk / "spool/inbox/dead").glob("*closed.md")
    dead.chmod(0o644)
    as_owner("retry", "--all")
    desk.run()
    assert "umask 077" in model.requests[-1].last
    assert [path for path in desk.path.rglob("*") if path.lstat().st_uid == 0] == []


def test_a_corrupt_transcript_is_set_aside_once_in_fifty_restarts(desk):
    """The first restarts are killed, so that each call of the setting aside is cut short."""
    desk.cli("send", "--wait", "One.")
    for number in range(8):  # enough for a snapshot, or the log would mend the transcript
        desk.drop(f"{number} " * 5000, thread="long")
    desk.run()
    shutil.rmtree(desk / "spool/outbox/new")
    desk.write("spool/threads/main.jsonl", "not a record\n" * 1000)
    desk.cli("send", "Two.")
    faults = {"LD_PRELOAD": str(BUILD / "preload/faults.so"), "FAULT": "crash"}
    clean = desk.env
    for restart in range(1, 51):
        desk.env = clean | faults | {"FAULT_AT": str(restart), "FAULT_LOG": os.devnull}
        desk.cli("run", "--once", status=None)
    desk.env = clean
    desk.cli("send", "--thread", "other", "Three.")
    desk.cli("retry", "--all", status=None)
    desk.run()
    assert len(list((desk / "spool/threads").glob("*.damaged"))) == 1
    assert len([text for text in desk.texts("notice") if "set aside" in text]) == 1
    assert sorted(note["thread"] for note in desk.messages("reply")) == ["main", "other"]


def test_a_tool_has_all_its_arguments_whatever_becomes_of_the_daemon(desk, model):
    desk.tool("count", "touch up; until test -e go; do sleep 0.01; done; wc -c >n", risk="L0")
    model.say(Call("count", text="x" * 100000))
    desk.start()
    desk.drop("Count.")
    until((desk / "work/up").exists)
    count = desk.write("work/n", "")
    with stopped(desk):
        desk.write("work/go", "")
        assert int(until(count.read_text)) > 100000


def test_an_event_that_returns_to_a_new_session_says_what_was_done_for_it(desk, model):
    desk.tool("pay", "echo Receipt 7.", risk="L1")
    model.say(Call("pay", to="Ann"), *[Fail(400)] * 3)
    desk.drop("Pay Ann.")
    desk.run()
    desk.cli("send", "--wait", "Something else.")
    assert "Pay Ann." not in model.requests[-1].text

    desk.cli("retry", "--all")
    desk.run()
    assert '[You called pay:] {"to":"Ann"}' in model.requests[-1].last
    assert "Receipt 7." in model.requests[-1].last
    assert [line for line in desk.transcript() if line["type"] == "input"][-1]["tainted"]


def test_an_abandoned_commit_leaves_nothing_staged_whichever_call_fails(desk):
    desk.run()
    clean, git = desk.env, desk / ".git"
    faults = {"LD_PRELOAD": str(BUILD / "preload/faults.so"), "FAULT": "EIO"}
    for at in range(1, 11):
        shutil.copy(git / "index", git / "nightdesk/index")
        desk.env = clean | {"GIT_INDEX_FILE": str(git / "nightdesk/index")}
        desk.git("rm", "--cached", "nightdesk.yaml")
        desk.write(".git/nightdesk/ref", "")
        desk.env = clean | faults | {"FAULT_AT": str(at), "FAULT_LOG": os.devnull}
        desk.cli("run", "--once", status=None)
        desk.env = clean
        desk.run()
        assert desk.git("status", "--porcelain") == ""
