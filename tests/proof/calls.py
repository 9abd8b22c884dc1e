"""Crash, or fail, each call by which a scene changes the disk; then each of the recovery too."""

import contextlib
import itertools
import os
import re
import shutil
import signal

from image import Image
from scenes import SCENES
from trial import BROKEN

ERRORS = {"ENOSPC": "No space left on device", "EIO": "Input/output error"}

# Threads share syncs as chance has it, so a scene is over only after so many rounds without a hit.
MISSES = 5


class Faults:
    """Those of one round: the first at a call of the scene, and more as the desk recovers."""

    def __init__(self, trial, fault, at):
        self.trial, self.fault, self.at = trial, fault, at
        self.calls = []
        trial.ledger.disk_fails = fault in ERRORS

    def start(self, *command):
        return self.trial.start_faulty(self.fault, self.at, *command)

    def finish(self, process, said=""):
        status, rest, self.calls = self.trial.outcome(process)
        self.check_exit(status, said + rest, self.calls[-1:])
        return status == 0

    def strike(self, *command):
        """Returns whether the command says that it has succeeded."""
        return self.finish(self.start(*command))

    def strike_recovery(self):
        trial = self.trial
        if self.fault == "none":
            return
        trial.ledger.glance(trial.desk)
        # An error leaves little that a crash does not, so each call is failed in one round only.
        if self.fault == "crash":
            trial.tally.unlink(missing_ok=True)
        starts = trial.start_faulty(self.fault, "recovery", "run", "--once", program="nightdeskd")
        _, said, calls = trial.outcome(starts)
        for number, (words, status) in enumerate(re.findall(r"([^\f]*)\f(\d+)\n", said)):
            self.check_exit(os.waitstatus_to_exitcode(int(status)), words, calls[number:][:1])
        trial.counts["faults in recovery"] += len(calls)

    def check_exit(self, status, said, struck):
        if self.fault == "none" or not struck:
            proper = status == 0
        elif self.fault == "crash":
            proper = status == -signal.SIGKILL
        else:
            proper = status == 0 or (status == os.EX_IOERR and ERRORS[self.fault] in said)
        if not proper:
            self.trial.ledger.complaints.append(f"at {struck}: status {status}: {said}")


class Cut(Faults):
    """The power fails with the crash, or just after the command has ended."""

    def finish(self, process, said=""):
        trial = self.trial
        succeeded = super().finish(process, said)
        if (trial.desk / "spool/outbox/new").exists():
            trial.ledger.glance(trial.desk)
        trial.await_strays()
        traces = {path: path.read_bytes() for path in trial.ledger.traces if path.exists()}
        trial.image.cut(commit_journal=trial.counts["cuts"] % 2 == 1)
        for path, content in traces.items():
            path.write_bytes(content)
        trial.counts["cuts"] += 1
        return succeeded

    def strike_recovery(self):
        pass


class Lapse(Faults):
    """On a shared mount: it stands still, and goes on only after another has had the desk."""

    def strike(self, *command):
        desk, ledger = self.trial.desk, self.trial.ledger
        former = self.start(*command)
        os.waitid(os.P_PID, former.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        ledger.in_order = False
        try:
            # Another thread may have locked the cache just before it stopped.
            cache = (desk / "spool/cache").rename(desk.home / "cache")
            shutil.copytree(cache, desk / "spool/cache")
            for kind in ["chat", "chat", "chat", "share"]:
                ledger.send(desk, kind)
            ledger.settle(desk)
            before = self.record()
        finally:
            former.send_signal(signal.SIGCONT)
        if not self.finish(former):
            changed = {name for name, _ in before.items() ^ self.record().items()}
            assert not changed, f"without its lease it changed {sorted(changed)}"

    def record(self):
        desk = self.trial.desk
        patterns = (
            "spool/log spool/state spool/threads/* spool/outbox/*/* memory/**/*.md .git/index"
        )
        paths = (path for pattern in patterns.split() for path in desk.path.glob(pattern))
        files = {str(path.relative_to(desk.path)): path.read_bytes() for path in paths}
        return files | {"the branches": desk.git("show-ref")}

    def strike_recovery(self):
        pass

    def check_exit(self, status, said, struck):
        if status not in (0, os.EX_IOERR):
            self.trial.ledger.complaints.append(f"at {struck}: status {status}: {said}")


def play(trial, scene, fault, at):
    """One round. Returns the calls that were struck, or with no fault all that were made."""
    trial.restore()
    faults = (Cut if trial.image else Lapse if fault == "lapse" else Faults)(trial, fault, at)
    try:
        scene.play(faults)
    except BROKEN as error:
        trial.ledger.complaints.append(repr(error))
    trial.judge(f"{type(scene).__name__}, {fault} at {at} {faults.calls[-1:]}", scene.violations)
    return faults.calls


def sweep(trial, scene, random, options):
    count = len(play(trial, scene, "none", 0))
    assert count, "no call was seen"
    share, shares = options.share
    points = itertools.count(share, shares)
    if options.rounds:
        points = random.sample(range(1, count + 1), min(options.rounds, count))

    misses = 0
    for at in points:
        struck = play(trial, scene, options.fault, at)
        trial.counts["faults"] += len(struck)
        yield
        if (misses := misses + (not struck)) == MISSES:
            break


def run(trial, random, options):
    lapses = options.fault == "lapse"
    image = Image(trial.home.parent, options.system) if options.system else None
    with image or contextlib.nullcontext():
        trial.image = image
        names = ["work"] if lapses else [name for name in SCENES if name not in options.omit]
        for name in options.scenes or names:
            trial.tally.unlink(missing_ok=True)
            trial.open_desk()
            scene = SCENES[name](trial)
            if lapses:
                trial.preload("shared")
            if options.no_sync:
                trial.desk.env["FAULT_NO_SYNC"] = "1"
            trial.save()
            yield from sweep(trial, scene, random, options)
