"""A desk as two years of use leave it: 50,000 runs, with notes and replies of 2 to 20 KB.

A few real runs are the templates. Their records and commits are then written out directly, with
other words, ids and times, which takes a minute and not an hour. A fifth of the runs are in main,
three tenths in ten other lasting threads, and the rest each in its own. Every fifth writes one of
5,000 notes.
"""

import itertools
import math
import random
import re
import subprocess
import time
from datetime import UTC, datetime

from desks import WORDS

# isort: split
from scripted import Call

RUNS, NOTES, DAYS = 50_000, 5000, 730
REPLY, NOTE, NAME = "REPLY-WORDS", "NOTE-WORDS", "note-name"
SENT_FULL = 64 * 1024  # the size at which the sent log begins another file


class Prose:
    """Made-up words, drawn by Zipf's law."""

    def __init__(self):
        self.chance = random.Random(3)
        weights = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
        self.pool = " ".join(self.chance.choices(WORDS, cum_weights=weights, k=2_000_000))

    def text(self, size=None):
        size = size or int(2000 * math.exp(self.chance.random() * math.log(10)))
        width = len(WORDS[0]) + 1
        starts = (self.chance.randrange(len(self.pool) // width - 60) * width for _ in range(100))
        return "".join(self.pool[at : at + 57 * width] for at in starts)[:size].strip()


def write_note(name, text):
    return Call("memory", command="create", path=f"/memories/notes/{name}.md", file_text=text)


def templates(desk):
    """By whether the run is its thread's first and whether it writes: lines, commit and uid."""
    found = {}
    for day, (writes, first) in enumerate(itertools.product([False, True], [True, False])):
        desk.travel(datetime.fromtimestamp(time.time() + (day - DAYS - 5) * 86400, UTC).isoformat())
        thread = f"template-{writes}"
        path = desk / f"spool/threads/{thread}.jsonl"
        before = 0 if first else len(path.read_text())
        desk.model.say(*[write_note(NAME, NOTE)] * writes, REPLY)
        desk.drop("What is new?", thread=thread)
        desk.run()
        assert desk.texts("reply")[-1] == REPLY
        (desk / f"memory/notes/{NAME}.md").unlink(missing_ok=True)
        message = desk.git("log", "-1", "--grep=^Run ", "--format=%B").replace(thread, "THREAD")
        uid = re.search(r"^Event: (\S+)", message, re.MULTILINE)[1]
        found[first, writes] = (
            re.sub(r'"at":"[^"]*"', '"at":"AT"', path.read_text()[before:]),
            message,
            uid,
        )
    del desk.env["LD_PRELOAD"]
    desk.cli("read")
    desk.run()
    return found


def thread_of(run):
    return "main" if run % 10 in (0, 1) else f"job-{run % 97 % 10}" if run % 10 < 5 else f"e{run}"


def commit(git, when, message, files):
    def data(text):
        return b"data %d\n%s\n" % (len(text), text.encode())

    git.write(
        b"commit refs/heads/main\ncommitter nightdesk <nightdesk@localhost> %d +0000\n" % when
    )
    git.write(data(message))
    for path, text in files.items():
        git.write(b"M 100644 inline %s\n%s" % (path.encode(), data(text)))


def age(desk, runs=RUNS):
    """The daemon is down before and after. Nothing expires, so that each start finds the same."""
    desk.never_dream()
    desk.configure(retention={"threads": "forever", "files": "forever"})
    kinds, prose, seen, sent = templates(desk), Prose(), set(), ""
    tip, per_day = desk.git("rev-parse", "HEAD").strip(), max(runs // DAYS, 1)
    command = ["git", "-c", "pack.compression=1", "fast-import", "--quiet"]
    with subprocess.Popen(command, cwd=desk.path, env=desk.env, stdin=subprocess.PIPE) as git:
        git.stdin.write(f"reset refs/heads/main\nfrom {tip}\n".encode())
        for run in range(runs):
            when = time.time() - (2 + DAYS * (1 - run / runs)) * 86400
            at = datetime.fromtimestamp(when, UTC).isoformat(timespec="seconds")
            thread, writes, reply = thread_of(run), run % 25 < 5, prose.text()
            lines, message, uid = kinds[thread not in seen, writes]
            name, note = f"n{prose.chance.randrange(NOTES)}", prose.text() if writes else ""
            words = {REPLY: reply, NOTE: note, NAME: name, uid: f"{run:016}", '"AT"': f'"{at}"'}
            for old, new in words.items():
                lines, message = lines.replace(old, new), message.replace(old, new)
            with (desk / f"spool/threads/{thread}.jsonl").open("a") as transcript:
                transcript.write(lines)
            seen.add(thread)
            files = {f"memory/notes/{name}.md": note + "\n"} if writes else {}
            commit(git.stdin, when, message.replace("THREAD", thread), files)

            sent += f"## {at} reply {run:016} {thread}\n> {reply}\n"
            if len(sent) > SENT_FULL:
                path = f"memory/sent/{at[:7]}/{at[:10]}.{run}.md"
                commit(git.stdin, when, "Log sent messages\n", {path: sent})
                sent = ""
            if runs - run < 30 * per_day:
                front = f"id: {run:016}\nthread: {thread}\nkind: reply\ntime: {at}\n"
                (desk / f"spool/outbox/cur/{run:016}.md").write_text(f"---\n{front}---\n{reply}\n")
    assert git.returncode == 0
    desk.git("reset", "--quiet", "--hard")
    desk.write(".git/nightdesk/repacked", desk.git("rev-parse", "HEAD"))  # as a repack leaves it
