"""The MCP client against real servers. Needs tests/peers/install-mcp."""

import socket
import subprocess
from pathlib import Path

import pytest
from harness import SOURCE
from scripted import Call, Reply

PEERS = SOURCE / "build/peers"
SDK_SERVER = Path(__file__).resolve().with_name("mcp_sdk_server.py")


def approved_results(desk, model, *calls):
    """All that the model has read, once the owner has approved its calls."""
    model.say(Reply(*calls))
    desk.drop("Go.")
    desk.run()
    assert len(desk.pending()) == len(calls)
    for request in desk.pending():
        desk.decide(request)
    desk.run()
    return model.requests[-1].text


def test_the_reference_time_server_converts_a_time(desk, model):
    desk.cli("mcp", "add", "time", "--", PEERS / "mcp2/bin/mcp-server-time")
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}

    text = approved_results(desk, model, Call("time_convert_time", time="12:00", **zones))

    assert "T21:00:00+09:00" in text


def test_the_reference_git_server_commits_where_it_may_write(desk, model):
    repo = desk.home / "repo"
    desk.git("init", "-q", repo)
    desk.git("commit", "--allow-empty", "-m", "First light", cwd=repo)
    desk.cli("mcp", "add", "git", "--write", repo, "--", PEERS / "mcp2/bin/mcp-server-git")

    text = approved_results(
        desk,
        model,
        Call("git_log", repo_path=str(repo)),
        Call("git_create_branch", repo_path=str(repo), branch_name="topic"),
        Call("git_create_branch", repo_path=str(desk.path), branch_name="topic"),
    )

    assert "First light" in text
    assert "topic" in desk.git("branch", cwd=repo) and "topic" not in desk.git("branch")


@pytest.fixture(params=["mcp1 stdio", "mcp1 http", "mcp2 stdio", "mcp2 http"])
def sdk_server(request):
    """What `mcp add` takes to reach it."""
    environment, transport = request.param.split()
    command = [PEERS / environment / "bin/python", SDK_SERVER]
    if transport == "stdio":
        yield ["--", *command]
        return
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd = listener.fileno()
        with subprocess.Popen([*command, str(fd)], pass_fds=[fd], env={}) as server:
            yield [f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"]
            server.kill()


def test_a_server_made_with_the_official_sdk_is_pinned_and_called(desk, model, sdk_server):
    desk.cli("mcp", "add", "sdk", *sdk_server)
    assert {row["change"] for row in desk.json("mcp", "add", "sdk")} == {"unchanged"}

    text = approved_results(
        desk,
        model,
        Call("sdk_weather_today", region="Zürich"),
        Call("sdk_divide", a=7, b=2),
        Call("sdk_divide", a=7, b=0),
    )

    assert "Rain in Zürich." in text and "3.5" in text and "Error executing tool" in text
