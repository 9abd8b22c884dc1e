"""Crash, or fail, each call by which one scenario changes the disk; then the recovery too."""

import itertools
import signal
from datetime import UTC, datetime, timedelta
from functools import partial

from ledger import JOBS, answer
from scripted import Call, Reply
from test_fetch import PNG, Site
from test_mail import Maildir, mail
from test_mcp import Mock, tool

ERRORS = {"ENOSPC": "No space left on device", "EIO": "Input/output error"}
ABOUT_SO_MANY = 400  # calls: threads share syncs as chance has it
RUN = ("run", "--once")


def connect(trial):
    """A web site, an MCP server, a mailbox, and a job that uses the first two and the shell."""
    desk, site, mock = trial.desk, Site(), Mock(trial.desk)
    box = Maildir(desk.home / "Mail")
    desk.configure(
        fetch={"allow": ["127.0.0.1"], "private": [site.host]},
        sources={"mail": {"maildir": "~/Mail"}},
    )
    mock.offer(tool("look"))
    mock.serve()
    mock.add()
    mock.trust()
    roam = Reply(Call("fetch", url=site.url), Call("mock_look"), Call("shell", command="echo >x"))
    trial.model.otherwise = partial(answer, jobs=JOBS | {"roam": lambda _: [roam]})
    return box


def set_the_scene(trial):
    """A desk at which one run has a use for every feature."""
    trial.open_desk()
    desk, ledger = trial.desk, trial.ledger
    box = connect(trial)
    ledger.add_channel(desk)
    soon = datetime.now(UTC) + timedelta(hours=1)
    desk.write("timers/once.md", f"---\nat: {soon.isoformat()}\n---\n{ledger.expect('tell')}\n")
    tokens = [ledger.send(desk, kind) for kind in ["chat", "approve", "reject", "ask", "wait"]]
    desk.run()

    desk.travel((soon + timedelta(minutes=1)).isoformat())
    ledger.attend(desk)
    ledger.repeat(desk, tokens[0])
    ledger.edit(desk)
    for kind in ["chat", "note", "share", "move", "pay", "ping", "approve", "delegate", "roam"]:
        ledger.send(desk, kind)
    (desk.home / "dot.png").write_bytes(PNG)
    ledger.send(desk, "chat", "--attach", desk.home / "dot.png")
    box.deliver(mail("Hello", ledger.expect("tell")))
    desk.drop("It cannot be read.", priority="utmost")
    desk.cli("resume")
    # One is too long for the model to see whole; together they make the log due for a snapshot.
    for size in [20000, 11000, 11000, 11000]:
        desk.drop(ledger.expect("chat") + " ." * (size // 2), thread="long")
    trial.save()


def rehearse(trial):
    """The scenario does what it is meant to when nothing goes wrong."""
    desk = trial.desk
    desk.run()
    assert (desk / "spool/state").exists(), "no snapshot was written"
    for path in (desk / "spool/threads").glob("t*.jsonl"):
        results = [line for line in desk.transcript(path.stem) if line["type"] == "result"]
        assert all("rejected" in line["text"] for line in results if line.get("error")), results
    trial.judge("with no fault")


def inflict(trial, fault, at, *command):
    done, call = trial.with_fault(fault, at, *command)
    if fault == "crash":
        proper = done.returncode == (-signal.SIGKILL if call else 0)
    else:
        proper = done.returncode == 0 or (done.returncode == 74 and ERRORS[fault] in done.stderr)
    if not proper:
        trial.ledger.complaints.append(f"at {call}: status {done.returncode}: {done.stderr}")
    trial.ledger.glance(trial.desk)
    return done, call


def strike_recovery(trial, fault, points):
    """Strike one start after another, until one gets as far as a commit of its own."""
    for at in points:
        _, call = inflict(trial, fault, at, *RUN)
        trial.counts["faults in recovery"] += bool(call)
        if not call or call.startswith("fdatasync"):
            break


def strike_commands(trial, fault):
    """A command that fails is given again; one that succeeds is taken at its word."""
    trial.open_desk()
    desk, ledger = trial.desk, trial.ledger
    for at in itertools.count(1):
        text = ledger.expect("chat")
        send = ("send", "--id", text, text)
        sent, call = inflict(trial, fault, at, *send)
        if sent.returncode:
            desk.cli(*send)
        if not call:
            break
        trial.counts["faults in send"] += 1
    trial.judge(f"{fault} in send")


def run(trial, random, options):
    strike_commands(trial, options.fault)
    set_the_scene(trial)
    rehearse(trial)
    points = itertools.count(1)
    if options.rounds:
        points = sorted(random.sample(range(1, ABOUT_SO_MANY), options.rounds))

    misses = 0
    for at in points:
        trial.restore()
        _, call = inflict(trial, options.fault, at, *RUN)
        if not call:
            if (misses := misses + 1) == 10:
                break
            continue
        trial.counts["faults"] += 1
        trial.counts[f"at {call.split()[0]}"] += 1
        again = itertools.count(1) if options.deep else [random.randint(1, 40)]
        strike_recovery(trial, options.fault, again)
        trial.judge(f"{options.fault} at call {at} ({call})")
        yield
