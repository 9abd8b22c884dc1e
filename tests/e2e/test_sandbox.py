"""What a tool can see and do, tried through `nightdesk tool`."""

import json
import shlex
import socket
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from harness import BUILD, until

SECRET = "s3cret-value-of-the-owner"


def attempt(desk, script, status=0, **front):
    desk.tool("probe", script, **front)
    return desk.cli("tool", "probe", status=status)


def processes_with(mark):
    def has_mark(path):
        try:
            return mark.encode() in path.read_bytes()
        except OSError:
            return False

    return [path for path in Path("/proc").glob("[0-9]*/cmdline") if has_mark(path)]


def test_tool_gets_its_arguments_and_key_and_nothing_else(desk):
    desk.env["LEAK"] = "1"
    desk.tool("probe", "cat; pwd; env | cut -d= -f1 | sort | xargs; ls /proc/self/fd | xargs")
    lines = desk.cli("tool", "probe", '{"a": "é"}').stdout.splitlines()
    assert json.loads(lines[0]) == {"a": "é"}
    assert lines[1:] == [str(desk / "work"), "HOME LANG NIGHTDESK_KEY PATH PWD TZ", "0 1 2 3"]


@pytest.mark.parametrize(
    "front", [{}, {"read": "/"}, {"read": "~"}, {"write": "~"}, {"read": "~/link"}]
)
def test_no_mount_shows_the_desk_or_lets_it_be_written(desk, front):
    (desk.home / "link").symlink_to(desk.home)
    done = attempt(
        desk, "touch made ../made ../tools/probe/made; ls -A .. ../tools | xargs", **front
    )
    assert done.stdout == "..: tools work ../tools: probe\n"
    assert list(desk.path.rglob("made")) == [desk / "work/made"]


@pytest.mark.parametrize("target", ["secrets", "spool", "approvals", ".git", "nightdesk.yaml"])
def test_symlink_into_the_desk_is_refused(desk, target):
    (desk.home / "link").symlink_to(desk / target)
    done = attempt(desk, "touch ran", status=69, read="~/link")
    assert "a tool may read only" in done.stderr
    assert not (desk / "work/ran").exists()


def test_what_the_desk_keeps_elsewhere_is_hidden_too(desk):
    vault = desk.home / "vault"
    vault.mkdir()
    (vault / "token").write_text(SECRET)
    (vault / "other").write_text("plain")
    (desk / "secrets/TOKEN").symlink_to(vault / "token")
    (desk / "nightdesk.yaml").rename(vault / "config")
    (desk / "nightdesk.yaml").symlink_to(vault / "config")
    assert attempt(desk, f"cat {vault}/* || :", read="~").stdout == "plain"
    assert "may read only" in attempt(desk, ":", status=69, read="~/vault/token").stderr


def test_symlink_in_work_leads_nowhere(desk):
    (desk.home / "private").write_text("private")
    (desk / "work/data").symlink_to(desk.home / "private")
    assert attempt(desk, "cat data || :", read="work/data").stdout == ""


def test_desk_cannot_be_moved_aside(desk):
    nested = desk.home / "a/b/desk"
    nested.parent.mkdir(parents=True)
    desk.path = desk.path.rename(nested)
    desk.env["NIGHTDESK_DIR"] = str(nested)
    script = f"cd {desk.home}; mv a z; mv a/b a/z; mv a/b/desk a/b/z; touch a/b/beside"
    attempt(desk, script, write="~")
    assert (nested / "nightdesk.yaml").exists() and (nested.parent / "beside").exists()


def test_listed_paths_work_as_they_were_typed(desk):
    for name in "logs", "out":
        (desk.home / name).mkdir()
    (desk.home / "logs/today").write_text("quiet\n")
    (desk.home / "link").symlink_to("logs")
    desk.write("memory/knowledge/a.md", "known\n")
    script = f"cd {desk.home}; cat link/today desk/memory/knowledge/a.md >out/copy; ! touch link/x"
    attempt(desk, script, read=["~/link", "memory/knowledge"], write="~/out")
    assert (desk.home / "out/copy").read_text() == "quiet\nknown\n"


def test_tool_and_its_program_may_be_symlinks(desk):
    desk.tool("probe", "echo ran")
    (desk / "tools/probe/run").rename(desk.home / "program")
    (desk / "tools/probe/run").symlink_to(desk.home / "program")
    assert desk.cli("tool", "probe").stdout == "ran\n"
    (desk / "tools/probe").rename(desk.home / "checkout")
    (desk / "tools/probe").symlink_to(desk.home / "checkout")
    assert desk.cli("tool", "probe").stdout == "ran\n"


