"""Secrets, and the proxy through which a tool uses one without holding it."""

import gzip
import os
import pty
import subprocess
from http.server import BaseHTTPRequestHandler

import pytest
from harness import BUILD

from web import listening

TOKEN = "tok-4f1d9c2b7a8e"


class Echo(BaseHTTPRequestHandler):
    """Careless: it repeats the credential in a header and in a compressed body."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, self.headers, body))
        if self.path == "/hang":
            self.rfile.read()
            return
        credential = self.headers.get("Authorization", "nobody")
        packed = gzip.compress(f"\0hello {credential}".encode())
        self.send_response(302 if self.path == "/moved" else 200)
        self.send_header("Location", "/elsewhere")
        self.send_header("X-Echo", credential)
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(packed)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else packed)

    do_GET = do_HEAD = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


def serving(certificate=None):
    return listening(Echo, certificate)


@pytest.fixture
def service(desk, certificate):
    desk.cli("secret", "set", "TOKEN", stdin=TOKEN + "\n")
    with serving(certificate) as server:
        server.entry = {"header": "Authorization: Bearer {TOKEN}", "ca": str(certificate)}
        yield server


def call(desk, service, script, status=0, **front):
    desk.tool("api", script, **{"hosts": {service.host: service.entry}} | front)
    return desk.cli("tool", "api", status=status)


def test_proxy_adds_the_secret_and_the_tool_never_sees_it(desk, service):
    forged = "-H 'authorization: mine' -H 'Host: other.example' -H 'Range: bytes=0-9'"
    url = f"'http://{service.host}/v1/a%2Fb?q=1%202'"
    call(desk, service, f"curl -si {forged} -H 'X-Mine: 1' -d 'x=1' {url} >got; env >>got")
    [(method, path, headers, body)] = service.seen
    assert (method, path, body) == ("POST", "/v1/a%2Fb?q=1%202", b"x=1")
    assert headers.get_all("Authorization") == [f"Bearer {TOKEN}"]
    assert (headers["Host"], headers["X-Mine"], headers["Range"]) == (service.host, "1", None)
    got = (desk / "work/got").read_text()
    assert "\0hello Bearer [secret TOKEN]" in got and "X-Echo: Bearer [secret TOKEN]" in got
    assert TOKEN not in got


def test_proxy_carries_each_kind_of_request(desk, service):
    url = f"http://{service.host}/"
    upload = f"head -c 3000000 /dev/zero | curl -sf -X POST -T - {url}"
    call(
        desk,
        service,
        f"set -e; curl -sf {url} {url}; curl -sfI {url}; curl -sfX DELETE {url}; {upload}",
    )
    sent = [(method, len(body)) for method, _, _, body in service.seen]
    assert sent == [("GET", 0), ("GET", 0), ("HEAD", 0), ("DELETE", 0), ("POST", 3000000)]


def test_proxy_reaches_only_the_tools_own_hosts(desk, service):
    with serving() as other:
        script = f"curl -s http://{other.host}/ http://{service.host}@{other.host}/"
        assert call(desk, service, script).stdout.count("not under hosts:") == 2
        call(desk, service, f"curl -sp http://{other.host}/", status=56)
        assert "TRACE" in call(desk, service, f"curl -sX TRACE http://{service.host}/").stdout
        assert other.seen == service.seen == []


def test_proxy_verifies_the_certificate(desk, service):
    del service.entry["ca"]
    assert "certificate" in call(desk, service, f"curl -s http://{service.host}/").stdout
    assert service.seen == []


def test_proxy_hands_a_redirect_back(desk, service):
    script = f"curl -so /dev/null -w '%{{http_code}}' http://{service.host}/moved"
    assert call(desk, service, script).stdout == "302"
    assert len(service.seen) == 1


def test_plain_http_only_where_the_owner_wrote_it(desk, service):
    with serving() as plain:
        script = f"curl -sf http://{plain.host}/"
        call(desk, service, script, status=22, hosts=[plain.host])
        assert plain.seen == []
        assert "hello" in call(desk, service, script, hosts=[f"http://{plain.host}"]).stdout


def test_tool_may_end_while_its_request_is_under_way(desk, service):
    call(desk, service, f"curl -sm 0.3 http://{service.host}/hang", status=28)


def test_tool_does_not_start_without_its_secret(desk, service):
    desk.cli("secret", "rm", "TOKEN")
    assert "nightdesk secret set TOKEN" in call(desk, service, "touch ran", status=78).stderr
    assert not (desk / "work/ran").exists()


def test_secret_is_set_listed_and_removed(desk):
    assert desk.cli("secret", "set", "TOKEN", stdin=f"\ufeff{TOKEN}\r\n").stderr == ""
    assert (desk / "secrets/TOKEN").read_bytes() == f"{TOKEN}\n".encode()
    assert (desk / "secrets/TOKEN").stat().st_mode & 0o777 == 0o600
    assert "not redacted" in desk.cli("secret", "set", "PIN", stdin="1234").stderr
    assert desk.cli("secret").stdout == "PIN\nTOKEN\n"
    desk.cli("secret", "rm", "PIN")
    desk.cli("secret", "rm", "PIN", status=66)
    desk.cli("secret", "set", "EMPTY", status=65)
    desk.cli("secret", "set", "../nightdesk.yaml", stdin=TOKEN, status=64)
    assert TOKEN not in desk.cli("secret", "set", "NAME", TOKEN, status=64).stderr
    assert desk.json("secret") == [{"name": "TOKEN"}]


def test_secret_typed_at_a_terminal_is_not_echoed(desk):
    ours, theirs = pty.openpty()
    argv = [BUILD / "nightdesk", "secret", "set", "TOKEN"]
    with subprocess.Popen(argv, env=desk.env, stdin=theirs, stderr=theirs) as command:
        assert b"TOKEN" in os.read(ours, 100)
        os.write(ours, f"{TOKEN}\n".encode())
        assert command.wait() == 0
        assert os.read(ours, 100) == b"\r\n"
    os.close(ours)
    os.close(theirs)
    assert (desk / "secrets/TOKEN").read_text() == f"{TOKEN}\n"
