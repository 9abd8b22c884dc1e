"""A file system on an image of our own, which may be filled or cut off."""

import contextlib
import fcntl
import os
import struct
import subprocess
from pathlib import Path

from harness import until
from ledger import sync

SHUTDOWN, NO_LOG_FLUSH = 0x8004587D, 2
MKFS = {"ext4": ["mkfs.ext4", "-q", "-b", "4096", "-m", "0"], "xfs": ["mkfs.xfs", "-q"]}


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

    @contextlib.contextmanager
    def filled(self, room):
        """For the while, only so many bytes are free."""
        ballast, size = self.path / "ballast", 0
        with ballast.open("wb") as file:
            for step in [1 << 24, 1 << 20, 1 << 16, 1 << 12]:
                with contextlib.suppress(OSError):
                    while True:
                        os.posix_fallocate(file.fileno(), size, step)
                        size += step
            file.truncate(size - room)
        sync(ballast)
        try:
            yield
        finally:
            ballast.unlink()
            sync(self.path)
