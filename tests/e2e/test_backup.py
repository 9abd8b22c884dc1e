"""backup and restore, and the mirror."""

import os
import shutil
import subprocess
import tarfile
import threading

import pytest
from gated import ask_to_publish, closed, published
from harness import BUILD, Desk, until
from scripted import Call

KEY = "sk-care-0123456789abcdef"


@pytest.fixture
def copy(tmp_path, model):
    """A second machine's home."""
    (tmp_path / "second").mkdir()
    copy = Desk(tmp_path / "second", model)
    yield copy
    copy.close()


def carry_over(desk, copy, *options):
    desk.cli("backup", *options, desk.home / "backup")
    copy.cli("restore", desk.home / "backup")


def test_a_restored_desk_has_all_but_the_secrets_and_starts_paused(desk, copy, model):
    desk.cli("secret", "set", "TOKEN", stdin=KEY)
    files = ["work/a b\n.txt", "work/secrets", "memory/private/pin.md", "memory/notes/cat.md"]
    for path in files:
        desk.write(path, "Biscuit\n")
    desk.drop("My name is Ann.")
    desk.run()
    desk.drop("What is my name?")
    desk.cli("resume")
    carry_over(desk, copy)

    assert (desk.home / "backup").stat().st_mode & 0o777 == 0o600
    with tarfile.open(desk.home / "backup") as tar:
        assert not any(KEY.encode() in tar.extractfile(m).read() for m in tar if m.isfile())
    assert [(copy / path).read_text() for path in files] == ["Biscuit\n"] * 4
    assert copy.path.stat().st_mode & 0o777 == 0o700
    assert copy.git("rev-parse", "HEAD") == desk.git("rev-parse", "HEAD")
    assert copy.json("status")["paused"]
    copy.run()
    assert len(model.requests) == 1
    assert "restored from a backup" in copy.texts("notice")[0]

    copy.cli("resume")
    copy.run()
    assert "My name is Ann." in model.requests[1].text
    assert copy.git("status", "--porcelain") == ""
    assert not desk.json("status")["paused"]


def test_a_backup_that_is_unpacked_by_hand_starts_paused_too(desk, copy, model):
    desk.drop("Hello.")
    desk.cli("backup", desk.home / "backup")
    copy.path.mkdir()
    subprocess.run(["tar", "-xf", desk.home / "backup", "-C", copy.path], check=True)
    copy.run()
    assert model.requests == []


@pytest.mark.parametrize("state", ["open", "moved", "approved"])
def test_an_approval_in_a_backup_is_asked_for_again(desk, copy, state):
    request = ask_to_publish(desk)
    if state != "open":
        desk.decide(request)
    if state == "approved":
        desk.cli("pause")
        desk.run()
    carry_over(desk, copy)
    copy.cli("resume")
    copy.run()

    [again] = copy.pending()
    assert again.name != request.name
    assert "may have been made already" in again.read_text()
    assert closed(copy, request)["decision"] == "reissued"
    copy.cli("approve", request.stem, status=66)
    assert published(copy) == []

    copy.decide(again)
    copy.run()
    assert published(copy) == [{"title": "Hello"}]
    assert "receipt" in copy.model.requests[-1].last


def test_a_call_that_was_under_way_is_not_made_again(desk, copy):
    request = ask_to_publish(desk, after="exec sleep 60", idempotent=True)
    desk.start()
    desk.decide(request)
    until(lambda: published(desk))
    desk.kill()
    carry_over(desk, copy)
    copy.cli("resume")
    copy.run()
    assert len(published(copy)) == 1
    assert any("is unknown" in text for text in copy.texts("notice"))


def test_a_backup_waits_for_no_tool_and_doubts_its_call(desk, copy, model):
    desk.tool("slow", "touch begun; until [ -e go ]; do sleep 0.05; done; echo done", risk="L1")
    model.say(Call("slow"))
    desk.start()
    desk.drop("Go.")
    until((desk / "work/begun").exists)
    carry_over(desk, copy)
    (desk / "work/go").touch()
    until(lambda: desk.texts("reply"), "the daemon to go on")
    assert "done" in model.requests[-1].results[0]

    copy.cli("resume")
    copy.run()
    assert "unknown" in model.requests[-1].results[0]


def test_the_daemon_answers_at_each_stage_of_a_backup(desk, copy, model):
    """tar is held up before and after the short step in which the log is copied."""
    real, gate = shutil.which("tar"), desk.home / "gate"
    slow = desk.home / "bin/tar"
    slow.parent.mkdir()
    slow.write_text(
        f'#!/bin/sh\n{real} "$@"; status=$?\n'
        'case "$*" in *--newer*|*restored.json*) exit $status;; esac\n'
        f"touch {gate}; while [ -e {gate} ]; do sleep 0.02; done; exit $status\n"
    )
    slow.chmod(0o755)
    desk.start()
    desk.cli("send", "--wait", "Before.")
    env = desk.env | {"PATH": f"{slow.parent}:{desk.env['PATH']}"}
    backup = subprocess.Popen([BUILD / "nightdesk", "backup", desk.home / "backup"], env=env)
    for text in ("After the transcripts.", "After the log."):
        until(gate.exists)
        model.say("Long. " * 30_000)  # enough for a checkpoint
        desk.drop(text)
        until(
            lambda text=text: text in str(desk.transcript()) and not desk.json("status")["backlog"]
        )
        assert desk.cli("status", "--check").stdout == "OK\n"
        gate.unlink()
    assert backup.wait() == 0
    until(lambda: desk.git("log", "--oneline").count("Run main") == 3)

    copy.cli("restore", desk.home / "backup")
    copy.run()
    said = str(copy.transcript())
    assert "After the transcripts." in said and "After the log." not in said
    assert len(copy.texts("reply")) == 1 and copy.git("log", "--oneline").count("Run main") == 2


