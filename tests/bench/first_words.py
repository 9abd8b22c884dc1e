#!/usr/bin/python3
"""How long the model's first words take from its server's socket to a pseudo-terminal.

The time includes this script's own handing of the words to the server's thread.
"""

import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import BUILD, PATIENCE, Desk, until
from scripted import ScriptedModel
from streaming import StreamingModel

REPLIES = 100


def read_until(terminal, text):
    shown = b""
    while text.encode() not in shown:
        assert select.select([terminal], [], [], PATIENCE)[0], shown
        shown += os.read(terminal, 65536)


def delays(desk, model, command):
    ours, theirs = os.openpty()
    viewer = subprocess.Popen(
        ["setsid", "--ctty", BUILD / "nightdesk", *command],
        env=desk.env | {"TERM": "xterm"},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    try:
        until(lambda: list((desk / "spool/live").glob("[!.]*")))
        for number in range(REPLIES):
            desk.drop("hello", thread=command[0])
            model.await_request()
            start = time.perf_counter()
            model.write(f"first{number}")
            read_until(ours, f"first{number}")
            yield (time.perf_counter() - start) * 1000
            model.end()
            until(lambda: desk.transcript(command[0])[-1].get("to") == "completed")
    finally:
        viewer.terminate()
        viewer.wait()
        os.close(ours)
        os.close(theirs)


def main():
    print("| first words, ms | median | p95 | worst |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as home, ScriptedModel() as scripted:
        desk = Desk(Path(home), scripted)
        desk.cli("init")
        desk.never_dream()
        with StreamingModel(desk) as model:
            desk.start()
            try:
                for command in ["chat", "--thread", "chat"], ["show", "--follow", "show"]:
                    times = list(delays(desk, model, command))
                    figures = (
                        statistics.median(times),
                        statistics.quantiles(times, n=20)[-1],
                        max(times),
                    )
                    print(f"| `{command[0]}` |", *(f"{figure:.2f} |" for figure in figures))
            finally:
                desk.close()


if __name__ == "__main__":
    main()
