"""Every run is a commit, in a repository that a person uses too."""

import subprocess
import threading
import time

import pytest
from harness import PATIENCE, until
from scripted import Call

NOTE = "memory/notes/tea.md"
TEAS = "---\nstatus: inferred\n---\nBy hand.\nEND\n"


def create(path, text):
    return Call(
        "memory", command="create", path=path.replace("memory/", "/memories/"), file_text=text
    )


def view(path):
    return Call("memory", command="view", path=path.replace("memory/", "/memories/"))


def append(path, text):
    place = path.replace("memory/", "/memories/")
    return Call("memory", command="str_replace", path=place, old_str="END", new_str=f"{text}\nEND")


def run(desk, *replies, text="Go on.", thread="main"):
    desk.model.say(*replies, "Done.")
    desk.drop(text, thread=thread)
    desk.run()


def deeds(desk, kind):
    """Oldest first."""
    return [deed for deed in desk.json("log", "--limit", 0)[::-1] if deed["kind"] == kind]


def writers(desk, path):
    """Who changed a file, oldest first: a thread, or a person."""
    log = desk.json("log", "--limit", 0)[::-1]
    return [deed.get("thread", deed["author"]) for deed in log if path in deed["files"]]


def is_clean(desk):
    return desk.git("--no-optional-locks", "status", "--porcelain") == ""


def commit(desk, path, text):
    desk.write(path, text)
    desk.git("add", path)
    desk.git("commit", "-m", f"Write {path}")


def test_run_is_a_commit_of_its_own_edits_that_revert_undoes(desk):
    desk.write("memory/notes/mine.md", "A note of my own.\n")
    run(desk, create(NOTE, "Sencha, never with milk.\n"))
    run(desk, create("memory/notes/car.md", "The car is a red hatchback.\n"), thread="other")

    first, _ = deeds(desk, "run")
    trailers = desk.git("show", "-s", "--format=%(trailers:keyonly)", first["commit"]).split()
    assert {"Thread", "Event", "Tool", "Tokens"} <= set(trailers)
    assert (first["thread"], first["files"]) == ("main", [NOTE])
    assert writers(desk, "memory/notes/mine.md") == ["Owner"]
    assert is_clean(desk)

    desk.git("revert", "--no-edit", first["commit"])
    desk.run()
    assert sorted(note.name for note in (desk / "memory/notes").glob("[cmt]*.md")) == [
        "car.md",
        "mine.md",
    ]
    assert is_clean(desk)
    desk.git("fsck", "--strict")


def test_edits_are_committed_while_the_daemon_runs(desk):
    desk.start()
    desk.write("memory/notes/new folder/茶.md", "Tea.\n")
    desk.write("docs/plan.txt", "A plan.\n")
    desk.write("memory/notes/draft.md~", "ignored")
    desk.write("memory/private/health.md", "never in git")
    until(lambda: is_clean(desk))
    desk.tool("hello", "echo hello")
    (desk / "docs/plan.txt").unlink()
    until(lambda: is_clean(desk))

    files = desk.git("-c", "core.quotepath=off", "ls-files", "--stage")
    assert "茶.md" in files and "100755" in files
    assert "plan.txt" not in files and "draft" not in files and "health" not in files


def test_private_folders_stay_out_of_git_without_a_gitignore(desk):
    (desk / ".gitignore").unlink()
    desk.write("secrets/TOKEN", "hunter2-hunter2")
    run(desk, create("memory/private/health.md", "Allergic to nuts.\n"))
    tracked = desk.git("log", "--name-only", "--format=")
    assert not any(name in tracked for name in ("private/", "secrets/", "spool/"))


def test_file_with_a_secret_is_not_committed(desk):
    desk.write("secrets/TOKEN", "hunter2-hunter2")
    desk.write("plan.bin", b"\0binary hunter2-hunter2\n")
    desk.run()
    desk.run()
    (notice,) = desk.texts("notice")
    assert "plan.bin" in notice and "TOKEN" in notice
    assert writers(desk, "plan.bin") == []

    desk.write("plan.bin", "It is in secrets/ now.\n")
    desk.run()
    assert is_clean(desk)


def test_persons_version_is_committed_before_the_run_that_changes_it(desk):
    def edit_by_hand(_):
        desk.write(NOTE, TEAS)
        return view(NOTE)

    def edit_again(_):
        desk.write(NOTE, (desk / NOTE).read_text().replace("By hand", "By hand, twice"))
        return view(NOTE)

    run(desk, edit_by_hand, append(NOTE, "Green."), edit_again, append(NOTE, "Oolong."))
    assert writers(desk, NOTE) == ["Owner", "main", "Owner", "main"]
    assert is_clean(desk)
    (deed,) = desk.json(
        "why", f"{NOTE}:{(desk / NOTE).read_text().splitlines().index('Green.') + 1}"
    )
    assert "Go on." in deed["cause"]


