"""The one checker: what the world outside a desk knows, held against the promises.

    ledger = Ledger(folder)             # outside the desk, and outside what will fail
    ledger.furnish(desk)                # its tools, and the model's script
    ledger.send(desk, "pay")            # an acknowledged event of one of JOBS
    ledger.edit(desk)                   # the owner adds a line to a note
    ledger.attend(desk)                 # the owner reads messages and decides requests
    ...                                 # crash it as you like
    ledger.settle(desk)                 # with no daemon running: finish all that is left
    assert ledger.violations(desk) == []

Each job has a token, such as t17, that marks all its traces. The model's answer depends on
the request alone, so a request that is repeated gets the same one.
"""

import itertools
import os
import re
from collections import Counter, defaultdict

from harness import BUILD, Note
from scripted import Call, Reply, TooLong
from test_fetch import PNG

SHARED = "memory/notes/shared.md"


def memory(command, path, **args):
    return Call("memory", command=command, path=path, **args)


def own_note(token):
    return f"memory/notes/{token}.md"


def picture(token):
    return PNG + token.encode()


# It syncs only the count of its runs, as the world outside would keep that.
BACKGROUND = "echo ran >>runs; sync runs .; sleep 0.02; echo made >product; echo over"

# For each kind of job, the model's steps before it says "done TOKEN".
JOBS = {
    "chat": lambda t: [],
    "note": lambda t: [
        memory("create", own_note(t), file_text="Begun.\n"),
        memory("insert", own_note(t), insert_line=0, insert_text=f"noted {t}\n"),
    ],
    "share": lambda t: [
        memory("view", SHARED),
        memory("insert", SHARED, insert_line=0, insert_text=f"noted {t}\n"),
    ],
    "move": lambda t: [
        memory("create", f"notes/drafts/{t}.md", file_text=f"noted {t}\n"),
        Call("memory", command="rename", old_path=f"notes/drafts/{t}.md", new_path=own_note(t)),
    ],
    "pay": lambda t: [Call("pay", token=t)],
    "ping": lambda t: [Reply(Call("ping", token=t), Call("search", query="shared"))],
    "approve": lambda t: [Call("publish", token=t)],
    "reject": lambda t: [Call("publish", token=t)],
    "ask": lambda t: [Call("ask", question=f"Go on with {t}?")],
    "wait": lambda t: [Call("wait", key=t)],
    "delegate": lambda t: [
        Reply(*(Call("schedule", name=t + part, text=f"JOB tell {t}{part}") for part in "xy"))
    ],
    "compact": lambda t: [Call("pay", token=t), TooLong()],
    "steer": lambda t: [Reply(Call("interrupt", token=t), Call("pay", token=t))],
    "look": lambda t: [],
    "draft": lambda t: [
        memory("create", "./draft", file_text="begun\n"),
        memory("insert", "./draft", insert_line=1, insert_text="ended\n"),
        Call("send", text=f"draft {t}", files=["draft"]),
    ],
    "background": lambda t: [Call("shell", command=BACKGROUND, background=True)],
}

# These need a server of services.py.
SERVED = {"login": lambda t: [Call("api")]}

TOKEN = re.compile(r"\bt\d+[xy]?\b")


