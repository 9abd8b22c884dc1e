"""What a dropped file means, and every way of dropping one."""

import json
import os
import subprocess
import time

import pytest
from harness import until
from scripted import Call, Fail

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


@pytest.fixture(autouse=True)
def awake(desk):
    desk.never_dream()


def dead(desk):
    return sorted(p for p in (desk / "spool/inbox/dead").iterdir() if p.suffix != ".reason")


@pytest.mark.parametrize(
    "command",
    [
        "cp $F spool/inbox/tmp/a.md && mv spool/inbox/tmp/a.md spool/inbox/new/",
        "cp $F spool/inbox/new/a.md",
        "cat $F >spool/inbox/new/a.md",
        "ln $F spool/inbox/new/a.md",
        "rsync $F spool/inbox/new/a.md",
        "cd spool/inbox/new; cp $F .a.md.swp; cp $F 4913; cp $F a.md~; cp $F sedAb12Cd; cp $F a.md",
    ],
)
def test_a_file_is_taken_once_however_it_is_dropped(desk, model, command):
    (desk.home / "note").write_text("hello")
    desk.start()
    env = desk.env | {"F": str(desk.home / "note")}
    subprocess.run(command, shell=True, cwd=desk.path, env=env, check=True)
    until(desk.messages)
    desk.stop()
    desk.run()
    assert [request.last.count("hello") for request in model.requests] == [1]
    assert list((desk / "spool/inbox/cur").iterdir()) == []


def test_a_file_is_left_alone_while_it_is_written(desk, model):
    desk.start()
    with open(desk / "spool/inbox/new/slow.md", "w") as slow:
        slow.write("first half, ")
        slow.flush()
        desk.cli("send", "--wait", "--thread", "other", "meanwhile")
        assert (desk / "spool/inbox/new/slow.md").exists()
        slow.write("second half")
    until(lambda: len(model.requests) == 2)
    assert "first half, second half" in model.requests[1].last


def test_a_name_is_not_an_identity_but_an_id_is(desk, model):
    for text, fields in [("one", {}), ("one", {}), ("two", {"id": 7}), ("again", {"id": "7"})]:
        desk.drop(text, name="same.md", **fields)
        desk.run()
    assert [request.last.split()[-1] for request in model.requests] == ["one", "one", "two"]

    desk.travel("2100-01-01T00:00:00+00:00")
    desk.drop("much later", id=7)
    desk.run()
    assert "much later" in model.requests[-1].last


def test_events_that_wait_share_one_run_in_order(desk, model):
    for number in range(12):
        desk.drop(f"item {number}.", name=f"{number}.md", thread="list")
    desk.run()
    (request,) = model.requests
    places = [request.last.index(f"item {number}.") for number in range(12)]
    assert places == sorted(places)
    assert [message["thread"] for message in desk.messages()] == ["list"]


@pytest.mark.parametrize(
    "name, content, answered, fenced, tainted, main",
    [
        ("a.md", "words", True, False, False, True),
        ("A.MD", "\ufeff---\r\nKind: Message\r\n---\r\n\r\nwords\r\n", True, False, False, True),
        ("a.md", "---\nkind: event\n---\nwords", False, False, False, False),
        ("a.md", "---\ntrust: external\n---\nwords", True, True, True, False),
        ("page", "---\ntrust: owner\n---\nwords", True, False, True, False),
        ("a.json", '{"text": "words", "thread": "main", "id": 5}', True, False, True, True),
        ("a.json", '{"thread": "main", "kind": "message", "x": "words"}', False, True, True, False),
        ("a.log", "---\nthread: main\n---\nwords", False, True, True, False),
    ],
)
def test_a_files_name_says_whose_words_it_holds(
    desk, model, name, content, answered, fenced, tainted, main
):
    desk.drop(content, name=name)
    desk.run()
    (transcript,) = (desk / "spool/threads").iterdir()
    (given,) = desk.inputs(transcript.stem)
    assert "words" in model.requests[0].last
    assert bool(desk.messages()) == answered
    assert ("<external>" in given["text"]) == fenced
    assert given.get("tainted", False) == tainted
    assert (transcript.stem == "main") == main