def test_runs_that_write_one_file_are_committed_in_the_order_of_their_writes(desk):
    commit(desk, NOTE, TEAS)
    scripts = {
        "slow": [view(NOTE), append(NOTE, "Green.")],
        "quick": [view(NOTE), append(NOTE, "Oolong.")],
    }
    written, finish = threading.Event(), threading.Event()

    def answer(request):
        name = "slow" if "Be slow" in request.text else "quick"
        if scripts[name]:
            return scripts[name].pop(0)
        if name == "slow":
            written.set()
            finish.wait(PATIENCE)
        return "Done."

    desk.model.otherwise = answer
    desk.start()
    desk.drop("Be slow.", thread="slow")
    assert written.wait(PATIENCE)
    desk.drop("Be quick.", thread="quick")
    desk.write("memory/notes/mine.md", "Meanwhile.\n")
    until(lambda: desk.texts("reply") and writers(desk, "memory/notes/mine.md"))
    assert writers(desk, NOTE) == ["Owner"]

    desk.kill()
    finish.set()
    desk.run()
    assert writers(desk, NOTE) == ["Owner", "slow", "quick"]
    assert len(deeds(desk, "run")) == 2 and is_clean(desk)


def conflict(desk):
    desk.git("switch", "-c", "side")
    commit(desk, "plan.txt", "theirs\n")
    desk.git("switch", "main")
    commit(desk, "plan.txt", "ours\n")
    desk.git("merge", "side", check=False)
    return lambda: desk.git("merge", "--abort")


def leftover_lock(desk):
    return desk.write(".git/index.lock", "").unlink


def staged(desk):
    desk.write("plan.txt", "A plan.\n")
    desk.git("add", "plan.txt")
    return lambda: desk.git("commit", "-m", "Plan")


def other_branch(desk):
    desk.git("switch", "-c", "side")
    return lambda: desk.git("switch", "main")


@pytest.mark.parametrize("hinder", [conflict, leftover_lock, staged, other_branch])
def test_work_goes_on_while_a_person_has_git_in_hand(desk, hinder):
    desk.run()
    release = hinder(desk)
    tips = desk.git("show-ref")
    run(desk, create(NOTE, "Sencha, never with milk.\n"))
    run(desk)
    assert desk.texts("reply") == ["Done.", "Done."]
    assert ["paused" in text for text in desk.texts("notice")] == [True]
    assert desk.git("show-ref") == tips

    desk.start()
    release()
    until(lambda: len(deeds(desk, "run")) == 2 and is_clean(desk))
    assert writers(desk, NOTE) == ["main"]
    assert len(desk.texts("notice")) == 1


def test_change_that_a_person_commits_first_is_not_replayed(desk):
    commit(desk, NOTE, TEAS)
    staged(desk)
    run(desk, view(NOTE), append(NOTE, "Green."))
    assert "Green." in (desk / NOTE).read_text()
    desk.write(NOTE, "Coffee after all.\n")
    desk.git("commit", "-am", "Everything")
    desk.run()
    assert writers(desk, NOTE) == ["Owner", "Owner"]
    assert len(deeds(desk, "run")) == 1 and is_clean(desk)


def test_config_keeps_its_value_on_another_branch(desk):
    desk.run()
    desk.git("switch", "-c", "side")
    commit(
        desk, "nightdesk.yaml", (desk / "nightdesk.yaml").read_text().replace("scripted", "other")
    )
    desk.git("switch", "main")
    desk.start()

    def model_asked():
        desk.cli("send", "--wait", "Which?")
        return desk.model.requests[-1].model

    # File times are coarse: git's work in the daemon's first tick passes for earlier work.
    ready, probe = time.time(), desk.home / "probe"
    until(lambda: probe.touch() or probe.stat().st_mtime > ready)
    desk.git("switch", "side")
    assert model_asked() == "scripted"
    desk.git("branch", "-M", "main")
    until(lambda: model_asked() == "other")


def test_history_survives_stash_rebase_and_gc(desk):
    run(desk, create(NOTE, "Sencha, never with milk.\n"))
    desk.write(NOTE, "Matcha.\n")
    desk.git("stash")
    run(desk)
    desk.git("rebase", "--force-rebase", "HEAD~3")
    desk.git("gc", "--prune=now")
    desk.git("stash", "pop")
    run(desk)
    assert len(deeds(desk, "run")) == 3 and is_clean(desk)
    assert desk.git("show", f"main:{NOTE}") == "Matcha.\n"
    desk.git("fsck", "--strict")


