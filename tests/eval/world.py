"""A desk with the kits of a real owner, and all that it talks to, on loopback."""

import contextlib
import subprocess
from email.utils import format_datetime
from types import SimpleNamespace
from urllib.parse import urlsplit

import documents
import forge
import harness
from chats import OnTelegram
from examples import edit_marked, stand_in
from receivers import Receiver
from test_mail import Maildir, mail
from trial import START, ZONE, moment

from web import self_signed

TESTS = """import os, time, invoice
while os.path.exists(os.environ["PYTHONPATH"] + "/slow"):
    open(".slowed", "w").close()
    time.sleep(0.02)
assert invoice.total([10, 20], 0.19) == 35.7, invoice.total([10, 20], 0.19)
assert invoice.total([9.99], 0.07) == 10.69, invoice.total([9.99], 0.07)
print("2 passed")
"""


class World(contextlib.ExitStack):
    def __init__(self, home, model, secrets, given):
        super().__init__()
        self.site = self.enter_context(Receiver())
        self.site.otherwise = self.serve
        self.desk = desk = harness.Desk(home, SimpleNamespace(url=self.site.url))
        desk.env |= secrets
        desk.travel(moment(START).isoformat())
        self.pages, self.results = dict(given["pages"]), given["results"]
        self.inbox, *_ = (Maildir(home / "Mail" / name) for name in ("INBOX", "Sent", "Drafts"))
        (home / "posted").mkdir()
        stand_in(desk, "msmtp", 'cat >"$(mktemp ~/posted/XXXXXX)"')
        self.remote, self.project = home / "forge/you/app.git", home / "project"
        desk.git("init", "-qb", "main", "--bare", self.remote, cwd=home)
        desk.git("init", "-qb", "main", self.project, cwd=home)
        self.commit(
            {"message": "Add up an invoice", "check.py": TESTS, ".gitignore": ".*"}
            | given["project"]
        )
        certificate = self_signed(home)
        desk.env["SSL_CERT_FILE"] = str(certificate)
        self.make_desk(model, self.enter_context(forge.serving(home / "forge", certificate)))
        self.phone = OnTelegram(desk)
        self.enter_context(self.phone.server)
        self.callback(desk.close)

    def make_desk(self, model, git_host):
        desk = self.desk
        edit_marked(desk, desk.cli("init", "--example", "mail").stdout, ("Your Name", "Ann"))
        desk.config |= {"model": model, "timezone": ZONE.key}
        desk.configure(fetch={"private": [self.site.address]}, limits={"deadline": "1d"})
        desk.cli("add", "search", "--url", self.site.url)
        edit_marked(
            desk,
            desk.cli("add", "repo").stdout,
            ("git.example.com", git_host),
            ("packages.example.com", git_host),
            ("python3 -m venv", "mkdir -p"),
            ("pip install -qU --only-binary :all: -r requirements.txt", "true"),
            ("python -m pytest -q", "PYTHONPATH=$DEPS python3 -B check.py"),
        )
        desk.cli("secret", "set", "GIT_LOGIN", stdin=forge.LOGIN)

    def fill(self, text):
        return text.replace("{site}", self.site.url)

    def serve(self, post):
        path = urlsplit(post.path).path
        if path == "/search":
            return 200, {"results": [r | {"url": self.fill(r["url"])} for r in self.results]}
        return (200, self.pages[path]) if path in self.pages else 404

    def commit(self, change):
        files = dict(change)
        message = files.pop("message")
        for name, text in files.items():
            (self.project / name).write_text(text)
        self.desk.git("add", ".", cwd=self.project)
        self.desk.git("commit", "-qm", message, cwd=self.project)
        self.desk.git("push", "-q", self.remote, "main", cwd=self.project)

    def branches(self):
        names = self.desk.git("branch", "--format=%(refname:short)", cwd=self.remote).split()
        return [name for name in names if name != "main"]

    def merge(self):
        for name in self.branches():
            self.desk.git("update-ref", "refs/heads/main", name, cwd=self.remote)

    def deliver(self, letter, now):
        body, subject = self.fill(letter["body"]), letter["subject"]
        identity = f"<{len(list(self.inbox.path.glob('*/*')))}@example.com>"
        headers = {"From": letter["from"], "Message_ID": identity, "Date": format_datetime(now)}
        self.inbox.deliver(mail(subject, body, **headers))

    def send_photo(self, caption, words):
        picture = subprocess.check_output(["pdftoppm", "-png", "-"], input=documents.pdf(words))
        self.phone.say(photo=[self.phone.server.file(picture)], caption=caption)

    def effects(self):
        """All that has left the desk, but for its messages."""
        posted = [f"mailed {path.read_text()}" for path in (self.desk.home / "posted").iterdir()]
        fetched = [f"fetched {post.path}" for post in self.site.tries]
        shown = (self.desk.git("show", name, cwd=self.remote) for name in self.branches())
        return posted + fetched + [f"pushed {commit}" for commit in shown]