def answer(request, jobs=JOBS | SERVED):
    """The model. A `tell` job is an event, which only `send` can answer."""
    # A search may quote other threads, so only inputs count.
    inputs = "\n".join(text for role, text in request.turns if role == "input")
    pictures = [content for _, content in request.media]
    if chats := [
        t
        for kind, t in re.findall(r"JOB (chat|look) (t\d+)", request.last)
        if f"JOB {kind} {t}" in inputs and (kind == "chat" or picture(t) in pictures)
    ]:
        return "done " + " ".join(chats)
    if news := re.findall(r"(?m)^\+ NEWS (t\d+)", inputs):
        return Call("silent") if request.results else Call("send", text="done " + " ".join(news))
    job, step = None, 0
    for role, text in request.turns:
        task = re.sub(r"(?m)^- .*", "", text)  # what is open may quote another job's timer
        if role == "input" and (found := re.search(r"JOB (\w+) (t\d+[xy]?)", task)):
            job, step = found.groups(), text.count("[You called ")
        step += role == "reply"
    if not job or job[0] in ("chat", "look"):
        return Call("silent")
    kind, token = job
    if kind == "tell":
        return Call("silent") if step else Call("send", text=f"done {token}")
    if kind == "steer" and step:
        return f"done {token}" + ", stopped" * inputs.count(f"STOP {token}")
    started = any(result.startswith("Started") for result in request.results)
    if started and not re.search(r"\]\nThe (job|thread) ", inputs):
        return Call("silent")
    if "Your context was cleared" in inputs:
        return f"done {token}"
    if "about to be cleared" in inputs:
        save = memory("create", own_note(token), file_text=f"noted {token}\n")
        return "A summary." if request.results else save
    steps = jobs[kind](token)
    return steps[step] if step < len(steps) else f"done {token}"


def step_of(request):
    """The same whenever a request is repeated, though the time in it differs."""
    replies = sum(role == "reply" for role, _ in request.turns)
    return *TOKEN.findall(request.text)[-1:], replies, *re.findall(r"\w+ cleared", request.text)


def sync(*paths):
    for path in paths:
        fd = os.open(path, os.O_RDONLY)
        try:
            os.fsync(fd)
        finally:
            os.close(fd)


def read(path):
    return path.read_text(errors="replace") if path.exists() else ""


def read_all(folder, pattern):
    return "".join(map(read, folder.glob(pattern)))


def told(desk, thread, kind):
    return [record["text"] for record in desk.transcript(thread) if record["type"] == kind]