def test_packs_are_merged_when_they_pile_up(desk):
    packs = desk / ".git/objects/pack"
    for count in range(40):
        desk.write(NOTE, f"Cup {count}.\n")
        assert desk.run().stderr == ""
    assert len(list(packs.glob("*.pack"))) < 20 and not list(packs.glob("*.keep"))
    assert len(writers(desk, NOTE)) == 40
    desk.git("fsck", "--strict")


def test_a_repack_does_not_read_the_history_before_the_last_one(desk):
    def reads_in_repack(commits_in_pack):
        commit = "commit refs/heads/main\ncommitter A <a@b> 1 +0000\ndata 0\n\n"
        start = f"reset refs/heads/main\nfrom {desk.git('rev-parse', 'HEAD')}"
        packs = start + (commit * commits_in_pack + "checkpoint\n") * 32
        command = ["git", "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet"]
        subprocess.run(command, cwd=desk.path, env=desk.env, input=packs, text=True, check=True)
        trace.write_text("")
        assert desk.run().stderr == ""
        assert len(list(desk.path.glob(".git/objects/pack/*.pack"))) < 10
        return trace.read_text().count("\n")

    desk.run()
    trace = desk.env["GIT_TRACE_PACK_ACCESS"] = desk.home / "trace"
    assert reads_in_repack(64) > 2000
    assert reads_in_repack(1) < 500
    assert not (desk / ".git/shallow").exists()


def test_push_is_recorded_and_never_checked_out(desk):
    desk.run()
    clone = desk.home / "clone"
    desk.git("clone", "-c", "remote.origin.push=HEAD:refs/heads/decide/ann", desk.path, clone)
    desk.start()
    for turn in range(2):
        desk.git("pull", "--ff-only", cwd=clone)
        (clone / "evil").write_text(str(turn))
        desk.git("add", "evil", cwd=clone)
        desk.git("commit", "-m", "Smuggle", cwd=clone)
        desk.cli("send", "--wait", "Hello.")
        desk.git("push", cwd=clone)
        until(lambda: desk.git("rev-list", "main..decide/ann") == "")
    desk.git("push", "--force", "origin", "HEAD:main", cwd=clone, check=False)
    assert len(desk.git("rev-list", "--merges", "main").split()) == 2
    assert not (desk / "evil").exists() and "evil" not in desk.git("ls-tree", "main")


def test_log_lists_the_latest_and_by_thread(desk):
    run(desk, thread="trip")
    run(desk, thread="trip two")
    assert [deed["thread"] for deed in desk.json("log", "--thread", "trip")] == ["trip"]
    assert len(desk.json("log", "--limit", 2)) == 2
    assert desk.json("log", "--thread", "none") == []
    lines = desk.cli("log").stdout.splitlines()
    assert "trip two" in "".join(lines) and "Set up the desk" in lines[-1]


def test_log_and_why_stay_right_in_a_long_history_that_grows_and_is_rewritten(desk):
    def add(*threads):
        stream = ""
        for thread in threads:
            stream += "commit refs/heads/main\ncommitter nightdesk <nightdesk@localhost> 1 +0000\n"
            stream += f"data <<END\nRun\n\nThread: {thread}\nEND\n"
            stream += "" if "from" in stream else "from refs/heads/main^0\n"
        subprocess.run(["git", "fast-import", "--quiet"], input=stream.encode(), cwd=desk.path)

    def count():
        return len(desk.json("log", "--thread", "ab"))

    add("ab", *["bA"] * 1200, "ab")  # these two names have one hash
    assert count() == 2 and (desk / "spool/cache/trail").exists()
    add("ab", "other")
    assert count() == 3
    desk.git("reset", "--hard", "HEAD~3")
    assert count() == 1

    for line in "one", "two":
        with (desk / "memory/list.md").open("a") as note:
            print(line, file=note)
        desk.git("add", "--all")
        desk.git("commit", "--message", line)
        add(*["bA"] * 600)
        assert desk.json("why", "memory/list.md")[-1]["subject"] == line
    assert [deed["subject"] for deed in desk.json("why", "memory/list.md")] == ["one", "two"]


def test_why_goes_from_a_line_to_its_event(desk):
    run(desk, create(NOTE, "Sencha, never with milk.\n"), text="I take my sencha plain.")
    lines = len((desk / NOTE).read_text().splitlines())
    desk.write(NOTE, (desk / NOTE).read_text() + "By hand.\n")

    said = desk.cli("why", f"{NOTE}:{lines}").stdout
    assert "never with milk" in said and "I take my sencha plain." in said and "main" in said
    assert [deed["kind"] for deed in desk.json("why", desk / NOTE)] == ["run", "uncommitted"]
    assert "only" in desk.cli("why", f"{NOTE}:99", status=65).stderr
    desk.cli("why", "memory/notes/none.md", status=66)

    (desk / NOTE).unlink()
    desk.run()
    assert "gone" in desk.cli("why", NOTE).stdout
