"""Delivery to real servers on loopback. Needs tests/peers/install-channel-servers."""

import json
import socket
import subprocess
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

import pytest
from harness import SOURCE, until
from receivers import held, post

PROGRAMS = SOURCE / "build/peers/channel-servers/bin"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def get(url):
    try:
        with build_opener(ProxyHandler({})).open(url) as response:
            return response.read().decode()
    except OSError:
        return None


@contextmanager
def serving(home, ready, program, *args):
    with subprocess.Popen(
        [PROGRAMS / program, *args], env={"HOME": home, "TMPDIR": home}
    ) as server:
        try:
            until(lambda: get(ready), program)
            yield
        finally:
            server.terminate()


def test_ntfy_takes_every_part_once_it_is_up(desk, tmp_path):
    address = free_address()
    desk.configure(channels={"ntfy": {"url": f"http://{address}/desk"}})
    long = "长" * 2000 + '"\\' * 3000 + "x" * 4000
    post(desk, "**Grüße**", topic="Wetter ☔", priority="high")
    post(desk, long)
    desk.run()
    assert len(held(desk, "queue")) == 2

    with serving(
        tmp_path, f"http://{address}/v1/health", "ntfy", "serve", "--listen-http", address
    ):
        desk.cli("retry")
        desk.run()
        lines = get(f"http://{address}/desk/json?poll=1&since=all").splitlines()
    first, *parts = map(json.loads, lines)
    assert (first["message"], first["priority"]) == ("**Grüße**", 5)
    assert first["title"] == "nightdesk: Wetter ☔" and "content_type" not in first
    assert "".join(part["message"].split("\n", 1)[1] for part in parts) == long
    assert len(held(desk, "cur")) == 2


@pytest.fixture(params=[("smtp", "--smtp-require-starttls"), ("smtps", "--smtp-require-tls")])
def mailpit(request, desk, tmp_path):
    """Wants TLS and a password. Gives a reader of its API."""
    scheme, requirement = request.param
    smtp, api = free_address(), free_address()
    key, cert, users = tmp_path / "key.pem", tmp_path / "cert.pem", tmp_path / "users"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext".split()
    subprocess.run([*make, "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert], check=True)
    users.write_text("desk@example.com:correct-horse\n")
    desk.write("secrets/PASSWORD", "correct-horse\n")
    settings = {
        "url": f"{scheme}://{smtp}",
        "tls": True,
        "ca": "~/cert.pem",
        "password": "PASSWORD",
    }
    addresses = {"from": "desk@example.com", "to": ["me@example.com", "you@example.com"]}
    desk.configure(channels={"smtp": settings | addresses})

    args = ["--smtp", smtp, "--listen", api, "--disable-version-check", "--smtp-disable-rdns"]
    args += ["--smtp-tls-key", key, "--smtp-tls-cert", cert, "--smtp-auth-file", users, requirement]
    with serving(tmp_path, f"http://{api}/api/v1/messages", "mailpit", *args):
        yield lambda path: json.loads(get(f"http://{api}/api/v1/{path}"))


def test_mailpit_takes_a_mail_over_tls(desk, mailpit):
    text = (
        "Grüße aus 上海, and a subject of several encoded words\n.\nBcc: x@example.com\n"
        + "y" * 5000
    )
    post(desk, text)
    desk.run()
    mail, [message] = mailpit("message/latest"), desk.notes("spool/outbox/cur")
    assert mail["Subject"] == "nightdesk: " + text.split("\n")[0]
    assert mail["Text"].replace("\r\n", "\n") == text
    assert mail["MessageID"] == f"{message['id']}.nightdesk@example.com"
    assert [to["Address"] for to in mail["To"]] == ["me@example.com", "you@example.com"]
    assert not mail["Bcc"]


def test_a_wrong_password_is_final_until_it_is_mended(desk, mailpit):
    desk.write("secrets/PASSWORD", "wrong-horse\n")
    post(desk, "Hello")
    desk.run()
    assert held(desk, "dead") == ["Hello"] and mailpit("messages")["total"] == 0
    desk.write("secrets/PASSWORD", "correct-horse\n")
    desk.cli("retry")
    desk.run()
    assert held(desk, "cur") == ["Hello"] and mailpit("messages")["total"] == 1


def test_a_server_that_is_not_trusted_gets_nothing(desk, mailpit):
    desk.configure(channels={"smtp": desk.config["channels"]["smtp"] | {"ca": None}})
    post(desk, "Hello")
    assert "certificate" in desk.run().stderr
    assert held(desk, "queue") == ["Hello"] and mailpit("messages")["total"] == 0
