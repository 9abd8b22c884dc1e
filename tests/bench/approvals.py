#!/usr/bin/python3
"""Time start-up and a decision on a desk with many open requests: approvals.py [COUNT]."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import harness  # noqa: E402
from scripted import Call, Reply, ScriptedModel  # noqa: E402

PER_THREAD = 10


def timed(action):
    started = time.monotonic()
    action()
    return (time.monotonic() - started) * 1000


def median(action):
    return statistics.median(timed(action) for _ in range(5))


def fill(desk, count):
    titles = iter(range(10 * count))
    desk.model.otherwise = lambda request: Reply(
        *(Call("publish", title=next(titles)) for _ in range(PER_THREAD))
    )
    for thread in range((count - len(desk.pending())) // PER_THREAD):
        desk.drop("Publish.", thread=f"{count}-{thread}")
    desk.run()
    desk.run()


def report(desk):
    requests, ran = desk.pending(), desk / "work/ran"
    count = len(requests)

    def decide():
        desk.decide(requests.pop())
        while not ran.exists():
            time.sleep(0.001)
        ran.unlink()

    once = median(desk.run)
    start = timed(desk.start)
    decisions = []
    for _ in range(5):
        harness.until(lambda: not desk.git("--no-optional-locks", "status", "--porcelain"))
        decisions.append(timed(decide))
    desk.stop()
    print(
        f"{count} open: start {start:.0f} ms, run --once {once:.0f} ms,"
        f" mv to the tool's effect {statistics.median(decisions):.0f} ms,"
        f" pending {median(lambda: desk.cli('pending')):.0f} ms,"
        f" status {median(lambda: desk.cli('status')):.0f} ms"
    )


def main():
    harness.PATIENCE = 600
    with tempfile.TemporaryDirectory() as home, ScriptedModel() as model:
        desk = harness.Desk(Path(home), model)
        desk.cli("init")
        desk.configure(limits={"day_runs": 10**6, "day_tokens": 10**10})
        desk.tool("publish", "touch ran")
        try:
            for count in 10, int(sys.argv[1]) if sys.argv[1:] else 10_000:
                print(f"filling took {timed(lambda n=count: fill(desk, n)):.0f} ms")
                report(desk)
        finally:
            desk.close()


main()
