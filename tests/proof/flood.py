"""Very many events through one daemon: what it holds levels off, and so does its start-up."""

import os
import resource
import time
from pathlib import Path

from harness import until

WAVES = 10
AT_A_TIME = 500


def pour(trial, count):
    """Each event is a run. Nine in ten are in a thread of their own."""
    desk, ledger = trial.desk, trial.ledger
    for number in range(count):
        text = ledger.expect("tell" if number % 100 == 0 else "chat")
        token = text.split()[-1]
        thread = f"busy-{ledger.serial // 100}" if number % 10 == 1 else token
        desk.drop(f"---\nid: {token}\nthread: {thread}\n---\n{text}")
    until(lambda: not any(os.listdir(desk / "spool/inbox" / name) for name in ["new", "cur"]))
    ledger.collect(desk)
    trial.model.requests.clear()


def cpu_ticks(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]


def holdings(pid):
    """Once the daemon has tidied up and sleeps."""
    process, before = Path(f"/proc/{pid}"), None
    while before != (before := cpu_ticks(pid)):
        time.sleep(2.5)
    status = dict(line.split(":") for line in (process / "status").read_text().splitlines())
    return {
        "KiB": int(status["RssAnon"].split()[0]),
        "descriptors": len(os.listdir(process / "fd")),
        "children": sum(len(path.read_text().split()) for path in process.glob("task/*/children")),
    }


def start_up_ms(desk):
    """The least CPU time of a run that has nothing to do, which a busy machine does not skew."""
    times = []
    for _ in range(5):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        desk.run()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return round(min(times) * 1000)


def run(trial, _, options):
    trial.open_desk()
    desk, complaints = trial.desk, trial.ledger.complaints
    pour_a_wave = [AT_A_TIME] * (options.rounds // WAVES // AT_A_TIME)
    at_first = start_up_ms(desk)
    desk.start()
    try:
        levels = []
        for _ in range(WAVES):
            for count in pour_a_wave:
                pour(trial, count)
            levels.append(holdings(desk.daemon.pid))
            print(f"after {len(trial.ledger.jobs)} events: {levels[-1]}", flush=True)
    finally:
        desk.stop()
    at_last = start_up_ms(desk)
    print(f"start-up: {at_first} ms of CPU at first, {at_last} ms at last")

    for name, slack in [("KiB", 2048), ("descriptors", 8), ("children", 0)]:
        if levels[-1][name] > max(level[name] for level in levels[: WAVES // 2]) + slack:
            complaints.append(f"its {name} do not level off")
    if at_last > 2 * at_first + 10:
        complaints.append("start-up has grown")
    trial.judge("after the flood")
    yield
