"""Desks that released versions have stored; tests/proof/freeze has what is in them."""

import subprocess

import pytest
import yaml
from harness import SOURCE
from scripted import Call


def thaw(desk, version, time="13:00"):
    """Unpack the desk of this format, which was frozen at noon."""
    frozen = SOURCE / f"tests/proof/format-{version}.tar.gz"
    subprocess.run(["tar", "-xzf", frozen, "-C", desk.home], check=True)
    desk.config = yaml.safe_load((desk / "nightdesk.yaml").read_text())
    desk.config["model"]["url"] = desk.model.url
    desk.configure()
    desk.travel(f"2030-01-01T{time}:00+00:00")
    desk.model.otherwise = "Thawed."
    desk.write("work/up", "")
    if version > 1:  # it knows itself for a copy, so it pauses and asks again
        desk.run()
        desk.cli("resume")
    return desk


@pytest.fixture(params=[1, 2])
def version(request):
    return request.param


@pytest.fixture
def desk(bare, version):
    return thaw(bare, version)


def decide_all(desk):
    answers = {"waiting_answer": "Green.", "private_question": "No, 9876543."}
    for request in desk.json("pending"):
        if request["thread"] in answers:
            desk.cli("answer", request["id"], answers[request["thread"]])
        else:
            desk.decide(desk / f"approvals/pending/{request['id']}.md")


def test_its_work_is_finished_and_nothing_is_asked_twice(desk, model, version):
    decide_all(desk)
    for key in "merged", "strangers-key", "code-4711":
        desk.cli("send", "--key", key, "It has come.")
    desk.cli("send", "--id", "completed", "A repeat.")
    desk.cli("retry", "failed")
    desk.run()

    thawed = [note["thread"] for note in desk.messages("reply") if note.text == "Thawed."]
    expected = """approved approved_bound bound calling completed failed parcel private_question
        private_wait retry_scheduled running tainted unconfined unread waiting_answer
        waiting_approval waiting_event"""
    if version > 1:  # format 1 did not record that these two still owed an answer
        expected += " private_parent waiting_time"
    assert sorted(thawed) == sorted(expected.split())
    once = ["]\nThe hourly round.", "]\nFollow up.", "]\nCheck the rumour.", "]\nRing the clinic."]
    once += ["The alerts.", "wrote: Green.", "outcome is unknown", "that you started has completed"]
    for text in once:
        assert sum(text in request.last for request in model.requests) == 1, text
    assert not any("A repeat." in request.text for request in model.requests)
    assert desk.transcript("waiting_time")[-1]["to"] == "completed"

    published = (desk / "work/published").read_text()
    titles = ["First", "Second", "Third", "Never"]
    assert [published.count(title) for title in titles] == [1, 1, 1, 0]
    uploaded = (desk / "work/uploaded").read_text().splitlines()
    assert sorted(uploaded) == ["The draft.", "The report.", "The standing."]
    assert (desk / "work/tidied").read_text() == "tidied\n"
    assert (desk / "work/paid").read_text() == "paid\n"
    assert (desk / "work/relayed").read_text().count("An update.") == 1
    assert desk.json("status")["threads"] == []
    assert "Thread: uncommitted" in desk.git("log", "--", "memory/notes/new.md")
    assert "9876543" not in desk.git("log", "-p")
    assert desk.git("show", "main:.nightdesk-format") == "2\n"
    assert desk.git("status", "--porcelain") == ""
    desk.git("fsck", "--strict")


def test_a_clean_thread_sees_what_is_open_but_nothing_stamped_or_private(bare, model, version):
    desk = thaw(bare, version, "12:10")  # before the timers fire
    desk.run()
    desk.cli("send", "--wait", "What is open?")
    shown = model.requests[-1].system + model.requests[-1].text
    for text in "waits for the key merged", "Follow up.", "by topic: weather", "1 external note":
        assert text in shown
    for text in "4711", "Third", "strangers-key", "rumour.", "clinic":
        assert text not in shown
    assert "Ring the clinic." in desk.cli("timers").stdout
    assert desk.git("grep", "clinic", "main", "--", "timers", check=False) == ""


def test_a_standing_approval_holds_and_a_held_message_is_replaced(desk, model):
    desk.run()
    model.say(Call("upload", file="standing.txt"), Call("send", text="Sun.", topic="weather"))
    desk.cli("send", "Upload it, and tell me the weather.")
    desk.run()
    assert (desk / "work/uploaded").read_text().count("The standing.") == 2
    assert [note.text for note in desk.notes("spool/outbox/cur")].count("It will rain.") == 1


def test_only_the_files_that_the_owner_sent_outlive_their_period(desk):
    for day in "2030-03-01", "2030-03-02":  # so long a leap is not believed at once
        desk.travel(f"{day}T12:00:00+00:00")
        desk.run()
    kept = sorted(path.name.split("-")[1] for path in (desk / "work/kept").iterdir())
    assert kept == ["lease.bin", "pixel.gif"]


def test_the_format_is_raised_by_the_daemon_alone_and_again_after_a_revert(bare):
    desk = thaw(bare, 1)
    for command in "status", "pending", "timers":
        desk.cli(command)
    assert (desk / ".nightdesk-format").read_text() == "1\n"
    for _ in range(2):
        desk.run()
        assert (desk / ".nightdesk-format").read_text() == "2\n"
        commit = desk.git("log", "-1", "--format=%H %s", "--", ".nightdesk-format")
        assert commit.endswith("Upgrade the desk to format 2\n")
        desk.git("revert", "--no-edit", commit.split()[0])
