"""At each step of each job the daemon dies, until it gives the event up. The owner retries it."""

import itertools
import threading

from harness import until
from ledger import JOBS, answer, step_of
from scripted import Stall

MOST_STARTS = 20


def stall_at(trial, number):
    """Returns how often the daemon was killed: never, if the job has no such step."""
    steps, stalled, kills = [], threading.Event(), 0

    def model(request):
        if step_of(request) not in steps:
            steps.append(step_of(request))
        if steps.index(step_of(request)) != number:
            return answer(request)
        stalled.set()
        return Stall()

    trial.model.otherwise = model
    for _ in range(MOST_STARTS):
        stalled.clear()
        daemon = trial.start_faulty("none", 0, "run", "--once")
        until(lambda daemon=daemon: stalled.is_set() or daemon.poll() is not None)
        daemon.kill()
        trial.outcome(daemon)
        kills += stalled.is_set()
        if not stalled.is_set() and not trial.ledger.attend(trial.desk):
            break
    trial.model.otherwise = answer
    return kills


def run(trial, _, options):
    for kind in options.kinds or JOBS:
        for number in itertools.count():
            trial.open_desk()
            trial.ledger.send(trial.desk, kind)
            if not (kills := stall_at(trial, number)):
                break
            trial.counts.update(
                {"kills": kills, "events given up": trial.ledger.revive(trial.desk)}
            )
            trial.judge(f"{kind}, at step {number}")
            yield
