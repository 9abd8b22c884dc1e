"""Real power cuts: a file system on an image of our own is shut down, and mounted again.

The daemon is killed at a random call on the disk, and the kernel then drops all that was not
synced. Before every other cut an unrelated file is synced, which commits the journal: then
renames survive, and the contents of new files do not.
"""

import fcntl
import os
import struct
import subprocess
from pathlib import Path

from harness import until
from ledger import JOBS, sync

SHUTDOWN, NO_LOG_FLUSH = 0x8004587D, 2
MKFS = {"ext4": ["mkfs.ext4", "-q", "-b", "4096"], "xfs": ["mkfs.xfs", "-q"]}
CUTS_PER_DESK = 20


class Image:
    def __init__(self, folder, system):
        self.file, self.path = folder / "image", folder / "mount"
        self.path.mkdir()
        with self.file.open("xb") as file:
            file.truncate(320 << 20)
        subprocess.run([*MKFS[system], self.file], check=True)

    def __enter__(self):
        self.mount()
        return self

    def __exit__(self, *_):
        self.unmount()

    def mount(self):
        subprocess.run(["mount", "-o", "loop", self.file, self.path], check=True)

    def unmount(self):
        """The tools of a killed daemon take a moment to go."""
        command = ["umount", self.path]
        until(lambda: subprocess.run(command, capture_output=True).returncode == 0, "umount")

    def backing_file(self, device):
        loop = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/loop/backing_file")
        return Path(loop.read_text().strip()) if loop.exists() else None

    def cut(self, commit_journal):
        if commit_journal:
            (self.path / "unrelated").write_bytes(os.urandom(8))
            sync(self.path / "unrelated")
        fd = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            device = os.fstat(fd).st_dev
            if self.backing_file(device) != self.file:
                raise RuntimeError(f"{self.path} is not a mount of {self.file}; no cut is made")
            fcntl.ioctl(fd, SHUTDOWN, struct.pack("I", NO_LOG_FLUSH))
        finally:
            os.close(fd)
        self.unmount()
        until(lambda: self.backing_file(device) != self.file, "the kernel to let go of the image")
        self.mount()


def cut_once(trial, random, image, options):
    desk, ledger = trial.desk, trial.ledger
    if random.random() < 0.7:
        ledger.attend(desk)
        for kind in random.choices(list(JOBS), k=random.randint(1, 2)):
            ledger.send(desk, kind)
    if random.random() < 0.2:
        ledger.edit(desk)

    no_sync = {"FAULT_NO_SYNC": "1"} if options.no_sync else {}
    done, call = trial.with_fault("crash", random.randint(1, 200), "run", "--once", **no_sync)
    if not call and done.returncode:
        ledger.complaints.append(f"the daemon does not start: {done.stderr}")
    ledger.glance(desk)
    commit_journal = trial.counts["cuts"] % 2 == 1
    image.cut(commit_journal)
    trial.counts.update(["cuts", "cuts at work" if call else "cuts just after work"])


def run(trial, random, options):
    with Image(trial.home, options.system) as image:
        while (left := options.rounds - trial.counts["cuts"]) > 0:
            trial.open_desk()
            if random.random() < 0.5:
                trial.ledger.add_channel(trial.desk)
            trial.move_desk(image.path)
            image.unmount()
            image.mount()
            for _ in range(min(left, CUTS_PER_DESK)):
                cut_once(trial, random, image, options)
            trial.judge(f"{options.system}, by cut {trial.counts['cuts']}")
            yield
