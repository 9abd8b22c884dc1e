"""Mail from a Maildir, and from the inbox."""

import itertools
import os
from email.message import EmailMessage

import pytest
from harness import until
from scripted import Call

serial = itertools.count()


def mail(subject, body="Hello.", **headers):
    message = EmailMessage()
    defaults = {"From": "sender@example.com", "Message_ID": f"<{subject}@example.com>"}
    for name, value in (defaults | {"Subject": subject} | headers).items():
        if value:
            message[name.replace("_", "-")] = value
    message.set_content(body)
    return message


class Maildir:
    def __init__(self, path):
        self.path = path
        for folder in "tmp", "new", "cur":
            (path / folder).mkdir(parents=True)

    def deliver(self, message, folder="new"):
        number = next(serial)
        draft = self.path / "tmp" / f"1700000000.M{number}P1.host"
        draft.write_bytes(bytes(message))
        os.utime(draft, (number, number))
        return draft.rename(self.path / folder / (draft.name + (":2,S" if folder == "cur" else "")))

    def mark_read(self, path):
        return path.rename(self.path / "cur" / f"{path.name.partition(':')[0]},U=7:2,RS")

    def state(self):
        return {path: path.stat().st_ctime_ns for path in self.path.rglob("*")}


@pytest.fixture
def box(desk):
    maildir = Maildir(desk.home / "Mail")
    desk.configure(sources={"work": {"maildir": "~/Mail"}})
    desk.run()
    return maildir


def subjects(model):
    lines = (line for request in model.requests for line in request.last.split("\n"))
    return [line.removeprefix("Subject: ") for line in lines if line.startswith("Subject: ")]


def events(desk, thread):
    inputs = [
        line for line in desk.transcript(thread) if line["type"] == "input" and "events" in line
    ]
    return [event for line in inputs for event in line.get("events", [])]


def test_the_backlog_is_left_and_later_mail_is_read_without_a_trace(desk, model):
    box = Maildir(desk.home / "Mail")
    old = [box.deliver(b"Subject: old\n\n", "cur" if n % 2 else "new") for n in range(1200)]
    desk.configure(sources={"work": {"maildir": str(box.path)}})
    desk.run()
    box.mark_read(old[0])
    box.deliver(mail("unread"))
    box.deliver(mail("read"), "cur")
    before = box.state()

    desk.run()
    desk.run()

    assert sorted(subjects(model)) == ["read", "unread"]
    assert box.state() == before


def test_mail_is_heard_as_it_comes_and_a_change_of_flags_is_none(desk, model, box):
    desk.start()
    first = box.deliver(mail("first", Message_ID=None))
    until(lambda: subjects(model))
    box.mark_read(first)
    box.mark_read(box.deliver(mail("second", Message_ID=None)))
    until(lambda: "second" in subjects(model))
    desk.stop()
    desk.run()

    assert [subject for subject in subjects(model) if subject != "second"] == ["first"]


def test_a_conversation_is_one_tainted_thread_and_a_copy_is_dropped(desk, model, box):
    box.deliver(mail("a"))
    box.deliver(mail("b", In_Reply_To="<a@example.com>"))
    box.deliver(mail("c", References="<a@example.com> <b@example.com>"))
    box.deliver(mail("a"), "cur")

    desk.run()

    thread = "work:a@example.com"
    assert [event["id"] for event in events(desk, thread)] == [
        f"work:{name}@example.com" for name in "abc"
    ]
    inputs = [
        line for line in desk.transcript(thread) if line["type"] == "input" and "events" in line
    ]
    assert all(line["tainted"] and not line.get("owner") for line in inputs)
    assert desk.messages() == []


def test_an_answer_wakes_the_thread_that_waits_for_it(desk, model, box):
    model.say(Call("wait", key="work:quote@example.com"))
    desk.drop("Wait for their answer.")
    desk.run()

    box.deliver(mail("away", In_Reply_To="<quote@example.com>", Auto_Submitted="auto-replied"))
    box.deliver(mail("answer", In_Reply_To="<quote@example.com>"))
    desk.run()

    assert [event.get("id") for event in events(desk, "main")][1:] == ["work:answer@example.com"]