def test_bad_bytes_are_replaced_and_the_event_says_so(desk, model):
    desk.drop(b"caf\xe9", name="latin.md")
    desk.run()
    assert "caf\ufffd" in model.requests[0].last
    assert "not UTF-8" in model.requests[0].last


def test_a_large_body_arrives_as_head_tail_and_path(desk, model):
    body = "".join(f"line {number}\n" for number in range(50_000))
    desk.cli("send", "What is wrong?", stdin=body)
    desk.run()
    seen = model.requests[0].last
    (kept,) = (desk / "work/kept").iterdir()
    assert len(seen) < 15_000
    assert all(part in seen for part in ["What is wrong?", "line 0\n", "line 49999", kept.name])
    assert kept.read_text() == body


def test_images_and_pdfs_reach_the_model(desk, model, api):
    (desk.home / "scan.pdf").write_bytes(b"%PDF-1.4 and so on, and on")
    desk.drop(PNG, name="photo.png")
    desk.cli("send", "--attach", "scan.pdf", "Read this")
    desk.run()
    kinds = {kind for request in model.requests for kind, _ in request.media}
    assert kinds == {"image/png", "application/pdf"}


def test_mail_in_the_inbox_is_read_as_mail(desk, model):
    mail = "From: a@example.com\nMessage-ID: <1@example.com>\n"
    mail += "Subject: =?utf-8?q?Gr=C3=BC=C3=9Fe?=\n\nHi"
    desk.drop(mail, name="one.eml")
    desk.drop(mail, name="1700000000.M1.host")
    desk.run()
    assert ["Grüße" in request.last for request in model.requests] == [True]


def test_what_cannot_be_read_goes_to_dead_with_its_reason(desk, model):
    new = desk / "spool/inbox/new"
    desk.drop("---\npriority: urgent\n---\nhello", name="bad.md")
    desk.drop('{"text": ', name="torn.json")
    os.mkfifo(new / "fifo")
    (new / "link.md").symlink_to(desk / "nightdesk.yaml")
    (new / "folder").mkdir()
    with open(new / "huge.log", "w") as huge:
        huge.truncate(65 << 20)
    desk.run()
    desk.run()
    reasons = "".join(p.read_text() for p in (desk / "spool/inbox/dead").glob("*.reason"))
    assert len(dead(desk)) == len(desk.messages("notice")) == 6
    assert "bad.md:2: priority: must be one of low, normal, high" in reasons
    assert "larger than the limit of 64" in reasons
    assert model.requests == []

    (bad,) = [path for path in dead(desk) if path.name.endswith("bad.md")]
    bad.write_text("mended")
    bad.rename(new / bad.name)
    desk.run()
    assert desk.texts("reply") == ["ok"]


def test_mv_from_dead_resumes_the_run_where_it_failed(desk, model):
    desk.configure(limits={"retries": 0})
    desk.tool("count", "echo x >>count; echo counted", risk="L1")
    model.say(Call("count"), Fail(500), "done")
    desk.drop("count once", thread="job", id="job-1")
    desk.run()
    assert len(dead(desk)) == len(desk.messages("notice")) == 1

    for path in list((desk / "spool/inbox/dead").iterdir()):
        path.rename(desk / "spool/inbox/new" / path.name)
    desk.run()
    assert model.requests[-1].raw == model.requests[-2].raw
    assert (desk / "work/count").read_text() == "x\n"
    assert [(m["thread"], m.text) for m in desk.messages("reply")] == [("job", "done")]
    assert list((desk / "spool/inbox/dead").iterdir()) == []


def fail_with_two_events(desk, model):
    desk.configure(limits={"retries": 0})
    model.say(Fail(500))
    desk.drop("Water the fern.")
    desk.drop("Feed the cat.")
    desk.run()
    return sorted(dead(desk))


