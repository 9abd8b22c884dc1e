"""Attachments and long texts: none is lost, and forget removes them."""

import os
import zlib
from datetime import UTC, datetime, timedelta

import pytest
from harness import BUILD

PNG = b"\x89PNG\r\n\x1a\n" + b"\0" * 20


def kept(desk):
    return sorted(path.name.split("-", 1)[1] for path in (desk / "work/kept").iterdir())


def dead(desk):
    return [path for path in (desk / "spool/inbox/dead").iterdir() if path.suffix != ".reason"]


def test_files_that_the_owner_sent_or_a_note_names_never_expire(desk):
    desk.never_dream()
    for name in "lease.bin", "deed.bin", "secret.bin", "stray.bin":
        desk.write(f"spool/inbox/new/{name}", b"\0" + name.encode())
    (desk.home / "photo.bin").write_bytes(b"\0photo")
    desk.cli("send", "--attach", "photo.bin", "Keep this.")
    desk.cli("send", "Read this log.", stdin="line\n" * 9000)
    desk.run()
    [lease] = (desk / "work/kept").glob("*lease.bin")
    desk.write("memory/notes/flat.md", f"The lease is {lease}.\nSee also deed.bin.")
    desk.write("memory/private/a/b.md", "`secret.bin`")
    for days in (400, 401):  # so long a leap is not believed at once
        desk.travel((datetime.now(UTC) + timedelta(days)).isoformat())
        desk.run()
    assert kept(desk) == ["deed.bin", "lease.bin", "photo.bin", "secret.bin"]


def test_large_files_that_differ_late_and_share_a_crc_are_both_kept(desk):
    for ending in b"one", b"two":
        body = b"\0" * 1_200_000 + ending
        desk.write("spool/inbox/new/a.bin", body + zlib.crc32(body).to_bytes(4, "little"))
        desk.run()
    assert kept(desk) == ["a.bin", "a.bin"]


@pytest.mark.parametrize(
    "name, content", [("a.bin", b"\0lease"), ("a.log", b"line\n" * 9000)], ids=["file", "text"]
)
def test_an_event_whose_file_cannot_be_kept_waits_in_dead(desk, model, name, content):
    desk.write("work/kept", "In the way.")
    desk.write(f"spool/inbox/new/{name}", content)
    desk.run()
    assert model.requests == [] and [path.read_bytes() for path in dead(desk)] == [content]
    assert "work/kept" in desk.texts("notice")[0]

    os.unlink(desk / "work/kept")
    desk.cli("retry", "--all")
    desk.run()
    [file] = (desk / "work/kept").iterdir()
    assert file.read_bytes() == content and str(file) in model.requests[0].last


@pytest.mark.parametrize("fault", ["EIO", "ENOSPC"])
def test_a_file_that_met_a_failing_disk_arrives_at_the_next_start(desk, model, fault):
    desk.write("spool/inbox/new/a.bin", b"\0lease")
    sound = desk.env
    desk.env = sound | {"LD_PRELOAD": str(BUILD / "preload/faults.so"), "FAULT_LOG": os.devnull}
    desk.env |= {"FAULT": fault, "FAULT_FROM": "work/kept", "FAULT_AT": "1"}
    desk.cli("run", "--once", status=os.EX_IOERR)

    desk.env = sound
    desk.run()
    assert not dead(desk) and kept(desk) == ["a.bin"] and len(model.requests) == 1


def test_a_file_that_holds_a_secret_is_not_lost(desk, model):
    desk.write("secrets/KEY", "0123456789")
    desk.write("spool/inbox/new/a.bin", b"\0 0123456789")
    desk.run()
    assert model.requests == [] and len(dead(desk)) == 1
    assert "holds the secret KEY" in desk.texts("notice")[0]


def test_forgetting_a_thread_removes_the_attachments_that_only_it_has(desk):
    (desk.home / "scan.png").write_bytes(PNG)
    (desk.home / "both.bin").write_bytes(b"\0both")
    desk.cli("send", "-t", "one", "--attach", "scan.png", "--attach", "both.bin", "First.")
    desk.cli("send", "-t", "two", "--attach", "both.bin", "Second.")
    desk.run()
    printed = desk.cli("forget", "--yes", "spool/threads/one.jsonl").stdout
    assert "scan.png" in printed and kept(desk) == ["both.bin"]
    assert list((desk / "spool/media").iterdir()) == []
