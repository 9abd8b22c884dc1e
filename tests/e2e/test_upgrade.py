"""Desks that released versions have stored."""

import subprocess

import yaml
from harness import SOURCE

PROOF = SOURCE / "tests/proof"


def test_a_desk_of_format_1_is_opened_and_its_work_finished(bare, model):
    desk = bare
    subprocess.run(["tar", "-xzf", PROOF / "format-1.tar.gz", "-C", desk.home], check=True)
    desk.config = yaml.safe_load((desk / "nightdesk.yaml").read_text())
    desk.config["model"]["url"] = model.url
    desk.configure()
    desk.travel("2030-01-01T13:00:00+00:00")
    model.otherwise = "Thawed."
    desk.write("work/up", "")

    for request in desk.pending():
        if "Which colour?" in request.read_text():
            desk.cli("answer", request.stem, "Green.")
        else:
            desk.decide(request)
    desk.cli("send", "--key", "merged", "It is merged.")
    desk.cli("send", "--id", "completed", "A repeat.")
    desk.cli("retry", "failed")
    desk.run()

    thawed = [note["thread"] for note in desk.messages("reply") if note.text == "Thawed."]
    expected = """approved calling completed failed parcel retry_scheduled running unread
        waiting_answer waiting_approval waiting_event"""
    assert sorted(thawed) == expected.split()
    for text in ["]\nThe hourly round.", "]\nFollow up.", "Green.", "outcome is unknown"]:
        assert sum(text in request.last for request in model.requests) == 1, text
    assert not any("A repeat." in request.text for request in model.requests)
    assert desk.transcript("waiting_time")[-1]["to"] == "completed"

    published = (desk / "work/published").read_text()
    assert [published.count(title) for title in ["First", "Second", "Never"]] == [1, 1, 0]
    assert (desk / "work/paid").read_text() == "paid\n"
    assert (desk / "work/relayed").read_text().count("An update.") == 1
    assert desk.json("status")["threads"] == []
    assert "Thread: uncommitted" in desk.git("log", "--", "memory/notes/new.md")
    assert desk.git("status", "--porcelain") == ""
    desk.git("fsck", "--strict")