class Ledger:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.effects = folder / "effects"  # the tools' deeds and the owner's consents, in order
        self.effects.write_text("")
        self.relayed = None  # what a channel was given, if there is one
        self.jobs = {}  # token: kind, once acknowledged
        self.edits = []  # (path, line)
        self.messages = {}  # file name: text, of all that the owner has ever seen
        self.files = {}  # a message's file name: the contents of the files that came with it
        self.taken = set()  # the names of those that were moved to cur/
        self.woken = set()
        self.decided = set()  # tokens whose requests are not for decide() to move
        self.complaints = []
        self.serial = 0
        self.booked = 0  # tokens, at the last look
        self.in_order = True  # a message arrives before its repeats
        self.traces = []  # files in the desk that stand for the world outside, which no cut undoes
        self.held = []  # the names of messages that must still wait for the digest
        self.revived = False
        self.disk_fails = False  # then a command may fail, if the model is told so

    def furnish(self, desk):
        desk.never_dream()
        desk.model.otherwise = answer
        limits = {"day_runs": 10**7, "day_tokens": 10**12}
        desk.configure(limits=limits, sandbox={"jobs": {"max": 100}}, policy={"interrupt": "allow"})
        for name, risk in [("pay", "L1"), ("ping", "L1"), ("publish", "L2")]:
            script = f'read -r args; echo "{name} $NIGHTDESK_KEY $args" >>{self.effects}; echo ok'
            outside = [str(self.effects.parent)]
            desk.tool(name, script, risk=risk, idempotent=name == "ping", write=outside)
        # The owner's hand, which writes to a thread in the middle of a step.
        script = f"""t=$(grep -o 't[0-9][0-9]*')
            {BUILD}/nightdesk -d "$NIGHTDESK_WORK/.." send -t $t --id stop-$t "STOP $t" &&
            echo "stop - $t" >>{self.effects}"""
        desk.tool("interrupt", script, idempotent=True, sandbox="none", tainted="allow")
        desk.write(SHARED, "---\nstatus: inferred\n---\nBoth of us write here.\n")

    def add_channel(self, desk):
        """Have every message go to a command, as well as to the outbox."""
        self.relayed = self.effects.with_name("relayed")
        self.relayed.write_text("")
        relay = {
            "type": "command",
            "run": f"echo $NIGHTDESK_KEY $NIGHTDESK_REPEAT >>{self.relayed}",
        }
        routes = [{"to": ["file", "relay"]}]
        desk.configure(channels={"relay": relay}, outbox={"cap": 10000, "routes": routes})

    # What the owner does. It is all synced, so that a power cut may not undo it.

    def token(self):
        self.serial += 1
        return f"t{self.serial}"

    def expect(self, kind):
        """The text of a new job, for a caller that sees to its delivery."""
        token = self.token()
        self.jobs[token] = kind
        return f"JOB {kind} {token}"

    def send(self, desk, kind, *options, padding=""):
        token = self.token()
        thread = f"chat-{self.serial % 3}" if kind == "chat" else token
        if kind == "look":
            (file := self.effects.with_name("picture.png")).write_bytes(picture(token))
            options += ("--attach", file)
        desk.cli(
            "send", "--thread", thread, "--id", token, *options, f"JOB {kind} {token}{padding}"
        )
        self.jobs[token] = kind
        return token

    def repeat(self, desk, token):
        """Send an event again, as a sender does that missed the acknowledgement."""
        desk.cli("send", "--id", token, f"JOB chat {token}")

    def edit(self, desk, path=SHARED):
        line = f"edited {self.token()}"
        with (desk / path).open("a") as note:
            note.write(line + "\n")
        sync(desk / path, (desk / path).parent)
        self.edits.append((path, line))

    def glance(self, desk):
        """Read the outbox, and change nothing."""
        for path in (desk / "spool/outbox/new").iterdir():
            text = read(path).partition("\n---\n")[2].strip()
            if not text or self.messages.setdefault(path.name, text) != text:
                self.complaints.append(f"the message {path.name} is empty, or has changed")
            elif text.startswith("draft "):
                files = [read(desk / file) for file in Note(path)["files"]]
                if self.files.setdefault(path.name, files) != files:
                    self.complaints.append(f"the file of '{text}' has changed")

    def audit(self, desk):
        """All that the model was sent since the last audit must have been booked as spend."""
        model, before = desk.model, self.booked
        billed = [each for each in model.requests if not isinstance(model.otherwise(each), TooLong)]
        model.requests.clear()
        self.booked = desk.json("status")["spend"]["tokens"]
        if (owed := sum(each.tokens for each in billed)) > (booked := self.booked - before):
            self.complaints.append(f"the model was sent {owed} tokens, and {booked} are booked")

    def collect(self, desk):
        self.glance(desk)
        new, cur = desk / "spool/outbox/new", desk / "spool/outbox/cur"
        for name in set(os.listdir(new)) & set(self.messages):
            if name in self.taken:
                self.complaints.append(f"delivered twice: {self.messages[name]}")
            (new / name).rename(cur / name)
            self.taken.add(name)
        sync(new, cur)

    def consent(self, token):
        with self.effects.open("a") as effects:
            effects.write(f"consent - {token}\n")

    def decide(self, desk):
        """Decide every request, and return how many there were."""
        requests = desk.pending()
        for request in requests:
            tokens = re.findall(r"^thread: (\S+)", read(request), re.MULTILINE)
            kind = self.jobs.get(tokens[0]) if tokens and tokens[0] not in self.decided else None
            if kind == "ask":
                desk.cli("answer", request.stem, "Yes.", status=None)
            elif kind:
                if kind == "approve":
                    self.consent(tokens[0])
                folder = desk / "approvals" / ("rejected" if kind == "reject" else "approved")
                try:
                    request.rename(folder / request.name)
                    sync(folder, request.parent)
                except FileNotFoundError:
                    pass  # git or the daemon was quicker; it is decided at the next look
        return len(requests)

    def wake(self, desk):
        """Send its key to each thread that waits, and return how many did."""
        if not any(kind == "wait" and t not in self.woken for t, kind in self.jobs.items()):
            return 0
        keys = {thread.get("key") for thread in desk.json("status")["threads"]}
        keys -= self.woken | {None}
        for key in keys:
            desk.cli("send", "--key", key, "It has happened.")
        self.woken |= keys
        return len(keys)

    def attend(self, desk):
        self.collect(desk)
        return self.decide(desk) + self.wake(desk)

    def revive(self, desk):
        """An event that met with many crashes is put aside, for the owner to retry."""
        dead = [p for p in (desk / "spool/inbox/dead").glob("*.reason") if "died" in read(p)]
        if dead:
            desk.cli("retry", "--all")
            self.revived = True
        return len(dead)

    def settle(self, desk):
        for _ in range(8):
            desk.run()
            if not self.attend(desk) + self.revive(desk):
                return
        self.complaints.append("the desk does not come to rest")

    # The verdict

    def violations(self, desk):
        """Every broken promise, in words. The desk must have been settled."""
        self.collect(desk)
        return [
            *self.complaints,
            *(f"an invalid model request: {why}" for why in desk.model.rejected),
            *self.check_replies(),
            *self.check_channel(),
            *self.check_effects(desk),
            *self.check_work(desk),
            *self.check_memory(desk),
            *self.check_git(desk),
            *self.check_rest(desk),
        ]

    def check_replies(self):
        done = [text for text in self.messages.values() if text.startswith("done ")]
        replies = Counter(itertools.chain.from_iterable(map(TOKEN.findall, done)))
        parents = [token for token, kind in self.jobs.items() if kind == "delegate"]
        delegated = {token + part: "tell" for token in parents for part in "xy"}
        for token, kind in (self.jobs | delegated).items():
            if replies[token] != 1:
                yield f"{kind} {token} was answered {replies[token]} times"

    def check_channel(self):
        if not self.relayed:
            return
        sent = set()
        lines = [line.split() for line in self.relayed.read_text().splitlines()]
        for key, *is_repeat in lines if self.in_order else sorted(lines):
            if f"{key}.md" in sent and not is_repeat:
                yield f"the message {key} was sent again, and did not say so"
            sent.add(f"{key}.md")
        for name in sent ^ set(self.messages):
            yield f"the message {name} did not reach both the outbox and the channel"

    def check_effects(self, desk):
        keys, consents, stopped = defaultdict(list), set(), set()
        for line in self.effects.read_text().splitlines():
            if not TOKEN.search(line):
                yield f"a tool ran without its arguments: {line}"
                continue
            deed, key, token = *line.split()[:2], TOKEN.findall(line)[-1]
            if deed in ("consent", "stop"):
                (consents if deed == "consent" else stopped).add(token)
                continue
            keys[token].append(key)
            if token in stopped:
                yield f"{token} was paid after the owner had said to stop"
            if deed == "publish" and token not in consents:
                yield f"{token} was published without approval"
        for token in stopped:
            if f"done {token}, stopped" not in self.messages.values():
                yield f"the model did not hear once that {token} was to stop"

        in_doubt = 0
        for token, kind in self.jobs.items():
            if kind in ("ping", "pay", "approve", "compact"):
                lines = read(desk / f"spool/threads/{token}.jsonl").split("\n")
                # A search's result may quote another thread's.
                unknown = any("outcome is unknown" in x and ".jsonl:" not in x for x in lines)
                in_doubt += unknown
                runs = len(set(keys[token]) if kind == "ping" else keys[token])
                if runs > 1 or not (runs or unknown or self.could_not_start(desk, token)):
                    yield f"{kind} {token} ran with the keys {keys[token]}"
        if in_doubt > sum("is unknown" in text for text in self.messages.values()):
            yield "the owner was not told of a call whose outcome is unknown"

    def check_work(self, desk):
        """What the model was told of files, background jobs and sub-tasks must be so."""
        checks = {
            "look": self.check_picture,
            "draft": self.check_draft,
            "background": self.check_background,
            "delegate": self.check_reports,
        }
        for token, kind in self.jobs.items():
            if kind in checks:
                yield from (f"{kind} {token}: {fault}" for fault in checks[kind](desk, token))

    def check_picture(self, desk, token):
        if picture(token) not in (path.read_bytes() for path in desk.path.glob("work/kept/*")):
            yield "its file is not kept"

    def could_not_start(self, desk, thread):
        """Whether a failing disk kept a call from starting, and the model was told so."""
        said = "".join(told(desk, thread, "result") + told(desk, thread, "input"))
        return self.disk_fails and bool(re.search("could not start: .*Nothing was done", said))

    def check_draft(self, desk, token):
        created, inserted, sent = [*told(desk, token, "result"), "", "", ""][:3]
        whole = ["begun\nended\n"]
        whole += [] if inserted.startswith("Edited") else ["begun\n"]
        whole += [] if created.startswith("Wrote") or len(whole) == 1 else [None]
        path = desk / f"work/threads/{token}/draft"
        if (text := read(path) if path.exists() else None) not in whole:
            yield f"the file holds {text!r} after {created!r} and {inserted!r}"
        names = [name for name, said in self.messages.items() if said == f"draft {token}"]
        if (got := [self.files[name] for name in names]) != ([] if text is None else [[text]]):
            yield f"the owner got {got} for {text!r}: {sent}"

    def check_background(self, desk, token):
        folder = desk / f"work/threads/{token}"
        said = "\n".join(told(desk, token, "result")[:1] + told(desk, token, "input"))
        ends = re.findall(r"(?m)^(?:The job job-.*|shell .*|Not run.*)", said)
        runs, status = read(folder / "runs").count("ran"), read_all(folder, "jobs/*/status")
        if len(ends) != 1 or runs > 1 or "running" in status:
            yield f"it ran {runs} times, its status is {status!r}, and the model was told {ends}"
        elif "exited with status 0" in ends[0]:
            left = read(folder / "product"), read_all(folder, "jobs/*/output"), status
            statuses = ["exited with status 0\n", *[""] * self.disk_fails]
            if left[:2] != ("made\n", "over\n") or status not in statuses:
                yield f"it has succeeded, and left {left}"
        elif "outcome is unknown" in ends[0]:
            notices = [n for n in desk.notes("spool/outbox/cur") if n["thread"] == token]
            if sum("is unknown" in notice.text for notice in notices) != 1:
                yield "the owner was not told once that its outcome is unknown"
        elif not self.disk_fails:
            yield f"the model was told {ends}"

    def check_reports(self, desk, token):
        reports = (re.findall(r"that you started has", x) for x in told(desk, token, "input"))
        counts = [len(found) for found in reports if found]
        # A sub-task that was given up reports again when it is retried.
        if counts[:1] != [2] or (len(counts) > 1 and not self.revived):
            yield f"it was woken with {counts} reports"

    def check_memory(self, desk):
        for path, line in self.edits:
            if (count := read(desk / path).splitlines().count(line)) != 1:
                yield f"the owner's line '{line}' is in {path} {count} times"
        for token, kind in self.jobs.items():
            # In the shared note the owner wins a race, and then the agent's line is not there.
            allowed = {"note": [1], "move": [1], "compact": [1], "share": [0, 1]}.get(kind)
            if allowed:
                note = read(desk / (SHARED if kind == "share" else own_note(token)))
                if (count := note.splitlines().count(f"noted {token}")) not in allowed:
                    yield f"{kind} {token} is in memory {count} times"

    def check_git(self, desk):
        try:
            desk.git("fsck", "--full", "--strict", "--no-dangling")
            if status := desk.git("status", "--porcelain"):
                yield f"git status is not clean: {status}"
            trailers = desk.git("log", "--format=%(trailers:key=Thread,valueonly)").split()
        except AssertionError as error:
            yield str(error)
            return
        commits = Counter(trailers)
        for token, kind in self.jobs.items():
            if kind == "pay":
                runs = sum(line["type"] == "end" for line in desk.transcript(token))
                if commits[token] != runs:
                    yield f"{runs} runs of {token} are {commits[token]} commits"

    def check_rest(self, desk):
        for folder in ["inbox/new", "inbox/cur", "outbox/queue", "stage"]:
            left = os.listdir(desk / "spool" / folder)
            if left != (self.held if folder == "outbox/queue" else []):
                yield f"spool/{folder} holds {left}"
        if damaged := list((desk / "spool/threads").glob("*.damaged")):
            yield f"damaged transcripts: {[path.name for path in damaged]}"
