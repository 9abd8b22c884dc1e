"""Real power cuts: a file system on an image of our own is shut down, and mounted again.

The daemon is killed at a random call on the disk, and the kernel then drops all that was not
synced. Before every other cut an unrelated file is synced, which commits the journal: then
renames survive, and the contents of new files do not.
"""

from image import Image
from ledger import JOBS
from services import Services
from trial import BROKEN

CUTS_PER_DESK = 20


def snapshot_files(desk):
    return {path.stat().st_mtime_ns for path in (desk / "spool").glob("**/state")}


def start_daemon(trial, random, options):
    """Snapshots are rare and brief, so some cuts are aimed at one, and at what follows it."""
    more, last = {"FAULT_NO_SYNC": "1"} if options.no_sync else {}, 200
    if random.random() < 0.1:
        for _ in range(6):
            trial.ledger.send(trial.desk, "chat", padding=" ." * 5500)
        more, last = more | {"FAULT_FROM": "spool/stage/state"}, 12
    return trial.start_faulty("crash", random.randint(1, last), "run", "--once", **more)


def cut_once(trial, random, image, services, options):
    desk, ledger = trial.desk, trial.ledger
    if random.random() < 0.7:
        ledger.attend(desk)
        for kind in random.choices(list(JOBS), k=random.randint(1, 2)):
            ledger.send(desk, kind)
    if random.random() < 0.2:
        ledger.edit(desk)
    services.stir(random)

    snapshots = snapshot_files(desk)
    daemon = start_daemon(trial, random, options)
    status, said, calls = trial.outcome(daemon)
    if status and not calls:
        ledger.complaints.append(f"the daemon does not start: {said}")
    ledger.glance(desk)
    trial.counts["cuts in or just after a snapshot"] += bool(snapshot_files(desk) - snapshots)
    commit_journal = trial.counts["cuts"] % 2 == 1
    trial.await_strays()
    image.cut(commit_journal)
    ledger.audit(desk)
    trial.counts.update(["cuts", "cuts at work" if calls else "cuts just after work"])


def run(trial, random, options):
    with Image(trial.home, options.system) as image:
        while (left := options.rounds - trial.counts["cuts"]) > 0:
            trial.open_desk()
            services = Services(trial)
            if random.random() < 0.5:
                trial.ledger.add_channel(trial.desk)
            trial.move_desk(image.path)
            image.unmount()
            image.mount()
            try:
                for _ in range(min(left, CUTS_PER_DESK)):
                    cut_once(trial, random, image, services, options)
            except BROKEN as error:
                trial.ledger.complaints.append(f"a command fails: {error!r}")
            services.judge(f"{options.system}, by cut {trial.counts['cuts']}")
            yield
