#!/usr/bin/python3
"""What 10,000 sleeping desks cost the supervisor, and how soon one of them wakes.

The desks that are woken are whole. The others, to spare the disk, have only what the
supervisor looks at: the same doors and files, and a spool/asleep that is written here.
"""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import BUILD, Desk, until
from measure import own_mb, pss_mb
from scripted import ScriptedModel

COUNT = int(sys.argv[1]) if sys.argv[1:] else 10_000
WOKEN = 60
IDLE = 5  # seconds

# As in src/state/watched_dirs.c. If they part ways, workers start, and the check below fails.
DOORS = """spool/inbox/new spool/control approvals/pending approvals/approved spool/outbox/queue
    . timers secrets memory memory/notes .git/refs/heads""".split()


def mix(print_, *values):
    for value in values:
        print_ = (print_ ^ value) * 0x9E3779B97F4A7C15 % 2**64
        print_ ^= print_ >> 32
    return print_


def entry_print(entry):
    name, status = 5381, entry.stat()
    for letter in entry.name.encode():
        name = (name * 33 + letter) % 2**32
    changes = [] if entry.is_dir() else [status.st_size, *divmod(status.st_ctime_ns, 10**9)]
    return mix(name, status.st_ino, *changes)


def doors_print(desk):
    total = 0
    for number, door in enumerate(DOORS):
        entries = [e for e in os.scandir(desk / door) if e.name[0] != "."]
        total += mix(sum(map(entry_print, entries)) % 2**64, number)
    return (total + 2**63) % 2**64 - 2**63


def make_shell(desk, files, word):
    for door in DOORS:
        (desk / door).mkdir(0o700, parents=True, exist_ok=True)
    for file in files:
        (desk / file).touch()
    word = word | {"due": word["due"] + 86400 * 10**6, "print": doors_print(desk)}
    (desk / "spool/asleep").write_text(json.dumps(word))


def processor_time(process):
    return int((process / "schedstat").read_text().split()[0]) / 1e9


def wake_up(desk, model):
    heard = []
    model.say(lambda request: heard.append(time.monotonic()) or "ok")
    (desk / "spool/inbox/tmp/hello.md").write_text("Hello")
    start = time.monotonic()
    (desk / "spool/inbox/tmp/hello.md").rename(desk / "spool/inbox/new/hello.md")
    until(lambda: heard and (desk / "spool/asleep").exists())
    return (heard[0] - start) * 1000


@contextlib.contextmanager
def serving(top, env):
    """Gives the supervisor's folder in /proc, once it has looked at every desk."""
    command = [BUILD / "nightdesk", "serve", "--idle=1ms", top]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = server.stderr.readline()
            assert f"serving {COUNT} desks" in said, said
            yield Path(f"/proc/{server.pid}")
        finally:
            server.terminate()


def has_workers(process):
    return (process / f"task/{process.name}/children").read_text()


def idle_cost(process):
    spent = processor_time(process)
    time.sleep(IDLE)
    assert not has_workers(process), "some do not sleep"
    return f"{(processor_time(process) - spent) * 1000 / IDLE:.2f} ms of processor time a second"


def measure(process, whole, model):
    print(f"looking at {COUNT} desks: {processor_time(process):.1f} s of processor time")
    print(f"idle: {idle_cost(process)}")
    times = sorted(wake_up(desk, model) for desk in whole)
    print(
        f"from the rename to the model's request: least {times[0]:.1f} ms, "
        f"median {statistics.median(times):.1f} ms, "
        f"95th percentile {times[len(times) * 95 // 100 - 1]:.1f} ms, most {times[-1]:.1f} ms"
    )
    until(lambda: not has_workers(process))
    pid = process.name
    print(f"the supervisor's MB: {pss_mb(pid):.1f} PSS, {own_mb(pid):.1f} its own")
    watches = sum(fd.read_text().count("inotify wd") for fd in (process / "fdinfo").iterdir())
    print(f"inotify watches: {watches}; load average: {os.getloadavg()[0]:.1f}")


with tempfile.TemporaryDirectory() as home, ScriptedModel() as model:
    first, top = Desk(Path(home), model), Path(home) / "desks"
    first.cli("init")
    first.configure()
    top.mkdir(0o755)
    whole = [shutil.copytree(first.path, top / f"whole{n}") for n in range(WOKEN)]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda desk: first.cli("run", "--idle=1ms", "-d", desk), whole))
    word = json.loads((whole[0] / "spool/asleep").read_text())
    files = [p.relative_to(first.path) for d in DOORS for p in (first / d).iterdir() if p.is_file()]
    for n in range(COUNT - WOKEN):
        make_shell(top / f"d{n}", files, word)
    os.sync()

    with serving(top, first.env) as process:
        measure(process, whole, model)
    with serving(top, first.env | {"LD_PRELOAD": BUILD / "preload/shared.so"}) as process:
        time.sleep(6)  # its first round lists the folder
        print(f"idle, on what it takes for a shared mount: {idle_cost(process)}")
