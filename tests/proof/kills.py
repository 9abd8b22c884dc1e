"""kill -9 at random instants, under load, while a person uses the desk and its git."""

import signal
import subprocess
import threading
import time
from random import Random

from caller import Caller
from harness import BUILD
from ledger import JOBS, answer, step_of
from scripted import Stall
from services import Services

KILLS_PER_DESK = 100
DIARY = "memory/notes/diary.md"


class Person:
    """Each git command may find the repository locked, or the branch moved, and fail."""

    def __init__(self, trial):
        self.desk, self.ledger, self.counts = trial.desk, trial.ledger, trial.counts

    def git(self, *args):
        command = ["git", "-C", self.desk.path, "-c", "core.editor=true", *args]
        worked = subprocess.run(command, env=self.desk.env, capture_output=True).returncode == 0
        self.counts[f"git {args[0]}"] += worked
        return worked

    def edit(self):
        self.ledger.edit(self.desk)
        self.counts["edits"] += 1

    def write_diary(self):
        self.ledger.edit(self.desk, DIARY)
        self.counts["edits"] += 1

    def commit(self):
        self.write_diary()
        self.git("add", DIARY)
        self.git("commit", "-m", "Dear diary")

    def revert(self):
        path = f"memory/notes/mistake-{self.ledger.token()}.md"
        self.desk.write(path, "A mistake.\n")
        if self.git("add", path) and self.git("commit", "-m", "A mistake", path):
            mistake = self.desk.git("log", "-1", "--format=%H", "--", path).strip()
            self.git("revert", "--no-edit", mistake)

    def stash(self):
        self.write_diary()
        self.git("stash", "push", "--", DIARY)

    def rebase(self):
        self.git("commit", "--all", "-m", "All that there is")
        self.commit()
        self.git("rebase", "--force-rebase", "HEAD~1")

    def gc(self):
        self.git("gc", "--quiet")

    def tidy(self):
        """Finish what a failed command has left half done."""
        git = self.desk / ".git"
        if (git / "rebase-merge").exists():
            self.git("rebase", "--quit")  # --abort would throw away what the agent has written
        if not (git / "HEAD").read_text().startswith("ref:") and not self.git("switch", "main"):
            return False
        if (git / "REVERT_HEAD").exists():
            self.git("revert", "--quit")
        if (git / "logs/refs/stash").exists():
            self.git("stash", "pop")
        return not (git / "logs/refs/stash").exists()

    def act(self, random):
        deeds = [self.edit, self.commit, self.revert, self.stash, self.rebase, self.gc]
        if self.tidy() and random.random() < 0.25:
            random.choices(deeds, [6, 2, 2, 2, 3, 1])[0]()
        elif random.random() < 0.3:
            self.counts["decisions and keys"] += self.ledger.attend(self.desk)
            self.counts["dead events retried"] += self.ledger.revive(self.desk)


class Hesitation:
    """A model that hangs at a few steps, for so many kills that their threads are given up."""

    def __init__(self, random):
        self.random, self.stalls = Random(random.random()), {}

    def __call__(self, request):
        step = step_of(request)
        self.stalls[step] = self.stalls.get(step, 8 * (self.random.random() < 0.04)) - 1
        return Stall() if self.stalls[step] >= 0 else answer(request)


def kill_later(daemon, requests, random):
    """Some kills fall in the start-up. Most wait for work, however slow the machine is."""
    if random.random() > 0.1:
        daemon.stderr.readline()
        enough, patience = len(requests) + random.randrange(5), time.monotonic() + 0.3
        while len(requests) < enough and time.monotonic() < patience:
            time.sleep(0.004)
    time.sleep(random.expovariate(1 / 0.008))
    daemon.kill()


def kill_once(trial, random, person, caller):
    desk, ledger = trial.desk, trial.ledger
    with subprocess.Popen(
        [BUILD / "nightdesk", "run"], env=desk.env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as daemon:
        orders = [daemon, trial.model.requests, Random(random.random())]
        killer = threading.Thread(target=kill_later, args=orders)
        killer.start()
        try:
            ledger.send(desk, random.choice(list(JOBS)))
            person.act(random)
            if caller.body or random.random() < 0.2:
                time.sleep(random.uniform(0, 0.03))
                trial.counts["webhooks"] += caller.call(ledger)
        finally:
            killer.join()
        if daemon.wait() != -signal.SIGKILL:
            ledger.complaints.append(f"status {daemon.returncode}: {daemon.stderr.read()}")
    trial.counts["kills"] += 1


def run(trial, random, options):
    while (left := options.rounds - trial.counts["kills"]) > 0:
        trial.open_desk()
        services = Services(trial)
        if random.random() < 0.5:
            trial.ledger.add_channel(trial.desk)
        # On a disk that takes its time, more kills fall between an effect and its commit.
        if random.random() < 0.5:
            trial.preload("slow_sync")
        person, caller = Person(trial), Caller(trial.desk)
        person.write_diary()
        trial.desk.run()
        trial.model.otherwise = random.choice([answer, Hesitation(random)])
        for _ in range(min(left, KILLS_PER_DESK)):
            services.stir(random)
            kill_once(trial, random, person, caller)
        trial.model.otherwise = answer
        trial.ledger.glance(trial.desk)
        trial.counts["messages between kills"] += len(trial.ledger.messages)
        trial.desk.run()
        person.tidy()
        person.git("commit", "-m", "What was left staged")
        services.judge(f"by kill {trial.counts['kills']}")
        yield
