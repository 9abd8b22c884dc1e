"""What the trials share: a desk with its ledger, faults, and the count of what happened."""

import contextlib
import copy
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from harness import BUILD, PATIENCE, Desk
from ledger import Ledger, read
from scripted import ScriptedModel


class Trial:
    def __init__(self, home, model):
        self.home, self.model = home, model
        self.desk = Desk(home, model)
        self.ledger = None
        self.counts = Counter()
        self.saved = None

    def open_desk(self):
        """Begin with a new desk and an empty ledger."""
        shutil.rmtree(self.desk.path, ignore_errors=True)
        self.desk = Desk(self.home, self.model)
        self.desk.cli("init")
        self.ledger = Ledger(self.home / "world")
        self.ledger.furnish(self.desk)

    def move_desk(self, folder):
        self.desk.path = Path(shutil.move(self.desk.path, folder))
        self.desk.env["NIGHTDESK_DIR"] = str(self.desk.path)

    def save(self):
        shutil.copytree(self.home, self.home.with_name("saved"), symlinks=True)
        self.saved = copy.deepcopy(self.ledger)

    def restore(self):
        shutil.rmtree(self.home)
        subprocess.run(["cp", "-a", self.home.with_name("saved"), self.home], check=True)
        self.ledger = copy.deepcopy(self.saved)

    def with_fault(self, fault, at, *args, **more):
        """Run a command whose at'th call on the disk goes wrong.

        Returns its outcome, and that call, or "" if there were not so many.
        """
        log = self.home / "fault"
        log.unlink(missing_ok=True)
        preloads = f"{BUILD}/preload/faults.so {self.desk.env.get('LD_PRELOAD', '')}"
        orders = {"FAULT": fault, "FAULT_AT": str(at), "FAULT_LOG": str(log)}
        done = subprocess.run(
            [BUILD / "nightdesk", *args],
            env=self.desk.env | orders | {"LD_PRELOAD": preloads} | more,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        return done, read(log).strip().replace(f"{self.desk.path}/", "")

    def judge(self, occasion):
        """Settle the desk, and report what the ledger finds."""
        try:
            self.ledger.settle(self.desk)
            found = self.ledger.violations(self.desk)
        except (AssertionError, subprocess.TimeoutExpired) as error:
            found = [*self.ledger.complaints, f"the desk does not recover: {error}"]
        found += [read(report) for report in self.home.glob("sanitizer.*")]
        self.counts["jobs"] += len(self.ledger.jobs)
        self.counts["violations"] += len(found)
        self.model.requests.clear()
        self.model.rejected.clear()
        for violation in found:
            print(f"{occasion}: {violation}", flush=True)
        if found and (keep := os.environ.get("PROOF_KEEP")):
            kept = tempfile.mkdtemp(dir=keep)
            subprocess.run(["cp", "-a", self.desk.path, self.home / "world", kept], check=False)
            print(f"{occasion}: the desk is kept in {kept}", flush=True)


@contextlib.contextmanager
def new_trial():
    """In memory, where there is room: a kill -9 loses nothing that a sync would save."""
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="proof-", dir=memory) as top, ScriptedModel() as model:
        home = Path(top) / "home"
        home.mkdir()
        yield Trial(home, model)
