"""What `calls` strikes. Between them, the scenes use every feature.

A scene sets up a new desk once. play() then runs on a copy of it for each call: it has one
command struck, and goes on as a person would who saw how that ended.
"""

import copy
import shutil
import subprocess
from collections import Counter
from functools import partial

from caller import Caller
from ledger import JOBS, answer, memory, picture, read, told
from receivers import Receiver, Telegram
from scripted import Call, Reply
from services import Feed, Provider
from test_fetch import Site
from test_forget import NOTE, TEXT, holders
from test_login import expire
from test_mail import Maildir, mail
from test_mcp import Mock, tool
from test_upgrade import decide_all, thaw

OWNER = 111


def add_telegram(desk, bot, kind):
    """Messages of this kind go there too. The desk must have the ledger's channel."""
    desk.write("secrets/BOT", Telegram.TOKEN)
    desk.config["channels"]["telegram"] = {"token": "BOT", "owner": OWNER, "url": bot.url}
    desk.config["outbox"]["routes"].insert(0, {"kind": kind, "to": ["file", "relay", "telegram"]})
    desk.configure()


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

    def play(self, faults):
        """One run of the daemon. All that it sends the model must be booked."""
        ledger = self.trial.ledger
        self.desk.model.requests.clear()
        ledger.audit(self.desk)
        faults.strike("run", "--once")
        faults.strike_recovery()
        ledger.audit(self.desk)

    def violations(self):
        """What the ledger cannot know of, once the desk is settled."""
        return []


class Work(Scene):
    """One run of the daemon, with many jobs of many kinds at once."""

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
        self.use_telegram(ledger, pressed)
        ledger.attend(desk)
        ledger.repeat(desk, chat)
        ledger.edit(desk)
        for kind in "chat note share move pay ping approve compact roam".split():
            ledger.send(desk, kind)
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
        add_telegram(desk, self.bot, "request")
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
        super().play(faults)
        if faults.fault == "none":
            self.check_it_all_works()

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


class Steering(Scene):
    """The owner writes to a thread between two calls of one step."""

    def prepare(self, ledger):
        self.desk.run()
        self.token = ledger.send(self.desk, "steer")

    def play(self, faults):
        super().play(faults)
        if faults.fault == "none":
            self.desk.run()  # after a cut, this completes the transcript
            assert "skipped" in told(self.desk, self.token, "result")[1], "nothing was skipped"


class Background(Scene):
    def prepare(self, ledger):
        self.desk.run()
        ledger.send(self.desk, "background")


class Subtasks(Scene):
    def prepare(self, ledger):
        self.desk.run()
        ledger.send(self.desk, "delegate")


class Files(Scene):
    """A file is edited and sent. Others come by `send` and by Telegram, with a voice note."""

    def prepare(self, ledger):
        desk, bot, ears = self.desk, Telegram(), Receiver()
        ledger.add_channel(desk)
        add_telegram(desk, bot, "reply")
        desk.configure(transcription={"url": ears.url, "name": "ears"})
        desk.run()
        ledger.send(desk, "look")
        ledger.send(desk, "draft")
        caption, words = ledger.expect("look"), ledger.expect("chat")
        photo = bot.file(picture(caption.split()[-1]), file_name="photo.png")
        bot.say(OWNER, document=photo, caption=caption)
        bot.say(OWNER, voice=bot.file(b"OggS", mime_type="audio/ogg", duration=1))
        ears.otherwise = (200, {"text": words})
        self.bot, self.updates = bot, list(bot.updates)

    def play(self, faults):
        self.bot.updates, self.bot.sent = list(self.updates), []
        self.bot.faults.clear()
        super().play(faults)

    def violations(self):
        yield from self.bot.faults
        uploads = {sent["document"].bytes.decode() for sent in self.bot.sent if "document" in sent}
        if uploads != {text for files in self.trial.ledger.files.values() for text in files}:
            yield f"Telegram was sent the files {uploads}"


class Watch(Scene):
    """A watched page has changed, and will again before the next look."""

    def prepare(self, _):
        self.feed = Feed(self.trial)

    def play(self, faults):
        self.feed.rewind()
        self.feed.change()
        super().play(faults)
        self.trial.ledger.settle(self.desk)
        self.feed.change()


