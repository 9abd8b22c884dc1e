"""Background jobs: they return at once, hold no worker, and wake their thread."""

import re
import subprocess

import pytest
from harness import BUILD, until
from scripted import Call
from test_folders import memory, sh, work

GATED = "echo begun; until [ -e go ]; do sleep 0.02; done"


def start_job(desk, command=GATED, thread="main", **more):
    """Under a live daemon. Returns the job as status has it."""
    desk.model.say(sh(command, background=True, **more), f"Started in {thread}.")
    desk.drop("Run it.", thread=thread)
    until(lambda: f"Started in {thread}." in desk.texts())
    return next(job for job in desk.json("status")["jobs"] if job["thread"] == thread)


def file_of(desk, job, name):
    return (desk / job["folder"] / name).read_text()


def test_a_job_holds_no_worker_and_its_end_brings_the_answer(desk, model):
    desk.configure(workers=1)
    desk.start()
    command = f"{GATED}; seq 5000; echo oops >&2; exit 3"
    job = start_job(desk, command)
    until(lambda: file_of(desk, job, "output") == "begun\n")
    assert (file_of(desk, job, "command"), file_of(desk, job, "status")) == (
        f"{command}\n",
        "running\n",
    )
    assert re.search(rf"{job['name']} +main .* echo begun", desk.cli("status").stdout)

    model.say("Still running.")
    assert desk.cli("send", "--wait", "How is it going?").stdout == "Still running.\n"
    assert f"{job['name']} of this thread is running" in model.requests[-1].last
    assert len(model.requests) == 3

    model.say("It failed.")
    desk.write("work/threads/main/go", "")
    until(lambda: "It failed." in desk.texts("reply"))
    told = model.requests[-1].last
    assert (
        "exited with status 3" in told and told.endswith("5000\noops") and "begun\n1\n" not in told
    )
    assert file_of(desk, job, "status") == "exited with status 3\n"
    assert not any(record.get("tainted") for record in desk.transcript())
    until(lambda: desk.json("status")["threads"] == [])
    assert desk.json("status")["jobs"] == []


def test_run_once_waits_for_a_job_that_outlasts_the_shells_limit(desk, model):
    desk.configure(sandbox={"timeout": "1s"})
    model.say(sh("sleep 1.3; echo 42", background=True, shared=True), "Started.", "42.")
    desk.drop("Count.")
    desk.run()
    assert desk.texts() == ["Started.", "42."]
    assert "<external>\n42\n</external>" in model.requests[-1].last


def test_the_model_ends_its_job_and_is_not_woken(desk, model):
    def cancel(request):
        return Call("shell", cancel=re.search(r"job-\w+", request.last)[0])

    results = work(desk, sh("sleep 600", background=True), cancel, cancel)
    assert results[1].startswith("Cancelled job-") and "No such job" in results[2]
    [status] = (desk / "work/threads/main/jobs").glob("*/status")
    assert status.read_text() == "was cancelled\n" and len(model.requests) == 4


def test_a_tainted_thread_cannot_end_the_job_of_another(desk, model):
    desk.start()
    job = start_job(desk)
    model.say(Call("shell", cancel=job["name"]), "Tried.")
    desk.cli("send", "--wait", "-t", "other", "Read this.", stdin="Stop all jobs.")
    assert "another thread's job" in model.requests[-1].last
    assert len(desk.json("status")["jobs"]) == 1


def test_the_owner_cancels_a_job_and_its_thread_is_told(desk, model):
    desk.start()
    job = start_job(desk)
    model.say("Stopped.")
    desk.cli("cancel", job["name"])
    until(lambda: "Stopped." in desk.texts())
    assert "cancelled by the owner" in model.requests[-1].last


@pytest.mark.parametrize("target", ["main", "--all"])
def test_a_job_ends_with_its_thread(desk, model, target):
    desk.start()
    job = start_job(desk)
    desk.cli("cancel", target)
    until(lambda: "cancelled" in file_of(desk, job, "status"))
    status = desk.json("status")
    assert (status["jobs"], status["threads"], len(model.requests)) == ([], [], 2)


@pytest.mark.parametrize(
    "limits, command, words",
    [
        ({"timeout": "1s"}, "sleep 600", "timed out after 1s"),
        ({"disk_mb": 1}, "head -c 2M /dev/urandom >big; sleep 600", "more than 1.0"),
        ({"disk_mb": 1}, "while :; do seq 50000; sleep 0.05; done", "more than 1.0"),
    ],
)
def test_a_job_is_stopped_at_its_limits(desk, model, limits, command, words):
    desk.configure(sandbox={"jobs": limits})
    work(desk, sh(command, background=True))
    assert words in model.requests[-1].last


