"""A desk that listens on loopback, and a client for it."""

import hashlib
import hmac
import http.client
import json
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlencode

from harness import PATIENCE, until

SECRET = "an-example-hook-secret"


class Response(NamedTuple):
    status: int
    text: str
    headers: http.client.HTTPMessage
    body: bytes


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def mac(message, key=SECRET):
    return hmac.new(key.encode(), message.encode(), hashlib.sha256).hexdigest()


class Site:
    """Has the desk listen. Each route takes SECRET, by default as a bearer token."""

    def __init__(self, desk, **routes):
        self.desk, self.port = desk, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        desk.write("secrets/HOOK", SECRET + "\n")
        self.route(**routes)

    def route(self, **routes):
        hooks = {name: {"scheme": "bearer", "secret": "HOOK"} | r for name, r in routes.items()}
        self.desk.configure(listen=f"127.0.0.1:{self.port}", webhooks=hooks)

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            body = body.encode() if isinstance(body, str) else body
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            got = response.read()
            return Response(response.status, got.decode(errors="replace"), response.headers, got)
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def hook(self, route, payload, headers=None):
        body = json.dumps(payload) if isinstance(payload, dict | list) else payload
        headers = {"Authorization": f"Bearer {SECRET}"} | (headers or {})
        return self.request("POST", f"/hooks/{route}", body, headers)

    def metrics(self, headers=None):
        response = self.get("/metrics", headers)
        assert response.status == 200, response.text
        lines = [line.rsplit(" ", 1) for line in response.text.splitlines() if line[0] != "#"]
        return {name.removeprefix("nightdesk_"): float(value) for name, value in lines}


class Visitor:
    """Someone who has opened their link, as a browser does."""

    def __init__(self, site, *name):
        self.site = site
        self.token = site.desk.cli("page", *name).stdout.strip().split("?token=")[1]
        cookie = until(lambda: site.get(f"/?token={self.token}").headers["Set-Cookie"])
        self.cookie = {"Cookie": cookie.split(";")[0]}

    def get(self, path, headers=None):
        return self.site.get(path, self.cookie | (headers or {}))

    def post(self, path, form, headers=None):
        usual = {"Origin": self.site.url, "Content-Type": "application/x-www-form-urlencoded"}
        return self.site.request(
            "POST", path, urlencode(form), self.cookie | usual | (headers or {})
        )


def self_signed(folder):
    """A certificate for 127.0.0.1; key.pem is beside it."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
        " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem"


def speak_tls(server, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_name("key.pem"))
    server.socket = context.wrap_socket(server.socket, server_side=True)


@contextmanager
def listening(handler, certificate=None):
    """A server on loopback, with its host and port in `host`, and a list `seen` for handler."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if certificate:
            speak_tls(server, certificate)
        server.seen, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
