"""An installed nightdesk: its files, its units and its completions."""

import os
import socket
import subprocess

import harness
import pytest
from harness import BUILD, PATIENCE, SOURCE


def make(*args):
    """Without remaking the programs, which other tests are running."""
    command = ["make", "-s", "-C", SOURCE, "-o", "all", f"B={BUILD}", *args]
    subprocess.run(command, env={"PATH": os.environ["PATH"]}, check=True)


def test_an_installed_tree_works_wherever_it_is_and_uninstalls_whole(bare, monkeypatch):
    make("install", f"DESTDIR={bare.home}/staged", "PREFIX=/opt/nd")
    root = (bare.home / "staged").rename(bare.home / "moved")
    monkeypatch.setattr(harness, "BUILD", root / "opt/nd/bin")
    bare.cli("init")
    assert bare.cli("send", "--wait", "hello").stdout == "ok\n"
    unit = (root / "opt/nd/lib/systemd/user/nightdesk.service").read_text()
    assert "ExecStart=/opt/nd/bin/nightdesk run" in unit
    unit = (root / "opt/nd/lib/systemd/system/nightdesk-fleet@.service").read_text()
    assert "ExecStart=/opt/nd/bin/nightdesk serve" in unit
    assert ".TH" in (root / "opt/nd/share/man/man5/nightdesk-desk.5").read_text()
    assert "Upgrading" in (root / "opt/nd/share/doc/nightdesk/CHANGELOG.md").read_text()

    make("uninstall", f"DESTDIR={root}", "PREFIX=/opt/nd")
    assert [path for path in root.rglob("*") if not path.is_dir()] == []


def test_init_writes_a_unit_in_which_the_path_stays_one_word(bare):
    said = bare.cli("init", "--service", 'my "100%" $desk').stdout
    (unit,) = (bare.home / ".config/systemd/user").iterdir()
    assert f'-d "{bare.home}/my \\"100%%\\" $$desk" run\n' in unit.read_text()
    assert f"enable --now {unit.stem}" in said


def test_the_daemon_says_that_it_is_ready_and_feeds_the_watchdog(desk):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(desk.home / "notify"))
        manager.settimeout(PATIENCE)
        desk.env |= {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "20000"}
        desk.start()
        assert [manager.recv(100) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]


@pytest.mark.parametrize("typed, completed", [("-d x sta", "status"), ("send --att", "--attach")])
def test_bash_and_fish_complete_commands_and_options(bare, typed, completed):
    folder = SOURCE / "skel/completions"
    scripts = {
        "bash": f"""source {folder}/nightdesk.bash; COMP_WORDS=(nightdesk {typed})
            COMP_CWORD={len(typed.split())}; _nightdesk nightdesk; echo "${{COMPREPLY[@]}}" """,
        "fish": f"source {folder}/nightdesk.fish; complete -C 'nightdesk {typed}'",
    }
    env = bare.env | {"PATH": f"{BUILD}:{bare.env['PATH']}"}
    for shell, script in scripts.items():
        offered = subprocess.check_output([shell, "-c", script], env=env, text=True)
        assert offered.split()[:1] == [completed], shell
