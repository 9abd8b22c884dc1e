#!/usr/bin/python3
"""What each kind of input costs at a size, and at ten times that size.

Prints the processor time and the peak memory of `nightdesk run --once`, less an
empty run's time. Linear cost gives a ratio of about ten, or less. The main loop's
share of that time bounds how long all other work can have waited.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import BUILD, Desk
from scripted import ScriptedModel

LINE = "2027-03-01 09:00:00 the build of the café's site failed, again\n"
NEW = "spool/inbox/new/"


def keys(count):
    return "".join(f"key{i}: value {i}\n" for i in range(count))


def parameters(count):
    return "".join(f"    p{i}: {{type: string}}\n" for i in range(count))


def rules(desk, count):
    policy = {f"tool{i}": "deny" for i in range(count)}
    desk.configure(policy=policy)


def events(desk, count, text, name):
    for i in range(count):
        desk.write(f"{NEW}{i}.{name}", text.replace("#", str(i)))


def tool(desk, count):
    desk.tool("a", "true")
    desk.write("tools/a/tool.md", f"---\nparameters:\n  properties:\n{parameters(count)}---\nA.")


def odd_key(count):
    return '{"text": "Hi", "key0": "' + "\x7f" * count + '"}'


def file(path, make):
    return lambda desk, count: desk.write(path, make(count))


MAIL = "From: a@example.com\nSubject: Log\n\n"
MULTIPART = "From: a@example.com\nContent-Type: multipart/mixed; boundary=b\n\n"
KINDS = [
    ("a note, lines", 50_000, file(NEW + "a.md", lambda n: LINE * n)),
    ("a log with CRLF, lines", 50_000, file(NEW + "a.log", lambda n: (LINE[:-1] + "\r\n") * n)),
    ("UTF-16, lines", 10_000, file(NEW + "a.txt", lambda n: (LINE * n).encode("utf-16"))),
    ("JSON text, lines", 50_000, file(NEW + "a.json", lambda n: json.dumps({"text": LINE * n}))),
    ("JSON data, values", 45_000, file(NEW + "a.json", lambda n: json.dumps([{}] * (n // 2)))),
    ("a mail, lines", 20_000, file(NEW + "a.eml", lambda n: MAIL + LINE * n)),
    ("no UTF-8 at all, bytes", 6_500_000, file(NEW + "a.txt", lambda n: b"\xff" * n)),
    ("a JSON key of controls, bytes", 6_500_000, file(NEW + "a.json", odd_key)),
    ("a mail, parts", 50_000, file(NEW + "a.eml", lambda n: MULTIPART + "--b\n\na\n" * n)),
    ("logs of 6 MB", 3, lambda desk, n: events(desk, n, "#" + LINE * 90_000, "log")),
    ("front matter, keys", 1_000, file(NEW + "a.md", lambda n: f"---\n{keys(n)}---\nHi")),
    ("config, rules", 2_000, rules),
    ("a tool, parameters", 800, tool),
    ("a memory note, lines", 1_500, file("memory/notes/a.md", lambda n: LINE * n)),
    ("events in a thread", 500, lambda desk, n: events(desk, n, "Event #", "md")),
    ("unreadable events", 200, lambda desk, n: events(desk, n, "{#", "json")),
]


def cost(prepare, count):
    """Seconds of processor time, those of the main loop, and MiB."""
    with tempfile.TemporaryDirectory() as home, ScriptedModel() as model:
        desk = Desk(Path(home), model)
        desk.cli("init")
        desk.configure()
        prepare(desk, count)
        desk.drop("Hello")
        # A child of this process would inherit its peak.
        usage = Path(home) / "usage"
        timed = ["/usr/bin/time", "-o", usage, "-f", "%M", BUILD / "nightdesk", "run", "--once"]
        run = subprocess.Popen(timed, env=desk.env, stderr=subprocess.DEVNULL)
        on_loop = main_thread_seconds(run.pid)
        _, status, used = os.wait4(run.pid, 0)
        assert status == 0
        return used.ru_utime + used.ru_stime, on_loop, int(usage.read_text()) / 1024


def main_thread_seconds(parent):
    """Of its child, as last seen before it ends."""
    nanoseconds = 0
    while not os.waitid(os.P_PID, parent, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        with contextlib.suppress(OSError, IndexError):
            child = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()[0]
            nanoseconds = int(Path(f"/proc/{child}/schedstat").read_text().split()[0])
        time.sleep(0.002)
    return nanoseconds / 1e9


def main():
    empty, empty_loop, _ = min(cost(lambda desk, count: None, 0) for _ in range(3))
    print("| input | size | ms | ms at ten times | of those, on the loop | MiB at ten times |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, count, prepare in KINDS:
        (small, _, _), (large, on_loop, memory) = cost(prepare, count), cost(prepare, count * 10)
        extras = [small - empty, large - empty, on_loop - empty_loop]
        times = " | ".join(f"{max(seconds, 0) * 1000:,.0f}" for seconds in extras)
        print(f"| {name} | {count:,} | {times} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()
