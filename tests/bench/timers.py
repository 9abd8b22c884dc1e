"""What 10,000 timers cost: to read, to start with, to list and to hold."""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import Desk, until
from scripted import ScriptedModel

COUNT = 10_000
ZONES = ["UTC", "Europe/Berlin", "America/New_York", "Asia/Shanghai"]


def timed(what, action):
    start = time.monotonic()
    action()
    print(f"{what}: {(time.monotonic() - start) * 1000:.0f} ms")


def is_at_rest(process):
    before = (process / "schedstat").read_text()
    time.sleep(1)
    return (process / "schedstat").read_text() == before


with tempfile.TemporaryDirectory() as home, ScriptedModel() as model:
    desk = Desk(Path(home), model)
    desk.cli("init")
    desk.configure()
    for n in range(COUNT):
        front = f"cron: {n % 60} {n % 24} 29 feb *\ntimezone: {ZONES[n % len(ZONES)]}"
        (desk / f"timers/t{n}.md").write_text(f"---\n{front}\n---\nJob {n}.\n")
    desk.git("add", "-A")
    desk.git("commit", "-m", "Add timers")

    timed("run --once, seeing them first", desk.run)
    timed("run --once, knowing them", desk.run)
    timed("timers", lambda: desk.cli("timers"))
    timed("start", desk.start)
    process = Path(f"/proc/{desk.daemon.pid}")
    until(lambda: is_at_rest(process))
    print(*(line for line in (process / "status").read_text().split("\n") if "Rss" in line))
    desk.close()
