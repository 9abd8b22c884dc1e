"""What the number of notes costs a running desk: python3 notes.py [COUNT]."""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import Desk
from scripted import ScriptedModel

COUNT = int(sys.argv[1]) if sys.argv[1:] else 10_000


def main_loop_ms(desk):
    pid = desk.daemon.pid
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e6


with tempfile.TemporaryDirectory() as home, ScriptedModel() as model:
    desk = Desk(Path(home), model)
    desk.cli("init")
    desk.configure()
    for n in range(COUNT):
        front = f"description: Note {n}, on a matter of some weight\nstatus: inferred"
        (desk / f"memory/private/{n}.md").write_text(f"---\n{front}\n---\nFact {n}.\n")

    desk.start()
    desk.cli("send", "--wait", "--thread", "first", "Hello.")
    print(f"main loop, from start to the first reply: {main_loop_ms(desk):.0f} ms")
    time.sleep(3)

    before = main_loop_ms(desk)
    desk.write("memory/private/0.md", "The oldest note, edited.\n")
    desk.cli("send", "--wait", "--thread", "second", "Hello.")
    print(f"main loop, for an edit and a reply: {main_loop_ms(desk) - before:.0f} ms")
    assert "The oldest note, edited." in model.requests[-1].system
    print(f"request: {len(model.requests[-1].raw)} bytes")
    desk.close()
