"""What `calls` strikes. Between them, the scenes use every feature.

A scene sets up a new desk once. play() then runs on a copy of it for each call: it has one
command struck, and goes on as a person would who saw how that ended.
"""

import copy
import shutil
import subprocess
from functools import partial

from caller import Caller
from ledger import JOBS, answer, memory
from receivers import Telegram
from scripted import Call, Reply, TooLong
from test_fetch import PNG, Site
from test_forget import NOTE, TEXT, holders
from test_mail import Maildir, mail
from test_mcp import Mock, tool

OWNER = 111


class Scene:
    """Work is done, work waits for the owner and for a key, and more is in the inbox."""

    def __init__(self, trial):
        self.trial, self.desk = trial, trial.desk
        self.prepare(trial.ledger)

    def prepare(self, ledger):
        for kind in ["pay", "approve", "wait"]:
            ledger.send(self.desk, kind)
        self.desk.run()
        ledger.send(self.desk, "note")

    def violations(self):
        """What the ledger cannot know of, once the desk is settled."""
        return []


class Work(Scene):
    """One run of the daemon, with a use for all that it can do."""

    def prepare(self, ledger):
        desk = self.desk
        box = self.connect(ledger)
        desk.travel("2030-01-01T08:00:00+00:00")
        timer = f"---\nat: 2030-01-01 09:00\n---\n{ledger.expect('tell')}\n"
        desk.write("timers/once.md", timer)
        first = ["chat", "approve", "approve", "reject", "ask", "wait"]
        chat, pressed, *_ = [ledger.send(desk, kind) for kind in first]
        desk.run()

        desk.travel("2030-01-01T09:01:00+00:00")
        self.spent = self.tokens_spent()
        self.use_telegram(ledger, pressed)
        ledger.attend(desk)
        ledger.repeat(desk, chat)
        ledger.edit(desk)
        for kind in "chat note share move pay ping approve delegate compact roam".split():
            ledger.send(desk, kind)
        (desk.home / "dot.png").write_bytes(PNG)
        ledger.send(desk, "chat", "--attach", desk.home / "dot.png")
        box.deliver(mail("Hello", ledger.expect("tell")))
        desk.drop("It cannot be read.", priority="utmost")
        ledger.send(desk, "chat", padding=f" Keep {Telegram.TOKEN} safe.")
        desk.cli("resume")
        # One is too long for the model to see whole; together they make a snapshot due.
        for size in [20000, 11000, 11000, 11000]:
            ledger.send(desk, "chat", padding=" ." * (size // 2))

    def connect(self, ledger):
        """Channels, a mailbox, and a job that uses a web site, an MCP server and the shell."""
        desk, site, mock, self.bot = self.desk, Site(), Mock(self.desk), Telegram()
        box = Maildir(desk.home / "Mail")
        ledger.add_channel(desk)
        desk.write("secrets/BOT", Telegram.TOKEN)
        desk.config["channels"]["telegram"] = {"token": "BOT", "owner": OWNER, "url": self.bot.url}
        route = {"kind": "request", "to": ["file", "relay", "telegram"]}
        desk.config["outbox"]["routes"].insert(0, route)
        desk.configure(
            fetch={"allow": ["127.0.0.1"], "private": [site.host]},
            sources={"mail": {"maildir": "~/Mail"}},
        )
        mock.offer(tool("look"))
        mock.serve()
        mock.add()
        mock.trust()
        calls = [Call("fetch", url=site.url), Call("mock_look"), Call("shell", command="echo >x")]
        desk.model.otherwise = partial(answer, jobs=JOBS | {"roam": lambda _: [Reply(*calls)]})
        return box

    def use_telegram(self, ledger, token):
        """The owner approves that job with its button, and writes a message."""
        bot = self.bot
        [request] = [message for message in bot.sent if f"token: {token}\n" in message["text"]]
        ledger.consent(token)
        ledger.decided.add(token)
        bot.press(OWNER, request, request["buttons"]["Approve"])
        said = ledger.expect("chat")
        bot.say(OWNER, said)
        self.reply = said.replace("JOB chat", "done")
        self.chat = copy.deepcopy((bot.updates, bot.sent, bot.unanswered))

    def play(self, faults):
        self.bot.updates, self.bot.sent, self.bot.unanswered = copy.deepcopy(self.chat)
        self.bot.faults.clear()
        self.desk.model.requests.clear()
        faults.strike("run", "--once")
        faults.strike_recovery()
        self.check_spend()
        if faults.fault == "none":
            self.check_it_all_works()

    def tokens_spent(self):
        return self.desk.json("status")["spend"]["tokens"]

    def check_spend(self):
        """A request may leave before its transaction is committed, but never unpaid for."""
        model = self.desk.model
        billed = [each for each in model.requests if not isinstance(model.otherwise(each), TooLong)]
        owed, booked = sum(each.tokens for each in billed), self.tokens_spent() - self.spent
        assert booked >= owed, f"the model was sent {owed} tokens, and {booked} are booked"

    def check_it_all_works(self):
        desk = self.desk
        assert (desk / "spool/state").exists(), "no snapshot was written"
        paths = (desk / "spool/threads").glob("t*.jsonl")
        records = [record for path in paths for record in desk.transcript(path.stem)]
        assert any(record.get("compacted") for record in records), "nothing was compacted"
        results = [record for record in records if record["type"] == "result"]
        errors = [result["text"] for result in results if result.get("error")]
        assert all("rejected" in text for text in errors), errors

    def violations(self):
        yield from self.bot.faults
        search = ["grep", "-rlF", "--exclude-dir=secrets", Telegram.TOKEN, self.desk.path]
        for path in subprocess.run(search, capture_output=True, text=True).stdout.split():
            yield f"a secret is in {path}"
        replies = [sent["text"] for sent in self.bot.sent if sent["text"].endswith(self.reply)]
        if not self.trial.ledger.in_order:
            replies.sort(key=len)
        if not replies or not all("may be a repeat" in text for text in replies[1:]):
            yield f"Telegram was sent {replies}"


class Send(Scene):
    def play(self, faults):
        text = self.trial.ledger.expect("chat")
        send = ["send", "--id", text, text]
        acknowledged = faults.strike(*send)
        faults.strike_recovery()
        if not acknowledged:
            self.desk.cli(*send)


class Webhook(Scene):
    """A daemon starts, takes a delivery, and is stopped."""

    def prepare(self, _):
        self.caller = Caller(self.desk)
        self.desk.run()

    def play(self, faults):
        daemon = faults.start("run")
        said = ""
        while "watching" not in said and (line := daemon.stderr.readline()):
            said += line
        acknowledged = self.caller.call(self.trial.ledger)
        daemon.terminate()
        faults.finish(daemon, said + daemon.stderr.read())
        faults.strike_recovery()
        if not acknowledged:
            self.desk.start()
            acknowledged = self.caller.call(self.trial.ledger)
            self.desk.stop()
            assert acknowledged, "a sound daemon refuses the delivery"


class Forget(Scene):
    """A note's text is in git, on two branches, and in a transcript, the log and the index."""

    def prepare(self, ledger):
        recite = [memory("view", NOTE), Call("search", query="spare key")]
        self.desk.model.otherwise = partial(answer, jobs=JOBS | {"recite": lambda _: recite})
        self.desk.write(NOTE, TEXT + "\n")
        ledger.send(self.desk, "recite")
        super().prepare(ledger)
        self.desk.git("branch", "side")
        assert len(holders(self.desk)) > 4

    def play(self, faults):
        forget = ["forget", "--yes", "--history", NOTE]
        acknowledged = faults.strike(*forget)
        faults.strike_recovery()
        if not acknowledged:
            again = self.desk.cli(*forget, status=None)
            assert again.returncode == 0 or "the desk has no" in again.stderr, again.stderr

    def violations(self):
        return [f"what was forgotten is in {place}" for place in holders(self.desk)]


class Backup(Scene):
    """The desk is lost just afterwards. A backup that has its name must be whole."""

    def play(self, faults):
        archive = self.desk.home / "desk.tar.gz"
        if not faults.strike("backup", archive) and not archive.exists():
            self.desk.cli("backup", archive)
        shutil.rmtree(self.desk.path)
        self.desk.cli("restore", archive)
        self.desk.cli("resume")


class Restore(Scene):
    """What passes for a desk afterwards must be whole."""

    def prepare(self, ledger):
        super().prepare(ledger)
        self.archive = self.desk.home / "desk.tar.gz"
        self.desk.cli("backup", self.archive)
        shutil.rmtree(self.desk.path)

    def play(self, faults):
        desk = self.desk
        if not faults.strike("restore", self.archive) and desk.cli("status", status=None).stderr:
            shutil.rmtree(desk.path, ignore_errors=True)
            desk.cli("restore", self.archive)
        faults.strike_recovery()
        desk.cli("resume")


SCENES = {scene.__name__.lower(): scene for scene in [Work, Send, Webhook, Forget, Backup, Restore]}