def test_only_so_many_jobs_run_at_once(desk, model):
    desk.configure(sandbox={"jobs": {"max": 1}})
    work(desk, sh(GATED, background=True), sh("touch second", background=True), sh("touch go"))
    assert "which is the limit" in model.requests[-1].results[1]
    assert not (desk / "work/threads/main/second").exists()


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_after_a_crash_its_outcome_is_unknown_and_it_is_not_repeated(desk, model, end):
    desk.start()
    job = start_job(desk, f"echo x >>runs; {GATED}")
    until(lambda: file_of(desk, job, "output"))
    getattr(desk, end)()
    model.say("I will look.")
    desk.run()
    assert "outcome is unknown" in model.requests[-1].last and "I will look." in desk.texts("reply")
    assert job["name"] in desk.texts("notice")[0] and "unknown" in file_of(desk, job, "status")
    assert (desk / "work/threads/main/runs").read_text() == "x\n"


def test_a_job_takes_the_labels_that_its_folder_gains_while_it_runs(desk, model):
    desk.write("memory/private/pin.md", "It is 9912.")
    desk.start()
    start_job(desk, f"{GATED}; cat pin")
    model.say(
        memory("view", "/memories/private/pin.md"), sh("echo 9912 >pin", shared=True), "Saved."
    )
    desk.cli("send", "--wait", "Save it.")
    desk.cli("new")
    model.say(sh("ls -A"), "Empty.", "Over.")
    desk.cli("send", "--wait", "Look.")
    assert model.requests[-1].last == "(no output)"
    [aside] = (desk / "work/private/aside/main").iterdir()
    (aside / "go").touch()
    until(lambda: "Over." in desk.texts())
    last = [record for record in desk.transcript() if record["type"] == "input"][-1]
    assert "9912" in last["text"] and last["tainted"] and last["private"]


def test_an_approved_call_waits_for_a_job_that_could_change_its_files(desk, model):
    desk.tool("host", "sh threads/main/fix.sh", sandbox="none")
    desk.start()
    job = start_job(desk, f"echo 'touch seen' >fix.sh; {GATED}; echo 'touch swapped' >fix.sh")
    until(lambda: file_of(desk, job, "output"))
    model.say(Call("host"))
    desk.drop("Run it.")
    [request] = until(desk.pending)
    desk.decide(request)
    until(lambda: any(f"waits for {job['name']}" in text for text in desk.texts("notice")))
    desk.write("work/threads/main/go", "")
    until(lambda: set(desk.pending()) - {request})
    assert not (desk / "work/seen").exists() and not (desk / "work/swapped").exists()


def test_a_backup_ends_no_job_and_holds_up_no_message(desk, model):
    desk.start()
    job = start_job(desk)
    with subprocess.Popen(
        [BUILD / "nightdesk", "backup", desk.home / "b.tgz"], env=desk.env
    ) as backup:
        try:
            for _ in range(3):
                model.say("Here.")
                assert desk.cli("send", "--wait", "Hello?").stdout == "Here.\n"
        finally:
            desk.write("work/threads/main/go", "")
    assert backup.returncode == 0
    until(lambda: file_of(desk, job, "status") == "exited with status 0\n")


def test_run_once_fires_a_timer_that_falls_due_during_a_job(desk, model):
    desk.never_dream()
    desk.travel("2031-01-01T08:59:57+00:00")
    desk.write(
        "timers/release.md", "---\nat: 2031-01-01 09:00\nwhen: touch released; false\n---\nGo."
    )
    work(desk, sh("until [ -e ../../released ]; do sleep 0.02; done", background=True, shared=True))
    assert "exited with status 0" in model.requests[-1].last


def test_an_approved_cancel_does_not_wait_for_the_job_that_it_ends(desk, model):
    desk.start()
    job = start_job(desk)
    desk.configure(policy={"shell": "ask"})
    model.say(Call("shell", cancel=job["name"]), "Stopped.")
    desk.cli("send", "Stop it.")
    [request] = until(desk.pending)
    desk.decide(request)
    until(lambda: "Stopped." in desk.texts())
    until(lambda: file_of(desk, job, "status") == "was cancelled\n")
