"""Radicale, Dovecot and searx, each on a loopback port for one test."""

import base64
import email
import email.policy
import getpass
import grp
import imaplib
import os
import pwd
import socket
import socketserver
import ssl
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import contextmanager

from harness import until
from receivers import Server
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


DOVECOT = """
base_dir = {dir}/run
state_dir = {dir}/state
log_path = /dev/stderr
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{home}/cert.pem
ssl_key = <{home}/key.pem
auth_failure_delay = 0
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:{dir}/mail/box
mail_fsync = never
passdb {{
  driver = passwd-file
  args = {dir}/users
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={dir}/mail
}}
namespace inbox {{
  inbox = yes
  mailbox "Sent Items" {{
    auto = create
    special_use = \\Sent
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = 0
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
"""


class Submission(socketserver.StreamRequestHandler):
    """A mock of an SMTP server that wants STARTTLS and a login."""

    def say(self, line):
        self.connection.sendall(f"{line}\r\n".encode())

    def handle(self):
        login = base64.b64encode(f"\0{USER}\0{PASSWORD}".encode()).decode()
        offer, known, recipients = "STARTTLS", False, []
        self.say("220 test")
        while words := self.rfile.readline().decode(errors="replace").split():
            verb = words[0].upper()
            if verb == "EHLO":
                self.say(f"250-test\r\n250 {offer}")
            elif verb == "STARTTLS":
                self.say("220 go on")
                self.connection = self.server.tls.wrap_socket(self.connection, server_side=True)
                self.rfile, offer = self.connection.makefile("rb"), "AUTH PLAIN"
            elif verb == "AUTH":
                if len(words) == 2:
                    self.say("334 ")
                    words.append(self.rfile.readline().decode().strip())
                known = words[2] == login
                self.say("235 ok" if known else "535 no")
            elif verb == "QUIT":
                self.say("221 bye")
                return
            elif verb == "DATA":
                self.say("354 go on")
                raw = b"".join(iter(self.rfile.readline, b".\r\n"))
                mail = email.message_from_bytes(raw, policy=email.policy.default)
                self.server.sent.append((recipients, mail))
                self.say("250 ok")
            else:
                recipients += [words[1][4:-1]] if verb == "RCPT" else []
                self.say("250 ok" if known else "530 log in")


class Account:
    def __init__(self, desk, port, smtp):
        self.port, self.sent, self.ca = port, smtp.sent, desk.home / "cert.pem"
        self.options = ["--url", f"127.0.0.1:{port}", "--smtp", smtp.address]
        self.options += ["--user", USER, "--ca", self.ca]

    def imap(self):
        tls = ssl.create_default_context(cafile=self.ca)
        link = imaplib.IMAP4_SSL("127.0.0.1", self.port, ssl_context=tls)
        link.login(USER, PASSWORD)
        return link

    def deliver(self, subject):
        mail = f"From: dana@example.com\nMessage-ID: <{subject}@example.com>\nSubject: {subject}\n"
        with self.imap() as link:
            assert link.append("INBOX", None, None, f"{mail}\nHello.\n".encode())[0] == "OK"

    def count(self, folder, criterion="ALL"):
        with self.imap() as link:
            link.select(f'"{folder}"', readonly=True)
            return len(link.search(None, criterion)[1][0].split())


@contextmanager
def dovecot(desk):
    """Dovecot keeps no mail as root, so root's test runs it as nobody, in a folder open to it."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    command += (
        " -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=desk.home, check=True, capture_output=True)
    user = pwd.getpwnam(getpass.getuser() if os.getuid() else "nobody")
    port, config = free_port(), desk.home / "dovecot.conf"
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Server(Submission) as smtp:
        os.chown(folder, user.pw_uid, user.pw_gid)
        with open(f"{folder}/users", "w") as users:
            users.write(f"{USER}:{{PLAIN}}{PASSWORD}\n")
        names = {"user": user.pw_name, "group": grp.getgrgid(user.pw_gid).gr_name}
        config.write_text(DOVECOT.format(dir=folder, home=desk.home, port=port, **names))
        smtp.sent, smtp.tls = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        smtp.tls.load_cert_chain(desk.home / "cert.pem", desk.home / "key.pem")
        with serving(desk, port, "/usr/sbin/dovecot", "-F", "-c", config) as server:
            try:
                yield Account(desk, port, smtp)
            finally:
                server.terminate()
                server.wait()
