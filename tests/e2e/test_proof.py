"""A quick, seeded share of the trials in tests/proof/, and the desks of earlier versions."""

import os
import subprocess

import pytest
import yaml
from harness import SOURCE

PROOF = SOURCE / "tests/proof"


def prove(trial):
    done = subprocess.run([PROOF / "prove", *trial.split()], capture_output=True, text=True)
    if done.returncode == os.EX_UNAVAILABLE:
        pytest.skip(done.stdout.strip())
    assert not done.stderr, done.stderr
    return done


@pytest.mark.parametrize(
    "trial",
    [
        "calls crash 2",
        "calls EIO 2",
        "calls ENOSPC 2",
        "calls lapse 4",
        "kills 30",
        "stalls reject compact",
        "cuts ext4 12",
        "cuts xfs 12",
        "full ext4 5",
    ],
)
def test_the_promises_hold(trial):
    done = prove(trial)
    assert done.returncode == 0 and "violations: 0" in done.stdout, done.stdout


def test_without_syncs_a_power_cut_breaks_them():
    done = prove("cuts ext4 12 --no-sync")
    assert done.returncode == 1 and "violations: 0" not in done.stdout, done.stdout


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
    for text in ["The hourly round.", "Follow up.", "Green.", "outcome is unknown"]:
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