def test_a_backup_of_a_busy_desk_loses_and_repeats_nothing(desk, copy, model):
    def flood():
        for number in range(150):
            desk.cli("send", "--thread", f"t{number}", "Hello.")
            sent.append(f"t{number}")

    sent = []
    desk.start()
    sender = threading.Thread(target=flood)
    sender.start()
    until(lambda: len(sent) > 30)
    before = set(sent)
    carry_over(desk, copy)
    sender.join()
    until(lambda: len(list((desk / "spool/outbox/new").iterdir())) >= 150)

    copy.cli("resume")
    copy.run()
    for each, expected in [(desk, set(sent)), (copy, before)]:
        answered = [message["thread"] for message in each.messages("reply")]
        assert len(answered) == len(set(answered)) and expected <= set(answered)
    copy.git("fsck", "--strict")
    assert copy.git("status", "--porcelain") == ""


def test_a_backup_is_encrypted_to_a_recipient(desk, copy):
    for name in ["key", "other"]:
        subprocess.run(["age-keygen", "-o", desk.home / name], check=True, capture_output=True)
    recipient = subprocess.check_output(["age-keygen", "-y", desk.home / "key"], text=True).strip()
    desk.cli("secret", "set", "TOKEN", stdin=KEY)
    path = desk.cli("backup", "--secrets", "-r", recipient, desk.home).stdout.strip()
    assert path.endswith(".tar.gz.age")

    assert "--identity" in copy.cli("restore", path, status=65).stderr
    copy.cli("restore", "-i", desk.home / "other", path, status=65)
    copy.cli("restore", "-i", desk.home / "key", path)
    assert (copy / "secrets/TOKEN").read_text().strip() == KEY


def test_a_backup_goes_through_a_pipe(desk, copy):
    script = '"$0" backup - | "$0" restore - "$1"'
    subprocess.run(["sh", "-c", script, BUILD / "nightdesk", copy.path], env=desk.env, check=True)
    assert copy.json("status")["paused"]


def test_a_backup_that_fails_keeps_the_one_before(desk):
    target = desk.home / "backup"
    target.write_text("earlier")
    assert "no backup was made" in desk.cli("backup", "-r", "nobody", target, status=74).stderr
    assert [path.read_text() for path in desk.home.glob("backup*")] == ["earlier"]
    assert "outside" in desk.cli("backup", desk / "memory", status=73).stderr
    os.mkfifo(desk.home / "fifo")
    desk.cli("backup", desk.home / "fifo", status=73)


def test_restore_overwrites_nothing_and_leaves_nothing_of_a_bad_backup(desk, copy):
    backup = desk.home / "backup"
    desk.cli("backup", backup)
    assert "not empty" in desk.cli("restore", backup, status=73).stderr

    backup.write_bytes(backup.read_bytes()[:-4])
    copy.cli("restore", backup, status=65)
    subprocess.run(["tar", "-czf", backup, "-C", desk.path, "."], check=True)
    assert "not made by" in copy.cli("restore", backup, status=65).stderr
    assert list(copy.path.iterdir()) == []


def test_a_restore_that_cannot_pause_the_desk_leaves_nothing(desk, copy):
    desk.run()
    desk.cli("backup", desk.home / "backup")
    copy.env |= {"LD_PRELOAD": str(BUILD / "preload/faults.so"), "FAULT_LOG": os.devnull}
    copy.env |= {"FAULT": "EIO", "FAULT_FROM": "fdatasync ", "FAULT_AT": "1"}
    said = copy.cli("restore", desk.home / "backup", status=74).stderr
    assert "was not restored" in said and "Input/output error" in said
    assert list(copy.path.iterdir()) == []


def mirror_of(desk):
    mirror = desk.home / "mirror.git"
    desk.git("init", "--bare", mirror)
    return lambda: desk.git("rev-parse", "main", cwd=mirror, check=False)


def test_the_mirror_follows_the_desk_unless_it_is_paused(desk):
    mirrored = mirror_of(desk)
    desk.configure(mirror="~/mirror.git")
    desk.drop("Hello.")
    desk.run()
    first = desk.git("rev-parse", "main")
    assert mirrored() == first

    desk.cli("pause")
    desk.write("memory/notes/a.md", "A.\n")
    desk.run()
    assert mirrored() == first != desk.git("rev-parse", "main")
    desk.start()
    desk.cli("resume")
    until(lambda: mirrored() == desk.git("rev-parse", "main"))


def test_a_mirror_that_fails_is_told_of_once_and_never_forced(desk):
    desk.configure(mirror=str(desk.home / "mirror.git"))
    for _ in range(2):
        desk.drop("Hello.")
        desk.run()
    assert len(desk.texts("reply")) == 2
    assert ["mirror is behind" in text for text in desk.texts("notice")] == [True]

    mirrored = mirror_of(desk)
    desk.run()
    pushed = mirrored()
    assert pushed == desk.git("rev-parse", "main")
    assert "mirror.git" in desk.cli("forget", "-y", "--history", "memory/instructions.md").stdout
    desk.run()
    assert mirrored() == pushed
    assert "--force" in desk.cli("doctor", status=69).stdout


def test_a_mirror_with_a_password_is_refused(desk):
    desk.configure(mirror="https://ann:hunter2@127.0.0.1:1/desk.git")
    assert "password" in desk.cli("run", "--once", status=78).stderr
