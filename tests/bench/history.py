#!/usr/bin/python3
"""log, why, forget and a run's commit, in a desk with a long history and many notes.

usage: history.py [COMMITS [NOTES]]
"""

import subprocess
import sys
import time
from pathlib import Path

from measure import new_desk

# isort: split
from scripted import Call

NOTE = "memory/notes/n7.md"


def stream(commits, notes):
    """For git fast-import: one commit of all the notes, then runs that change nothing."""
    for number in range(commits):
        message = f"Run t{number}: silent\n\nThread: t{number}\nEvent: e{number}\n"
        yield "commit refs/heads/main\n"
        yield f"committer nightdesk <nightdesk@localhost> {int(time.time())} +0000\n"
        yield f"data {len(message)}\n{message}"
        yield "" if number else "from refs/heads/main^0\n"
        for note in range(0 if number else notes):
            text = f"Parcel {note * 7919} is on shelf {note}.\n"
            yield f"M 644 inline memory/notes/n{note}.md\ndata {len(text)}\n{text}"


def timed(what, action):
    start = time.monotonic()
    action()
    print(f"{what:<44}{(time.monotonic() - start) * 1000:9.0f} ms", flush=True)


def main(commits=100_000, notes=100_000):
    with new_desk() as desk:
        desk.run()
        script = "".join(stream(commits, notes))
        subprocess.run(
            ["git", "fast-import", "--quiet"],
            input=script,
            text=True,
            cwd=desk.path,
            env=desk.env,
            check=True,
        )
        desk.git("reset", "--hard")
        print(f"{commits} commits, {notes} notes")
        timed("log", lambda: desk.cli("log"))
        timed("log --thread, the oldest", lambda: desk.cli("log", "--thread", "t0"))
        timed("why, a line from the oldest", lambda: desk.cli("why", f"{NOTE}:1"))

        desk.start()

        def commit(*replies):
            desk.model.say(*replies, "Done.")
            thread = str(time.time_ns())
            desk.cli("send", "--thread", thread, "Go.")
            while thread not in desk.git("log", "-3", "--format=%s"):
                time.sleep(0.02)

        timed("start, to a first run's commit", commit)
        time.sleep(20)
        timed("a run, to its commit", commit)
        write = Call("memory", command="create", path="/memories/notes/new.md", file_text="New.")
        timed("a run that adds a note, to its commit", lambda: commit(write))
        time.sleep(5)
        status = Path(f"/proc/{desk.daemon.pid}/status").read_text().splitlines()
        print(*(line for line in status if line.startswith(("VmRSS", "VmHWM"))), sep="\n")
        timed("forget --history", lambda: desk.cli("forget", "--yes", "--history", NOTE))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
