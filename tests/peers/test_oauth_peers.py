"""Logins at a real provider and a real protected server. Needs tests/peers/install-oauth."""

import socket
import subprocess
from pathlib import Path

import pytest
from harness import SOURCE
from scripted import Call, Reply
from signing_in import sign_in, visit

PYTHON = SOURCE / "build/peers/oauth/bin/python"
SERVERS = Path(__file__).resolve().with_name("oauth_servers.py")


@pytest.fixture(scope="module")
def servers():
    """The addresses of the provider and of the MCP server, once both answer."""
    loopback = ("127.0.0.1", 0)
    with socket.create_server(loopback) as first, socket.create_server(loopback) as second:
        fds = [first.fileno(), second.fileno()]
        issuer, base = (f"http://127.0.0.1:{each.getsockname()[1]}" for each in (first, second))
        process = subprocess.Popen([PYTHON, SERVERS, *map(str, fds)], pass_fds=fds, env={})
    with process:
        try:
            assert visit(f"{base}/mcp")[0] == 401
            yield issuer, f"{base}/mcp"
        finally:
            process.kill()


def test_a_protected_mcp_server_through_renewal_and_revocation(desk, model, servers):
    issuer, url = servers
    sign_in(desk, "sdk", url, form="sub=alice", paste=str)
    desk.cli("mcp", "add", "sdk", url)
    desk.cli("login", "--renew", "sdk")
    assert "You are alice." in desk.cli("tool", "sdk_whoami").stdout

    assert visit(f"{issuer}/users/alice/revoke-tokens", "all=1")[0] == 204
    desk.configure(policy={"sdk_whoami": "allow"})
    model.say(Reply(Call("sdk_whoami")), Reply("Done."))
    desk.drop("Who am I?")
    desk.run()
    [notice] = desk.texts("notice")
    assert "nightdesk login sdk" in notice and len(model.requests) == 1

    sign_in(desk, "sdk", form="sub=alice")
    desk.run()
    assert "You are alice." in model.requests[-1].text


def test_a_tool_reaches_a_protected_host_through_the_proxy(desk, servers):
    issuer, _ = servers
    desk.tool("me", f"curl -sSf {issuer}/userinfo", hosts={issuer: {"login": "id"}})
    sign_in(desk, "id", "--scope", "openid", form="sub=bob")
    desk.cli("login", "--renew", "id")

    assert '"bob"' in desk.cli("tool", "me").stdout
