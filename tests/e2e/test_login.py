"""OAuth logins, against a strict provider whose refresh tokens are good once."""

import base64
import hashlib
import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from harness import PATIENCE, until
from scripted import Call, Reply
from signing_in import sign_in

from web import listening


class Service(BaseHTTPRequestHandler):
    """An API and an MCP server, both of which repeat the token; and their provider."""

    def reply(self, status, body=None, **headers):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        base, parts = self.server.url, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if parts.path == "/metadata":
            resource = {"resource": self.server.resource, "scopes_supported": ["notes"]}
            self.reply(200, resource | {"authorization_servers": [f"{base}/id"]})
        elif parts.path == "/id/.well-known/openid-configuration":
            ends = {f"{e}_endpoint": f"{base}/id/{e}" for e in ("authorization", "token")}
            more = {"registration_endpoint": f"{base}/id/register", "issuer": self.server.issuer}
            self.reply(200, ends | more | {"token_endpoint_auth_methods_supported": ["none"]})
        elif ".well-known" in parts.path:
            self.reply(404)
        elif parts.path == "/id/register":
            self.reply(201, json.loads(body) | {"client_id": "registered"})
        elif parts.path == "/id/authorization":
            asked = self.server.asked = dict(parse_qsl(parts.query))
            answer = urlencode({"code": "a/b c", "state": asked["state"], "iss": f"{base}/id"})
            self.reply(302, Location=f"{asked['redirect_uri']}?{answer}")
        elif parts.path == "/id/token":
            self.token(dict(parse_qsl(body)))
        else:
            self.protected(body)

    do_POST = do_GET

    def token(self, form):
        server, asked = self.server, self.server.asked
        server.grants.append(form)
        if server.down:
            return self.reply(503)
        if form["grant_type"] == "refresh_token":
            good = form["refresh_token"] == server.refresh
        else:
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            expected = ("a/b c", asked["code_challenge"], asked["redirect_uri"])
            good = (form["code"], challenge, form["redirect_uri"]) == expected
        if not good or form.get("resource") != asked.get("resource"):
            return self.reply(400, {"error": "invalid_grant"})
        server.access, server.refresh = (f"tok-{uuid.uuid4()}" for _ in range(2))
        server.answer.wait(PATIENCE)
        tokens = {"access_token": server.access, "refresh_token": server.refresh}
        return self.reply(200, tokens | {"token_type": "Bearer", "expires_in": 3600})

    def protected(self, body):
        credential = self.headers.get_all("Authorization")
        if credential != [f"Bearer {self.server.access}"]:
            challenge = f'Bearer resource_metadata="{self.server.url}/metadata"'
            return self.reply(401, WWW_Authenticate=challenge)
        if self.path != "/mcp":
            self.server.seen.append(body)
            return self.reply(200, f"hello {credential[0]}")
        message = json.loads(body)
        if message["method"] == "tools/call":
            self.server.seen.append("call")
        result = {
            "supportedVersions": ["2026-07-28"],
            "tools": [{"name": "greet", "inputSchema": {"type": "object"}}],
            "content": [{"type": "text", "text": f"hello {credential[0]}"}],
        }
        return self.reply(200, {"jsonrpc": "2.0", "id": message["id"], "result": result})

    def log_message(self, *_):
        pass


@pytest.fixture
def service(desk):
    with listening(Service) as server:
        server.url = server.resource = f"http://{server.host}"
        server.issuer = f"{server.url}/id"
        server.access = server.refresh = None
        server.grants, server.down, server.answer = [], False, threading.Event()
        server.answer.set()
        add_tool(desk, server)
        yield server
        server.answer.set()


def add_tool(desk, service, risk="L0", host=None):
    host = host or service.url
    script = f"curl -sS --fail-with-body -H 'Authorization: mine' -d note=1 {host}/notes"
    desk.tool("api", script, risk=risk, tainted="allow", hosts={host: {"login": "acme"}})


def expire(desk):
    login = json.loads((desk / "secrets/acme.login").read_text())
    desk.write("secrets/acme.login", json.dumps(login | {"renew_at": 1}))


def renewals(service):
    return sum(grant["grant_type"] == "refresh_token" for grant in service.grants)


def lapse_notices(desk):
    return [text for text in desk.texts("notice") if "nightdesk login acme" in text]


HELLO = "hello Bearer [secret acme.login]"


