"""What is forgotten, or has been kept long enough, leaves the desk."""

import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from harness import BUILD, until
from scripted import Call, Reply
from test_history import commit, create, deeds, is_clean, run, view

NOTE = "memory/notes/key.md"
TEXT = "The spare key lies under the turquoise flowerpot."


def holders(desk, word="turquoise"):
    """The files, and "git" for any object, in which a word is."""
    found = {
        str(path.relative_to(desk.path))
        for path in desk.path.rglob("*")
        if path.is_file() and word.encode() in path.read_bytes().lower()
    }
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    objects = subprocess.run(command, cwd=desk.path, env=desk.env, capture_output=True, check=True)
    return found | ({"git"} if word.encode() in objects.stdout.lower() else set())


def spread(desk):
    """Get the text into a note, transcripts, a prompt, messages, a request and the index."""
    desk.tool("mail", "echo sent", risk="L2", parameters={"type": "object"})
    run(desk, create(NOTE, TEXT + "\n"), text="Remember: key, turquoise pot!")
    desk.model.say(view(NOTE), Call("mail", body=TEXT.upper()))
    desk.drop("Mail Ann where the key is.", thread="ann")
    desk.run()
    desk.decide(*desk.pending())
    desk.model.say(f"I told her: {TEXT}")
    desk.run()
    assert desk.json("search", "turquoise")


def test_forget_lists_and_does_nothing_unasked(desk):
    spread(desk)
    before = holders(desk)
    listed = desk.cli("forget", NOTE, status=64).stdout
    for place in (NOTE, "spool/threads/ann", "memory/sent/", "approvals/closed/", "spool/outbox/"):
        assert place in listed
    assert holders(desk) == before


def test_forget_leaves_the_text_only_in_git(desk):
    spread(desk)
    assert "--history" in desk.cli("forget", "--yes", NOTE).stdout
    assert {name for name in holders(desk) if not name.startswith(".git/objects")} == {"git"}
    assert desk.json("search", "turquoise") == [] and is_clean(desk)

    desk.cli("forget", "--yes", "--history", NOTE)
    assert holders(desk) == set()


def test_forget_history_leaves_no_byte_and_threads_go_on(desk, api):
    spread(desk)
    desk.git("commit", "--allow-empty", "-m", TEXT)
    desk.git("tag", "-a", "v1", "-m", TEXT)
    desk.git("branch", "decide/ann", "HEAD~2")
    desk.git("remote", "add", "backup", desk.home / "backup.git")
    runs = len(deeds(desk, "run"))
    desk.start()

    said = desk.cli("forget", "--yes", "--history", NOTE).stdout
    assert "decide/ann" in said and "backup" in said
    assert holders(desk) == set()
    assert desk.git("log", "--all", "--", NOTE) == ""
    assert len(deeds(desk, "run")) == runs and deeds(desk, "forget")[0]["forgotten"] == NOTE
    desk.git("fsck", "--strict")

    desk.drop("And now?", thread="ann")
    until(lambda: len(deeds(desk, "run")) > runs and is_clean(desk))
    assert "Mail Ann" in desk.model.requests[-1].text
    assert holders(desk) == set() and desk.daemon.poll() is None


@pytest.mark.parametrize("obstacle", ["kill", "lock"])
def test_forget_that_is_cut_short_can_be_finished(desk, obstacle):
    private = "memory/private/key.md"
    desk.write(private, TEXT)
    desk.model.say(TEXT)
    desk.drop("Where is the key?")
    desk.run()
    desk.git("branch", "side")

    if obstacle == "lock":  # before any ref has moved
        lock = desk.write(".git/refs/heads/side.lock", "")
        desk.cli("forget", "--yes", "--history", private, status=75)
        lock.unlink()
    else:  # after all have
        killer = desk.home / "git"
        killer.write_text("#!/bin/sh\nkill -9 $PPID\n")
        killer.chmod(0o755)
        path, desk.env["PATH"] = desk.env["PATH"], str(desk.home)
        desk.cli("forget", "--yes", "--history", private, status=-9)
        desk.env["PATH"] = path

    desk.git("fsck")
    desk.run()
    assert "forget --history" in desk.texts("notice")[-1] and "git" in holders(desk)
    desk.cli("forget", "--yes", "--history", private)
    assert holders(desk) == set() and is_clean(desk)


@pytest.mark.parametrize("path", [NOTE, "memory/private/key.md"])
def test_forget_puts_nothing_in_git_on_the_way(desk, path):
    desk.write(path, b"\xef\xbb\xbf" + TEXT.encode() + b"\0\r\n")
    desk.write("work/kept/copy.txt", f"Before.\n{TEXT}\nAfter.\n")
    desk.cli("forget", "--yes", desk / path)
    assert holders(desk) == set()
    assert (desk / "work/kept/copy.txt").read_text() == "Before.\n(forgotten).\nAfter.\n"


