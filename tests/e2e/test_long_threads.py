"""A thread that lives for years: what it costs to wake, and what becomes of its old sessions."""

import json
import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from harness import BUILD, SOURCE, until
from scripted import Call, Reply

HEADERS = "".join(path.read_text() for path in (SOURCE / "src/agent").glob("*.h"))
HEADERS = re.sub(r"/\*.*?\*/", "", HEADERS, flags=re.DOTALL)


def members_of(struct, prefix=""):
    """The paths of a struct's members, with those of the structs that it holds."""
    body = re.search(r"typedef struct[^{;]*\{([^}]*)\} " + struct + ";", HEADERS)
    for line in body[1].split(";")[:-1]:
        kind, names = line.split(None, 1)
        for name in re.findall(r"\w+", names):
            if "*" not in names and re.search(r"typedef struct[^}]*\} " + kind + ";", HEADERS):
                yield from members_of(kind, f"{prefix}{name}.")
            else:
                yield prefix + name


def test_every_member_of_a_thread_is_carried_over_or_reset():
    table = (SOURCE / "src/agent/carry_over.c").read_text()
    listed = set(re.findall(r"(?:RESET\(|MEMBER\(\s*\"\w+\",\s*\w+,\s*)([\w.]+)\)", table))
    members = set(members_of("Thread"))
    assert "session.message.texts" in members and members - listed == set()


def compact(desk, model, text, *steps):
    """A turn whose first step fills the window."""
    full = Reply("Long. " * 3000, Call("search", query="anything"), usage=(30_000, 10))
    model.say(full, "A summary.", *steps)
    desk.drop(text)
    desk.run()


@pytest.fixture
def narrow(desk):
    desk.never_dream()
    desk.configure(model=desk.config["model"] | {"window": 32_000})
    return desk


def lines_of(desk):
    return (desk / "spool/threads/main.jsonl").read_text().splitlines(keepends=True)


def test_lines_before_a_compaction_are_not_read_again(narrow, model):
    narrow.drop("Outside words.", name="a.txt", thread="main")
    narrow.run()
    compact(narrow, model, "First.", "Done.")
    narrow.start()
    with (narrow / "spool/threads/main.jsonl").open("r+") as transcript:
        transcript.write("no record")
    narrow.cli("send", "--wait", "Second.")
    assert "A summary." in model.requests[-1].text and not narrow.texts("notice")
    assert narrow.notes("spool/outbox/cur")[-1]["trust"] == "external"
    assert narrow.cli("show", "--prompt").stdout.strip().encode() == model.requests[-1].raw


def test_a_run_that_waits_across_a_compaction_still_answers(narrow, model):
    narrow.tool("pay", "echo paid", risk="L2")
    compact(narrow, model, "Pay.", Call("pay"), "Paid.")
    narrow.decide(narrow.pending()[0])
    narrow.run()
    assert narrow.texts("reply")[-1] == "Paid."


def test_what_a_compaction_carries_does_not_grow(narrow, model):
    for turn in range(8):
        compact(narrow, model, f"{turn} " * 4000, "Done.")
    sizes = [len(line) for line in lines_of(narrow) if '"carried"' in line]
    assert len(sizes) == 8 and sizes[-1] < sizes[3] * 1.1


def days_later(desk, days):
    desk.travel((datetime.now(UTC) + timedelta(days)).isoformat())


def test_retention_trims_the_old_sessions_of_a_living_thread(narrow, model):
    narrow.configure(retention={"threads": "30d"})
    for day in (0, 10, 25, 45):
        days_later(narrow, day)
        narrow.drop(f"Said on day {day}.")
        narrow.run()
    said = re.findall(r"day (\d+)", "".join(r.get("text", "") for r in narrow.transcript()))
    assert said == ["25", "45"]
    narrow.drop("And now?")
    narrow.run()
    assert "day 45" in model.requests[-1].text and not narrow.texts("notice")
    assert json.loads(narrow.cli("show", "--json").stdout) == narrow.transcript()


def test_a_compacted_session_that_carries_nothing_is_trimmed_to_all_the_same(narrow, model):
    narrow.configure(retention={"threads": "30d"})
    narrow.drop("Outside words.", name="a.txt", thread="main")
    narrow.run()
    compact(narrow, model, "Wait.", Call("wait", key="parcel"))
    narrow.cli("forget", "--yes", narrow.write("work/x", "nothing at all"))  # empties the log
    records = [{k: v for k, v in r.items() if k != "carried"} for r in narrow.transcript()]
    text = "".join(json.dumps(r, separators=(",", ":")) + "\n" for r in records)
    narrow.write("spool/threads/main.jsonl", text)
    days_later(narrow, 40)
    narrow.run()
    assert narrow.transcript()[0]["carried"]["tainted"]
    narrow.drop("It has come.", key="parcel")
    narrow.run()
    assert "A summary." in model.requests[-1].text and narrow.messages()[-1]["trust"] == "external"


def test_a_thread_waits_for_a_transcript_that_cannot_be_read(desk, model):
    desk.drop("First.")
    desk.run()
    # Without its capabilities root too must heed a file's mode.
    plain = ["setpriv", "--bounding-set=-all"] if desk.path.stat().st_uid == 0 else []
    with desk.log.open("w") as log:
        command = [*plain, BUILD / "nightdesk", "run"]
        desk.daemon = subprocess.Popen(command, env=desk.env, stderr=log)
    until(lambda: "watching" in desk.log.read_text())
    transcript = desk / "spool/threads/main.jsonl"
    transcript.chmod(0)
    assert "Permission denied" in desk.cli("send", "--wait", "Second.", status=None).stderr
    assert "Permission denied" in desk.cli("status", "--check", status=69).stdout
    assert ["cannot be read" in text for text in desk.texts("notice")] == [True]
    transcript.chmod(0o600)
    desk.cli("retry", "main")
    until(lambda: len(model.requests) == 2)
    assert "First." in model.requests[-1].text and not list(transcript.parent.glob("*.damaged"))
