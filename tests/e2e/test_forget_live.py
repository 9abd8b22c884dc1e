"""`forget` while the daemon has work."""

import fcntl
import subprocess

from harness import BUILD, until
from scripted import Call

SECRET = "the spare key lies under the blue flowerpot"


def test_messages_are_answered_while_forget_waits_for_a_tool(desk, model):
    desk.write("memory/notes/key.md", f"{SECRET}\n")
    desk.tool("slow", "touch begun; until [ -e go ]; do sleep 0.05; done", risk="L1")
    desk.start()
    model.say(f"Earlier: {SECRET}.", Call("slow"))
    desk.cli("send", "--wait", "Where is the key?")
    desk.drop("Go.", thread="slow")
    until(lambda: list((desk / "work").rglob("begun")))
    command = [BUILD / "nightdesk", "forget", "--yes", "--history", desk / "memory/notes/key.md"]
    with subprocess.Popen(command, env=desk.env, stdout=subprocess.PIPE, text=True) as forget:
        assert any("rewrite" in line for line in forget.stdout)
        for thread in ("main", "other"):
            model.say(f"Later: {SECRET}.")
            assert SECRET in desk.cli("send", "--wait", "--thread", thread, "Again?").stdout
        assert forget.poll() is None
        next((desk / "work").rglob("begun")).with_name("go").touch()
        assert "Forgotten" in forget.stdout.read()
    assert forget.returncode == 0

    desk.cli("send", "--wait", "Still there?")
    assert "Later: (forgotten)" in model.requests[-1].text
    desk.stop()
    assert not desk.texts("notice") and "flowerpot" not in desk.git("log", "--all", "--patch")
    files = [path for path in desk.path.rglob("*") if path.is_file()]
    assert [path for path in files if b"flowerpot" in path.read_bytes()] == []
    assert not list((desk / "spool/cache").glob("forget.*"))


def test_the_long_search_does_not_hold_off_commits(desk):
    note = desk.write("memory/notes/key.md", f"{SECRET}\n")
    desk.run()
    command = ["timeout", "60", BUILD / "nightdesk", "forget", "--yes", note]
    with (desk / "spool/locks").open() as locks:
        fcntl.lockf(locks, fcntl.LOCK_SH, 1)  # as the daemon does while it commits
        with subprocess.Popen(command, env=desk.env, stdout=subprocess.PIPE, text=True) as forget:
            assert any("drop" in line for line in forget.stdout)
            assert note.exists()
            fcntl.lockf(locks, fcntl.LOCK_UN, 1)
            assert "Forgotten" in forget.stdout.read()
    assert not note.exists()
