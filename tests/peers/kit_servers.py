"""Radicale, Dovecot and searx, each on a loopback port for one test."""

import base64
import socket
import sys
import urllib.request
from contextlib import contextmanager

from harness import until
from test_recipes import running

from web import free_port

USER, PASSWORD = "ann@example.com", 'a "pass" phrase $x'


@contextmanager
def serving(desk, port, *command):
    def listens():
        assert child.poll() is None, f"{command} has ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running(desk, *command) as child:
        until(listens)
        yield child


class Calendars:
    def __init__(self, url, server):
        self.url, self.server = url, server

    def request(self, method, path, body=None):
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "text/calendar"}
        url = f"{self.url}/{USER}/{path}"
        request = urllib.request.Request(url, body and body.encode(), headers, method=method)
        with urllib.request.urlopen(request) as answer:
            return answer.read().decode().replace("\r\n ", "")

    def put(self, name, *lines):
        event = "\n".join(["BEGIN:VEVENT", f"UID:{name}", *lines, "END:VEVENT"])
        self.request("PUT", f"home/{name}.ics", f"BEGIN:VCALENDAR\n{event}\nEND:VCALENDAR\n")


@contextmanager
def radicale(desk):
    port, users = free_port(), desk.home / "radicale-users"
    users.write_text(f"{USER}:{PASSWORD}\n")
    command = [sys.executable, "-m", "radicale", "--config", "", "--hosts", f"127.0.0.1:{port}"]
    command += ["--auth-type", "htpasswd", "--auth-htpasswd-filename", users, "--auth-delay", "0"]
    command += ["--auth-htpasswd-encryption", "plain"]
    command += ["--storage-filesystem-folder", desk.home / "radicale"]
    with serving(desk, port, *command) as server:
        calendars = Calendars(f"http://127.0.0.1:{port}", server)
        for name in "home", "work":
            calendars.request("MKCALENDAR", f"{name}/")
        yield calendars
