"""A disk that really runs out of room, at a random point of the work."""

import os

from image import Image
from ledger import JOBS

FILLS_PER_DESK = 10


def fill_once(trial, random, image):
    desk, ledger = trial.desk, trial.ledger
    ledger.attend(desk)
    for kind in random.choices(list(JOBS), k=2):
        ledger.send(desk, kind)
    with image.filled(room=4096 * random.randrange(24)):
        token = ledger.token()
        sent = desk.cli("send", f"JOB chat {token}", status=None)
        ran = desk.cli("run", "--once", status=None)
        ledger.glance(desk)
    if sent.returncode == 0:
        ledger.jobs[token] = "chat"
    for name, done in [("sends", sent), ("runs", ran)]:
        trial.counts[f"{name} refused"] += done.returncode != 0
        if done.returncode and (done.returncode != os.EX_IOERR or "No space" not in done.stderr):
            ledger.complaints.append(f"status {done.returncode}: {done.stderr}")
    trial.counts["fills"] += 1


def run(trial, random, options):
    with Image(trial.home, options.system) as image:
        while (left := options.rounds - trial.counts["fills"]) > 0:
            trial.open_desk()
            trial.move_desk(image.path)
            trial.ledger.disk_fails = True
            for _ in range(min(left, FILLS_PER_DESK)):
                fill_once(trial, random, image)
            trial.judge(f"{options.system}, by fill {trial.counts['fills']}")
            yield
