"""Servers outside the desk: a page that it watches, and a provider at which it has a login."""

import subprocess
import time
from http.server import ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

from signing_in import sign_in
from test_fetch import Site
from test_login import HELLO, Service, add_tool

START = "2030-01-01T08:00:05+00:00"


class Feed:
    """Each change adds a line with a token, which the model passes on to the owner."""

    def __init__(self, trial):
        self.trial, self.site, desk = trial, Site(), trial.desk
        url = self.site.page("/news", lambda _: "\n".join(self.lines), Content_Type="text/plain")
        desk.configure(fetch={"private": [self.site.host]})
        desk.write("timers/news.md", f"---\ncron: '* * * * *'\nwatch: {url}\n---\nTell me.\n")
        self.rewind()
        desk.run()

    def rewind(self):
        self.lines = ["The news."]
        self.trial.desk.travel(START)

    def next_slot(self):
        env = self.trial.desk.env
        env["CLOCK_OFFSET"] = str(int(env["CLOCK_OFFSET"]) + 60 * 10**6)

    def change(self):
        self.lines.append(self.trial.ledger.expect("news").replace("JOB news", "NEWS"))
        self.next_slot()


class Provider(ThreadingHTTPServer):
    """A refresh token is good once, and the answer with the next takes a while."""

    def __init__(self, trial):
        super().__init__(("127.0.0.1", 0), Service)
        self.trial = trial
        self.url = self.resource = f"http://127.0.0.1:{self.server_port}"
        self.issuer = f"{self.url}/id"
        self.grants, self.seen, self.down = [], [], False
        self.access = self.refresh = None
        self.answer = SimpleNamespace(wait=lambda _: time.sleep(0.03))
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        add_tool(trial.desk, self)
        sign_in(trial.desk, "acme", paste=str)
        self.first = self.access, self.refresh

    def handle_error(self, *_):
        """A client that is killed hangs up."""

    def rewind(self):
        self.grants.clear()
        self.access, self.refresh = self.first

    def forgive(self):
        """Take whichever refresh token the desk has on its disk, if it is the last but one."""
        if self.first[1] in (self.trial.desk / "secrets/acme.login").read_text():
            self.rewind()

    def violations(self):
        desk = self.trial.desk
        self.trial.await_strays()
        self.access = None
        if HELLO not in (done := desk.cli("tool", "api", status=None)).stdout:
            yield f"the login is lost: {done.stdout}{done.stderr}"
        search = ["grep", "-rlE", "--exclude-dir=secrets", "tok-[0-9a-f]{8}", desk.path]
        for path in subprocess.run(search, capture_output=True, text=True).stdout.split():
            yield f"a token is in {path}"


class Services:
    """Both, for a desk that meets many faults in a row."""

    def __init__(self, trial):
        self.trial, self.feed, self.provider = trial, Feed(trial), Provider(trial)

    def stir(self, random):
        trial = self.trial
        if random.random() < 0.1:
            self.feed.change()
        if random.random() < 0.1:
            self.provider.access = None
            trial.ledger.send(trial.desk, "login")

    def judge(self, occasion):
        trial = self.trial
        trial.judge(occasion, self.provider.violations, between=self.feed.next_slot)
        trial.counts["changes of a watched page"] += len(self.feed.lines) - 1
        trial.counts["renewals"] += len(self.provider.grants) - 2
        for server in self.feed.site, self.provider:
            server.shutdown()
            server.server_close()