def test_html_and_attachments_reach_the_model(desk, model, box):
    message = mail("bill", "See the HTML.")
    html = "<p>Café, <a href='https://example.com/pay'>pay</a>"
    message.add_alternative(html, subtype="html", charset="iso-8859-1")
    message.add_attachment(b"a,b\n", "text", "csv", filename="../../items.csv")
    message.add_attachment(b"%PDF-1.4\n%%EOF\n", "application", "pdf", filename="bill.pdf")
    box.deliver(message)

    desk.run()

    assert "Café, pay <https://example.com/pay>" in model.requests[0].last
    assert model.requests[0].media == [("application/pdf", b"%PDF-1.4\n%%EOF\n")]
    (kept,) = desk.home.rglob("*items.csv")
    assert kept.is_relative_to(desk / "work") and kept.read_bytes() == b"a,b\n"


def test_automatic_mail_and_our_own_cause_no_loop(desk, model, box):
    desk.configure(sources={"work": {"maildir": "~/Mail", "kind": "message"}})
    ours = "<1.nightdesk@example.com>"
    box.deliver(mail("ours", Message_ID=ours))
    box.deliver(mail("ticket", In_Reply_To=ours, Auto_Submitted="auto-generated"))
    for subject in "away", "still-away":
        box.deliver(mail(subject, Auto_Submitted="auto-replied"))
    for subject in "alert", "another-alert":
        box.deliver(mail(subject, Auto_Submitted="auto-generated"))
    box.deliver(mail("person", In_Reply_To=ours))

    desk.run()

    assert sorted(subjects(model)) == ["alert", "another-alert", "away", "person"]
    assert [note["thread"] for note in desk.messages()] == ["work:1.nightdesk@example.com"]


def test_a_paused_source_holds_its_mail_and_its_settings_apply(desk, model, box):
    source = {"maildir": "~/Mail", "thread": "triage", "tools": ["silent", "send"]}
    desk.configure(sources={"work": source | {"paused": True}})
    box.deliver(mail("held"))
    desk.run()
    assert model.requests == []

    desk.configure(sources={"work": source})
    desk.run()

    assert len(events(desk, "triage")) == 1
    assert "shell" not in model.requests[0].tools


def test_a_file_that_is_no_mail_stops_nothing_and_is_reported_once(desk, model, box):
    junk = box.deliver(b"\x00\x01 no headers")
    box.deliver(mail("fine"))

    desk.run()
    desk.run()

    (notice,) = desk.texts("notice")
    assert junk.name in notice and subjects(model) == ["fine"]


def test_a_maildir_that_goes_missing_is_reported_and_is_no_news_when_back(desk, model, box):
    box.deliver(mail("once", Message_ID=None))
    desk.run()
    away = box.path.rename(desk.home / "away")
    desk.run()
    desk.run()
    away.rename(box.path)
    desk.run()

    (notice,) = desk.texts("notice")
    assert "sources.work" in notice and subjects(model) == ["once"]


def test_mail_waits_while_there_is_no_sandbox_to_read_it_in(desk, model, box):
    box.deliver(mail("patient"))
    path, desk.env["PATH"] = desk.env["PATH"], str(desk.home)
    desk.run()
    assert model.requests == [] and any("waits" in text for text in desk.texts("notice"))

    desk.env["PATH"] = path
    desk.run()

    assert subjects(model) == ["patient"]


def test_a_mail_file_in_the_inbox_is_an_event(desk, model):
    desk.write("spool/inbox/new/saved.eml", bytes(mail("saved", "Grüße")))
    desk.write("spool/inbox/new/again.eml", bytes(mail("saved", "Grüße")))
    desk.write("spool/inbox/new/broken.eml", "Just words.\n")

    desk.run()

    assert subjects(model) == ["saved"] and "Grüße" in model.requests[0].last
    assert len(events(desk, "mail:saved@example.com")) == 1
    assert list((desk / "spool/inbox/dead").glob("*broken*"))
    assert list((desk / "spool/inbox/cur").iterdir()) == []


@pytest.mark.parametrize(
    "source, words",
    [
        ({"maildri": "~/Mail"}, "maildir"),
        ({"maildir": "~/Mail", "id": "x"}, "its own id"),
        ({"maildir": "~/Mail", "model": "absent"}, "absent"),
    ],
)
def test_a_bad_source_is_explained(desk, source, words):
    desk.configure(sources={"work": source})

    said = desk.cli("run", "--once", status=None).stderr

    assert "nightdesk.yaml:" in said and words in said