class Login(Scene):
    """A call needs a token that is due, while other work goes on."""

    def prepare(self, ledger):
        self.provider = Provider(self.trial)
        self.desk.run()
        expire(self.desk)
        for kind in ["login", "chat"]:
            ledger.send(self.desk, kind)

    def play(self, faults):
        self.provider.rewind()
        super().play(faults)

    def violations(self):
        return self.provider.violations()


class Renewal(Login):
    """The process that renews is struck itself. If it fails, the old token is still good."""

    def play(self, faults):
        self.provider.rewind()
        if not faults.strike("login", "--renew", "acme"):
            self.provider.forgive()


class Upgrade(Scene):
    """The first start on a desk of the last release, which has work waiting in every state."""

    THREADS = """approved approved_bound bound calling completed failed parcel private_question
        private_wait retry_scheduled running tainted unconfined unread waiting_answer
        waiting_approval waiting_event"""
    TIMERS = ["The hourly round.", "Follow up.", "Check the rumour.", "Ring the clinic."]
    # What each approved call leaves in work/, and a word of the notice if that is unknown.
    CALLS = {title: ("published", title) for title in ["First", "Second", "Third"]} | {
        **{f"The {name}.": ("uploaded", name) for name in ["draft", "report"]},
        "tidied": ("tidied", "tidy"),
    }

    def prepare(self, ledger):
        desk = self.desk
        shutil.rmtree(desk.path)
        thaw(desk, 1)
        desk.model.otherwise = lambda _: "Thawed."
        self.kept = self.owners_files()
        queue = desk.notes("spool/outbox/queue")
        ledger.held = [note.path.name for note in queue if note.get("priority") == "low"]
        traces = ["published", "uploaded", "tidied", "relayed"]
        ledger.traces = [desk / "work" / name for name in traces]
        decide_all(desk)
        for key in "merged", "strangers-key", "code-4711":
            desk.cli("send", "--key", key, "It has come.")
        desk.cli("retry", "failed")

    def owners_files(self):
        patterns = ["memory/notes/*", "memory/private/*", "work/*.txt", "tools/*/*"]
        paths = (path for pattern in patterns for path in self.desk.path.glob(pattern))
        return {(path, path.read_bytes()) for path in paths if path.is_file()}

    def play(self, faults):
        self.desk.travel("2030-01-01T13:00:00+00:00")
        super().play(faults)

    def violations(self):
        desk = self.desk
        yield from (f"{path} has changed" for path, _ in self.kept - self.owners_files())
        messages = desk.notes("spool/outbox/cur")
        replies = Counter(note["thread"] for note in messages if note.text == "Thawed.")
        for thread in self.THREADS.split():
            if replies[thread] != 1:
                yield f"{thread} was answered {replies[thread]} times"
        threads = [path.stem for path in desk.path.glob("spool/threads/*.jsonl")]
        inputs = [record["text"] for thread in threads for record in desk.inputs(thread)]
        for text in self.TIMERS:
            if (count := sum(f"]\n{text}" in each for each in inputs)) != 1:
                yield f"{text!r} fired {count} times"
        # A failing disk may keep a call from starting, if the owner is told so.
        excused = self.trial.ledger.disk_fails * sum("could not start" in n.text for n in messages)
        for trace, (file, word) in self.CALLS.items():
            unknown = any("is unknown" in note.text and word in note.text for note in messages)
            count = read(desk / "work" / file).count(trace)
            if not (count or unknown) and excused:
                excused -= 1
            elif count not in (1, 0 if unknown else 1):
                yield f"the approved call for {trace!r} ran {count} times"
        if "Never" in read(desk / "work/published") or read(desk / "work/paid") != "paid\n":
            yield "a call that was cancelled, or under way, was made"
        if "An update." not in read(desk / "work/relayed"):
            yield "a queued message was not sent"
        if "9876543" in desk.git("log", "-p"):
            yield "a private answer is in git"
        if desk.git("show", "main:.nightdesk-format") != "2\n":
            yield "the new format is not committed"
        if waiting := desk.json("status")["threads"]:
            yield f"threads still wait: {waiting}"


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


SCENES = {scene.__name__.lower(): scene for scene in [*Scene.__subclasses__(), Renewal]}