@pytest.mark.parametrize("paste", [None, " {}\r\n".format, str], ids=["browser", "line", "bare"])
def test_a_tool_uses_a_login_and_never_sees_its_token(desk, service, paste):
    sign_in(desk, "acme", paste=paste)

    assert (service.asked["scope"], service.asked["resource"]) == ("notes", service.url)
    assert HELLO in desk.cli("tool", "api").stdout
    assert desk.json("login") == [{"name": "acme", "state": "ok", "url": service.url}]
    assert (desk / "secrets/acme.login").stat().st_mode & 0o077 == 0
    desk.tool("holder", "env", env={"TOKEN": "{acme.login}"})
    assert "is not set" in desk.cli("tool", "holder", status=78).stderr


def test_a_token_is_renewed_once_when_it_is_due_or_refused(desk, service):
    sign_in(desk, "acme")
    expire(desk)
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda _: HELLO in desk.cli("tool", "api").stdout, range(4)))
    assert renewals(service) == 1

    service.access = None
    assert HELLO in desk.cli("tool", "api").stdout
    assert renewals(service) == 2 and service.seen == ["note=1"] * 5


def test_an_mcp_server_is_signed_in_to_and_no_model_sees_the_token(desk, model, service):
    url = f"{service.url}/mcp"
    assert "nightdesk login" in desk.cli("mcp", "add", "acme", url, status=69).stderr
    sign_in(desk, "acme", url)
    desk.cli("mcp", "add", "acme", url)
    desk.configure(policy={"acme_greet": "allow"})
    service.access = None

    model.say(Reply(Call("acme_greet")), Reply("Done."))
    desk.drop("Greet.")
    desk.run()

    assert HELLO in model.requests[-1].text and service.seen == ["call"]
    holders = [p for p in desk.path.rglob("*") if p.is_file() and b"tok-" in p.read_bytes()]
    assert holders == [desk / "secrets/acme.login"]


def test_a_daemon_killed_during_a_renewal_keeps_the_login(desk, model, service):
    sign_in(desk, "acme")
    expire(desk)
    spent = service.refresh
    service.answer.clear()
    model.say(Reply(Call("api")), Reply("Done."))
    desk.start()
    desk.drop("Look.")
    until(lambda: service.refresh != spent)
    desk.kill()
    service.answer.set()

    desk.run()

    assert HELLO in model.requests[-1].text and renewals(service) == 1


@pytest.mark.parametrize("found", ["when due", "by a 401"])
@pytest.mark.parametrize("tool", ["api", "acme_greet"])
def test_a_lapsed_login_holds_calls_and_the_owner_is_told_once(desk, model, service, tool, found):
    sign_in(desk, "acme")
    desk.cli("mcp", "add", "acme", f"{service.url}/mcp")
    desk.configure(policy={"acme_greet": "allow"})
    service.access = service.refresh = None
    if found == "when due":
        expire(desk)
    for thread in ("one", "two"):
        model.say(Reply(Call(tool)))
        desk.drop("Look.", thread=thread)
        desk.run()
    assert (len(model.requests), len(lapse_notices(desk)), renewals(service)) == (2, 1, 1)
    assert "has lapsed" in desk.cli("doctor", "one", status=None).stdout

    model.say(Reply("Done."), Reply("Done."))
    sign_in(desk, "acme")
    desk.run()

    assert [HELLO in request.text for request in model.requests[2:]] == [True, True]
    assert len(service.seen) == 2 and len(lapse_notices(desk)) == 1


@pytest.mark.parametrize("preview", [False, True])
def test_an_approved_call_waits_for_the_login_and_is_not_asked_again(desk, model, service, preview):
    add_tool(desk, service, risk="L2")
    if preview:
        desk.write("tools/api/preview", f"#!/bin/sh\ncurl -sf {service.url}/x\n").chmod(0o755)
    sign_in(desk, "acme")
    model.say(Reply(Call("api")), Reply("Done."))
    desk.start()
    desk.drop("Write.")
    [request] = until(desk.pending)
    service.refresh = None
    expire(desk)
    desk.decide(request)
    until(lambda: lapse_notices(desk))
    assert "note=1" not in service.seen

    sign_in(desk, "acme")

    until(lambda: "Done." in desk.texts())
    assert service.seen.count("note=1") == 1 and HELLO in model.requests[-1].text


