"""A desk on gocryptfs, set up as nightdesk-care(7) has it."""

import contextlib
import os
import subprocess

import pytest
from gated import ask_to_publish, published
from harness import Desk, until
from scripted import Call

WORDS = "heron-4471-maple"

pytestmark = pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK), reason="no FUSE here")


class MountedDesk(Desk):
    def write(self, path, content):
        """In place, since a draft in the home cannot be renamed into the mount."""
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_text(content)
        return self / path


@contextlib.contextmanager
def mounted(desk, name):
    cipher, password = desk.home / name, desk.home / "password"
    gocryptfs = ["gocryptfs", "-q", "-passfile", password]
    if not cipher.exists():
        cipher.mkdir()
        password.write_text("a password for this test\n")
        subprocess.run([*gocryptfs, "-init", "-scryptn", "10", cipher], check=True)
    desk.path.mkdir(exist_ok=True)
    server = subprocess.Popen([*gocryptfs, "-fg", cipher, desk.path])
    try:
        until(lambda: desk.path.is_mount() or server.poll() is not None)
        assert desk.path.is_mount()
        yield cipher
    finally:
        desk.close()
        server.terminate()
        server.wait()


def test_a_desk_works_on_gocryptfs_and_leaves_only_ciphertext(tmp_path, model):
    desk = MountedDesk(tmp_path, model)
    with mounted(desk, "cipher") as cipher:
        desk.cli("init")
        desk.configure()
        desk.start()
        note = {"command": "create", "path": "/memories/notes/safe.md"}
        edit = {"command": "str_replace", "path": note["path"], "old_str": "Draft"}
        model.say(Call("memory", **note, file_text="Draft"), Call("memory", **edit, new_str=WORDS))
        assert desk.cli("send", "--wait", f"Note {WORDS}.").stdout.strip() == "ok"
        assert "notes/safe.md" in desk.cli("search", WORDS).stdout
        request = ask_to_publish(desk)
        desk.kill()

    assert list(desk.path.iterdir()) == []
    desk.cli("run", "--once", status=66)
    for path in cipher.rglob("*"):
        assert "safe.md" not in path.name
        assert path.is_dir() or WORDS.encode() not in path.read_bytes()

    with mounted(desk, "cipher"):
        desk.start()
        desk.decide(request)
        until(lambda: desk.texts("reply"))
        assert published(desk) == [{"title": "Hello"}]
        desk.cli("backup", desk.home / "backup")
        desk.stop()
        desk.run()
        desk.cli("doctor")
        assert desk.git("status", "--porcelain") == "" and desk.texts("notice") == []

    with mounted(desk, "another"):
        desk.cli("restore", desk.home / "backup")
        desk.run()
        assert WORDS in desk.git("show", "HEAD:memory/notes/safe.md")