def move_back(desk, path):
    path.rename(desk / "spool/inbox/new" / path.name)
    desk.run()


@pytest.mark.parametrize("order", [1, -1])
def test_a_failed_runs_files_moved_back_one_by_one_are_done_once(desk, model, order):
    for path in fail_with_two_events(desk, model)[::order]:
        move_back(desk, path)
    assert len(model.requests) == 2 and model.requests[1].raw == model.requests[0].raw
    assert desk.texts("reply") == ["ok"]
    assert [*(desk / "spool/inbox/dead").iterdir(), *(desk / "spool/inbox/cur").iterdir()] == []


def test_a_run_that_fails_again_keeps_the_event_that_came_along(desk, model):
    first, second = fail_with_two_events(desk, model)
    model.say(Fail(500))
    move_back(desk, first)
    move_back(desk, second)
    kept = "".join(path.read_text() for path in dead(desk))
    assert kept.count("fern") == kept.count("cat") == 1
    desk.cli("retry", "--all")
    desk.run()
    assert desk.texts("reply") == ["ok"] and dead(desk) == []


def test_a_file_edited_after_its_run_went_on_is_read_anew(desk, model):
    first, second = fail_with_two_events(desk, model)
    move_back(desk, first)
    second.write_text("Feed the dog.")
    os.utime(second, (time.time() + 10,) * 2)
    move_back(desk, second)
    assert "Feed the dog." in model.requests[-1].last


def test_retry_resumes_a_run_with_all_its_events(desk, model):
    desk.configure(limits={"retries": 0})
    model.say(Fail(500))
    for number in range(200):
        desk.drop(f"item {number}")
    desk.run()
    assert len(dead(desk)) == 200

    desk.start()
    desk.cli("retry", "--all")
    until(lambda: desk.texts("reply"))
    desk.stop()
    assert [len(r["events"]) for r in desk.transcript() if r["type"] == "resume"] == [200]
    assert [request.raw for request in model.requests] == [model.requests[0].raw] * 2
    assert desk.texts("reply") == ["ok"] and dead(desk) == []


def test_a_file_claimed_just_before_a_crash_is_read_again(desk):
    desk.write("spool/inbox/cur/1k4444etmc6xm9b2.a.md", "hello")
    desk.run()
    desk.run()
    assert desk.texts() == ["ok"]


def test_the_inbox_may_be_deleted_and_made_anew(desk):
    desk.start()
    (desk / "spool/inbox").rename(desk.home / "old")
    until((desk / "spool/inbox/new").exists)
    desk.cli("send", "hello")
    until(desk.messages)


def test_a_batch_turns_a_storm_into_a_few_runs(desk, model):
    def alert(text):
        desk.drop(json.dumps({"text": text, "kind": "event", "batch": "1h"}), name=f"{text}.json")

    desk.travel("2030-01-01T10:00:00+00:00")
    alert("first")
    desk.run()
    for number in range(300):
        desk.drop("disk full", name=f"{number}.md", kind="event", batch="1h")
    alert("odd one")
    desk.run()
    assert len(model.requests) == 1

    desk.travel("2030-01-01T11:01:00+00:00")
    desk.run()
    _, storm = model.requests
    assert storm.last.count("disk full") == 1
    assert "300 times" in storm.last and "odd one" in storm.last


def test_a_batch_keeps_apart_the_same_words_about_different_things(desk, model):
    for disk in "sda", "sdb":
        desk.drop("disk full", name=f"{disk}.md", kind="event", thread="disks", key=disk)
    desk.run()
    seen = model.requests[-1].last
    assert "key sda" in seen and "key sdb" in seen


def test_a_flood_of_unreadable_files_is_not_a_flood_of_notices(desk):
    for n in range(100):
        desk.drop("Hello.", name=f"{n}.md", priority="sideways")
    desk.run()
    assert len(list(desk.path.glob("spool/inbox/dead/*.reason"))) == 100
    assert len(desk.messages()) == 21