def test_sandbox_has_no_network(desk):
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempt(desk, f"curl -s http://127.0.0.1:{server.getsockname()[1]}/", status=7)


def test_caps_end_a_tool_that_runs_away(desk):
    assert "timed out" in attempt(desk, "sleep 600", status=69, timeout="100ms").stderr
    assert "more than 16" in attempt(desk, "yes", status=69).stderr
    hungry = "dd if=/dev/zero of=/dev/null bs=64M count=1"
    assert "memory exhausted" in attempt(desk, hungry, status=1, memory_mb=16).stderr
    assert "File size limit" in attempt(desk, "truncate -s 2G big || :").stderr


def test_without_bubblewrap_nothing_runs_unconfined(desk):
    desk.tool("probe", "touch ran")
    desk.env["PATH"] = str(desk.home)
    assert "install bubblewrap" in desk.cli("tool", "probe", status=69).stderr
    assert not (desk / "work/ran").exists()


@pytest.mark.parametrize("front", [{}, {"sandbox": "none"}])
def test_no_orphan_outlives_a_kill_at_any_instant(desk, front):
    mark = f"600.{uuid.uuid4().int % 10**12}"
    desk.tool("probe", f"trap '' TERM; sleep {mark} & touch started; wait", **front)
    for delay in [*range(0, 24, 2), None]:
        (desk / "work/started").unlink(missing_ok=True)
        command = subprocess.Popen([BUILD / "nightdesk", "tool", "probe"], env=desk.env)
        children = Path(f"/proc/{command.pid}/task/{command.pid}/children")
        if delay is None:
            until((desk / "work/started").exists)
        else:
            while not children.read_text():
                assert command.poll() is None
            time.sleep(delay / 2000)
        command.kill()
        command.wait()
    until(lambda: not processes_with(mark) + processes_with(str(desk / "tools/probe")))


def test_background_process_ends_with_its_tool(desk):
    mark = f"600.{uuid.uuid4().int % 10**12}"
    assert attempt(desk, f"setsid sleep {mark} & echo done").stdout == "done\n"
    assert not processes_with(mark)


def test_shell_sees_what_the_config_lists(desk):
    (desk.home / "log").write_text("quiet\n")
    command = json.dumps({"command": f"cat {shlex.quote(str(desk.home / 'log'))}"})
    desk.cli("tool", "shell", command, status=1)
    desk.configure(sandbox={"read": ["~/log"]})
    desk.cli("tool", "shell", command, status=1)
    shared = json.dumps(json.loads(command) | {"shared": True})
    assert desk.cli("tool", "shell", shared).stdout == "quiet\n"


def test_listing_says_why_a_tool_is_off(desk):
    desk.tool("good", ":", risk="L0")
    desk.tool("memory", ":")
    desk.tool("locked", ":")
    (desk / "tools/locked/run").chmod(0o644)
    desk.tool("dos", ":")
    desk.write("tools/dos/run", "#!/bin/sh\r\necho\r\n").chmod(0o755)
    desk.write("tools/good/tool.md", "\ufeff---\r\nrisk: L0\r\n---\r\n\r\nGood.\r\n")
    tools = {tool["name"]: tool for tool in desk.json("tool")}
    assert (tools["good"]["risk"], tools["good"]["description"]) == ("L0", "Good.")
    assert "built-in" in tools["memory"]["error"]
    assert "chmod +x" in tools["locked"]["error"]
    assert "CRLF" in tools["dos"]["error"]


def test_long_stderr_is_not_cut_within_a_secret(desk):
    desk.write("secrets/KEY", "t0ken" * 200)
    desk.tool("noisy", 'yes "$KEY" | head -50 >&2; exit 1', env={"KEY": "{KEY}"})
    said = desk.cli("tool", "noisy", status=1).stderr
    assert "[secret KEY]" in said and "t0ken" not in said


def test_a_tool_without_a_sandbox_runs_no_code_that_the_agent_left_in_work(desk):
    desk.write("work/json.py", "print('planted')")
    desk.write("tools/probe/helper.py", "print('own')")
    script = 'python3 -c "import json, helper"; pwd; echo "$NIGHTDESK_WORK"'
    work = desk / "work"
    assert attempt(desk, script, sandbox="none").stdout == f"own\n{work}\n{work}\n"

    desk.write("tools/probe/preview", f"#!/bin/sh\n{script}\n").chmod(0o755)
    desk.git("init", "-q", "work")
    assert desk.cli("tool", "--preview", "probe").stdout == f"own\n/\n{work}\n"
    assert "work/.git" in desk.cli("tool", "probe", status=77).stderr