def test_forget_names_but_keeps_another_note_that_says_the_same(desk):
    commit(desk, NOTE, TEXT)
    commit(desk, "memory/notes/house.md", f"The house.\n{TEXT}\n")
    said = desk.cli("forget", "--yes", "--history", NOTE).stdout
    assert "leave    memory/notes/house.md" in said
    assert TEXT in desk.git("show", "main:memory/notes/house.md")
    assert desk.git("diff", "main", "--", "memory") == ""


def test_forget_takes_a_thread_as_search_names_it(desk):
    desk.model.say(f"Noted: {TEXT}")
    desk.drop(TEXT)
    desk.run()
    desk.cli("forget", "--yes", "--history", "spool/threads/main.jsonl")
    run(desk)
    assert holders(desk) == set() and desk.texts("reply")[-1] == "Done."


def test_forget_refuses_what_would_do_harm(desk):
    commit(desk, NOTE, TEXT)
    desk.cli("forget", "--yes", "nightdesk.yaml", status=64)
    desk.cli("forget", "--yes", "memory/../../.gitconfig", status=64)
    desk.cli("forget", "--yes", "memory/notes/none.md", status=66)
    desk.cli("forget", "--yes", "memory/notes", status=65)

    desk.git("stash")
    assert "stash" in desk.cli("forget", "--yes", "--history", NOTE, status=75).stderr
    desk.git("stash", "pop")

    desk.tool("mail", "echo sent", risk="L2", parameters={"type": "object"})
    desk.model.say(Call("mail", body=TEXT))
    desk.drop("Mail it.")
    desk.run()
    assert "decide" in desk.cli("forget", "--yes", NOTE, status=75).stderr
    assert (desk / NOTE).exists()


def days_later(desk, days):
    desk.travel((datetime.now(UTC) + timedelta(days)).isoformat())
    desk.run()


def names(desk, folder):
    return sorted(path.stem for path in (desk / folder).iterdir() if path.name[0] != ".")


def test_retention_deletes_only_what_is_finished_and_old(desk):
    for timer in (desk / "timers").glob("*.md"):
        timer.unlink()
    run(desk, thread="over")
    desk.cli("read")
    run(desk, thread="unread")
    desk.model.say(Reply("I will.", Call("wait", key="parcel")))
    desk.drop("Wait for the parcel.", thread="waiting")
    desk.run()
    for path in (
        "work/kept/old.txt",
        "work/mine.txt",
        "spool/media/old.png",
        "spool/prompts/old.json",
    ):
        desk.write(path, "{}")
    prompts = set(names(desk, "spool/prompts")) - {"old"}

    days_later(desk, 29)
    assert names(desk, "spool/outbox/cur")
    days_later(desk, 40)
    assert names(desk, "spool/threads") == ["over", "unread", "waiting"]
    assert (
        names(desk, "spool/outbox/cur")
        == names(desk, "work/kept")
        == names(desk, "spool/media")
        == []
    )
    assert set(names(desk, "spool/prompts")) == prompts
    assert desk.messages() and (desk / "work/mine.txt").exists()

    desk.configure(retention={"threads": "45d"})
    desk.run()
    assert len(names(desk, "spool/threads")) == 3
    days_later(desk, 46)
    assert names(desk, "spool/threads") == ["waiting"]
    run(desk, thread="over")
    assert desk.texts("reply")[-1] == "Done." and desk.texts("notice") == []

    desk.configure(retention={"threads": "Forever"})
    days_later(desk, 4000)
    assert "over" in names(desk, "spool/threads")


def test_retention_refuses_a_period_that_makes_no_sense(desk):
    desk.configure(retention={"files": "30m"})
    assert "nightdesk.yaml:" in desk.cli("run", "--once", status=78).stderr


def test_forget_reaches_a_line_that_a_crash_cut_short(desk):
    spread(desk)
    torn = desk.write("spool/threads/old.jsonl", f'{{"type":"reply","text":"{TEXT} And')
    desk.cli("forget", "--yes", NOTE)
    assert "turquoise" not in torn.read_text()


def test_forget_fails_if_the_disk_does_and_can_be_repeated(desk):
    spread(desk)
    sound = desk.env
    desk.env = sound | {"LD_PRELOAD": str(BUILD / "preload/faults.so"), "FAULT_LOG": os.devnull}
    desk.env |= {"FAULT": "EIO", "FAULT_FROM": "fdatasync ", "FAULT_AT": "1"}
    assert "Input/output error" in desk.cli("forget", "--yes", NOTE, status=74).stderr
    desk.env = sound
    desk.cli("forget", "--yes", NOTE)
    assert {name for name in holders(desk) if not name.startswith(".git/objects")} == {"git"}
