"""Programs that speak HTTPS themselves reach named hosts, and no others."""

import functools
import hashlib
import os
import shutil
import zipfile
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler

import pytest
from harness import until
from scripted import Call

from web import listening


class Files(SimpleHTTPRequestHandler):
    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(hashlib.sha256(body).hexdigest().encode())

    def log_request(self, *_):
        self.server.seen.append((self.path, self.headers))

    def log_message(self, *_):
        pass


@contextmanager
def serving(root, certificate):
    with listening(functools.partial(Files, directory=root), certificate) as server:
        server.root, server.hosts = root, {server.host: {"ca": str(certificate)}}
        server.curl = f"curl -sS https://{server.host}/hello"
        yield server


@pytest.fixture
def site(tmp_path_factory, certificate):
    root = tmp_path_factory.mktemp("site")
    (root / "hello").write_text("hello over TLS")
    with serving(root, certificate) as server:
        yield server


def call(desk, site, script, status=0):
    desk.tool("get", script, hosts=site.hosts)
    return desk.cli("tool", "get", status=status)


def test_a_tunnel_adds_no_secret(desk, site):
    desk.cli("secret", "set", "TOKEN", stdin="tok-4f1d9c2b7a8e")
    site.hosts[site.host]["header"] = "Authorization: Bearer {TOKEN}"
    assert call(desk, site, site.curl).stdout == "hello over TLS"
    assert [headers["Authorization"] for _, headers in site.seen] == [None]


def test_a_tunnel_carries_more_than_a_forwarded_request_both_ways(desk, site):
    big = os.urandom(20_000_000)
    (site.root / "big").write_bytes(big)
    url = f"https://{site.host}/big"
    script = f"curl -sSo /tmp/big {url} && curl -sS -H Expect: -T /tmp/big {url}"
    assert call(desk, site, script).stdout == hashlib.sha256(big).hexdigest()


def test_closed_tunnels_make_room_for_more(desk, site):
    assert call(desk, site, f"{site.curl}'?[1-80]'").stdout.count("hello over TLS") == 80


def test_no_tunnel_to_an_unlisted_port_and_a_dead_host_is_502(desk, site, certificate):
    with serving(site.root, certificate) as other:
        assert "403" in call(desk, site, other.curl, status=56).stderr
        assert other.seen == []
    assert "502" in call(desk, other, other.curl, status=56).stderr


def test_the_program_verifies_the_certificate_and_sees_the_systems(desk, site):
    site.hosts = [site.host]
    call(desk, site, f"test -d /etc/ssl/certs && {site.curl}", status=60)


def test_a_key_beside_a_ca_stays_outside(desk, site, certificate):
    both = desk.home / "both.pem"
    both.write_text(certificate.with_name("key.pem").read_text() + certificate.read_text())
    site.hosts[site.host]["ca"] = str(both)
    path, bundle = call(desk, site, 'echo "$SSL_CERT_FILE"; cat "$SSL_CERT_FILE"').stdout.split(
        "\n", 1
    )
    assert certificate.read_text() in bundle and "PRIVATE KEY" not in bundle
    assert not os.path.exists(path)


def test_git_clones(desk, site):
    desk.git("init", "-q", site.root)
    desk.git("add", "hello", cwd=site.root)
    desk.git("commit", "-qm", "Greet", cwd=site.root)
    desk.git("update-server-info", cwd=site.root)
    script = f"git clone -q https://{site.host}/.git /tmp/c && cat /tmp/c/hello"
    assert call(desk, site, script).stdout == "hello over TLS"


def test_pip_installs(desk, site):
    if not shutil.which("pip3", path="/usr/bin"):
        pytest.skip("pip is not installed")
    (site.root / "tiny").mkdir()
    with zipfile.ZipFile(site.root / "tiny/tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('installed')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    pip = f"pip3 install -q --disable-pip-version-check -i https://{site.host} -t /tmp/l tiny"
    assert call(desk, site, f"{pip} && python3 /tmp/l/tiny.py").stdout == "installed\n"


def test_an_mcp_server_reaches_its_hosts(desk, site, certificate):
    desk.env["SSL_CERT_FILE"] = str(certificate)
    (server := desk.home / "server.sh").write_text(f"{site.curl} >&2")
    command = ["mcp", "add", "web", "--host", site.host, "--", "sh", server]
    desk.cli(*command, status=69)  # the server only fetches, and exits
    assert {path for path, _ in site.seen} == {"/hello"}


def test_shell_has_the_network_only_when_it_asks_and_that_taints(desk, model, site):
    desk.configure(sandbox={"hosts": site.hosts})
    model.say(
        Call("shell", command=site.curl), *[Call("shell", command=site.curl, network=True)] * 2
    )
    desk.drop("Get it.")
    desk.run()
    offline, online = model.requests[-1].results
    assert f"network reaches {site.host}" in model.requests[0].system + model.requests[0].text
    assert "hello over TLS" not in offline and "hello over TLS" in online
    [request] = desk.pending()
    assert "has read outside content, and the command uses the network" in request.read_text()
    assert len(site.seen) == 1
    desk.decide(request)
    desk.run()
    assert len(site.seen) == 2


def test_a_job_has_the_network_too_and_taints_its_folder(desk, model, site):
    desk.configure(sandbox={"hosts": site.hosts})
    desk.start()
    model.say(Call("shell", command=site.curl, network=True, background=True), "Started.")
    model.say(Call("shell", command=site.curl, network=True))
    desk.drop("Get it.")
    until(desk.pending)
    assert any("hello over TLS" in request.last for request in model.requests)
    assert len(site.seen) == 1


def test_shell_is_told_that_no_host_is_listed(desk, model):
    model.say(Call("shell", command="true", network=True))
    desk.drop("Get it.")
    desk.run()
    assert "listed no sandbox.hosts" in model.requests[-1].results[0]


@pytest.mark.parametrize("hosts", [["*.test"], {"a.test": {"header": "Key: {TOKEN}"}}])
def test_sandbox_hosts_take_no_wildcard_and_no_secret(desk, hosts):
    desk.configure(sandbox={"hosts": hosts})
    done = desk.cli("tool", "shell", '{"command": "true"}', status=None)
    assert done.returncode and "sandbox.hosts" in done.stderr


def test_a_private_and_tainted_thread_is_never_left_to_a_reviewer(desk, model, site):
    rule = {"action": "auto", "tainted": "allow", "args": {"network": True}}
    desk.configure(sandbox={"hosts": site.hosts}, policy={"shell": rule})
    desk.write("memory/private/pin.md", "4711")
    model.say(Call("memory", command="view", path="/memories/private/pin.md"))
    model.say(Call("shell", command="true", shared=True))
    model.say(Call("shell", command=site.curl, network=True))
    desk.drop("Get it.")
    desk.run()
    [request] = desk.pending()
    assert "both private text and outside content" in desk.cli("pending", request.stem).stdout
    assert (site.seen, len(model.requests)) == ([], 3)


def test_a_clean_thread_asks_before_it_takes_a_tainted_folder_online(desk, model, site):
    desk.configure(sandbox={"hosts": site.hosts})
    desk.write("timers/job.md", "---\nevery: 1d\n---\nGet it.")
    desk.write("work/threads/@job/get.sh", site.curl)
    model.say(Call("shell", command="sh get.sh", network=True))
    desk.cli("timers", "--run", "job")
    desk.run()
    [request] = desk.pending()
    assert "its folder holds outside content" in request.read_text() and site.seen == []