def test_a_preview_that_finds_the_login_lapsed_holds_its_call(desk, model, service):
    add_tool(desk, service, risk="L2")
    desk.write("tools/api/preview", f"#!/bin/sh\ncurl -sf {service.url}/x\n").chmod(0o755)
    sign_in(desk, "acme")
    service.access = service.refresh = None
    model.say(Reply(Call("api")))
    desk.drop("Write.")
    desk.run()
    assert (len(model.requests), len(lapse_notices(desk)), desk.pending()) == (1, 1, [])

    sign_in(desk, "acme")
    desk.run()

    assert len(desk.pending()) == 1


def test_the_owner_can_still_talk_to_a_held_thread(desk, model, service):
    model.say(Reply(Call("api")), Reply("Hello."))
    for text in ("Look.", "Are you there?"):
        desk.cli("send", text)
        desk.run()

    assert "Hello." in desk.texts() and len(lapse_notices(desk)) == 1


def test_a_provider_that_is_down_does_not_end_the_login(desk, service):
    sign_in(desk, "acme")
    expire(desk)
    service.down = True
    assert "could not be renewed" in desk.cli("tool", "api", status=22).stdout
    service.down = False
    assert HELLO in desk.cli("tool", "api").stdout


def test_a_token_goes_to_no_other_host(desk, service):
    sign_in(desk, "acme")
    with listening(Service) as other:
        add_tool(desk, service, host=f"http://{other.host}")
        assert "goes to no other host" in desk.cli("tool", "api", status=22).stdout


def test_a_provider_without_metadata_is_named_once(desk, service):
    desk.cli("secret", "set", "CLIENT", stdin="client-password")
    options = f"--authorize-url {service.issuer}/authorization?offline=1 --client-id mine"
    options += f" --token-url {service.issuer}/token --client-secret CLIENT"
    sign_in(desk, "acme", *options.split())
    sign_in(desk, "acme")

    assert (service.asked["client_id"], service.asked["offline"]) == ("mine", "1")
    assert [grant["client_secret"] for grant in service.grants] == ["client-password"] * 2


@pytest.mark.parametrize(
    ("old", "new", "status", "cause"),
    [
        ("state=", "state=x", 65, "not this login's"),
        ("%2Fid", "%2Fother", 76, "another provider"),
        ("code=", "error=access_denied&x=", 77, "access_denied"),
        ("code=", "code=x", 77, "invalid_grant"),
    ],
)
def test_a_wrong_answer_is_explained_and_keeps_the_login(desk, service, old, new, status, cause):
    sign_in(desk, "acme")
    assert cause in sign_in(desk, "acme", paste=lambda url: url.replace(old, new), status=status)
    assert HELLO in desk.cli("tool", "api").stdout


def test_a_wrong_address_is_explained_and_nothing_is_stored(desk, service):
    assert "give the address" in desk.cli("login", "other", status=64).stderr
    assert "not a URL" in desk.cli("login", "other", "nonsense", status=65).stderr
    service.issuer += "/other"
    assert "another issuer" in desk.cli("login", "acme", status=76).stderr
    service.resource += "/other"
    assert "another server" in desk.cli("login", "acme", f"{service.url}/mcp", status=76).stderr
    assert desk.json("login") == []


def test_a_call_that_is_cancelled_during_a_renewal_never_runs(desk, model, service):
    sign_in(desk, "acme")
    expire(desk)
    service.answer.clear()
    model.say(Reply(Call("api")), Reply(Call("api")), Reply("Done."))
    desk.start()
    desk.drop("Look.")
    until(lambda: renewals(service))
    desk.cli("cancel", "main")
    service.answer.set()

    assert desk.cli("send", "--wait", "Look now.").stdout == "Done.\n"
    assert service.seen == ["note=1"]


def test_a_held_call_gives_way_to_a_reminder(desk, model, service):
    model.say(Reply(Call("api")))
    desk.cli("send", "Look.")
    desk.run()
    desk.write("timers/pills.md", "---\ncron: 0 9 1 1 *\nthread: main\n---\nRemind me of pills.")
    model.say(Reply("I cannot look."), Reply(Call("send", text="Pills!"), Call("silent")))

    desk.cli("timers", "--run", "pills")

    assert "nightdesk login acme" in model.requests[1].results[0]
    assert "Pills!" in desk.texts() and desk.json("status")["threads"] == []


def test_a_sender_who_waits_is_told_that_a_login_holds_the_answer(desk, model, service):
    model.say(Reply(Call("api")))
    desk.start()

    assert "nightdesk login acme" in desk.cli("send", "--wait", "Look.", status=75).stderr
