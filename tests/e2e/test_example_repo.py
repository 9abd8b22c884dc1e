"""The repo example, set up as its guide says, against a real git host on loopback."""

import re

import forge
import pytest
from examples import install
from harness import until
from scripted import Call, Reply

GOOD, BAD = "def add(a, b):\n    return a + b\n", "def add(a, b):\n    return a - b\n"
# The test takes as long as the file ../hold exists.
CHECK = """import os, time, calc, helper
while os.path.exists("../hold"):
    time.sleep(0.02)
assert calc.add(1, 2) == 3, "add is wrong"
print("all passed")
"""
FOLDER = "work/threads/@nightly"
FIX = "cd app && git switch -qc nightdesk/add && sed -i s/-/+/ calc.py && git commit -qam Add"
BUNDLE = "cd app && git bundle create -q ../fix.bundle origin/HEAD..HEAD && git rev-parse HEAD"


def commit(desk, text):
    project = desk.home / "project"
    (project / "calc.py").write_text(text)
    desk.git("add", ".", cwd=project)
    desk.git("commit", "-qm", "Change calc", cwd=project)
    desk.git("push", "-q", desk.remote, "main", cwd=project)


@pytest.fixture
def desk(bare, certificate):
    bare.remote, project = bare.home / "forge/you/app.git", bare.home / "project"
    bare.git("init", "-qb", "main", "--bare", bare.remote, cwd=bare.home)
    bare.git("init", "-qb", "main", project, cwd=bare.home)
    (project / "check.py").write_text(CHECK)
    commit(bare, GOOD)
    bare.env["SSL_CERT_FILE"] = str(certificate)
    with forge.serving(bare.home / "forge", certificate) as host:
        install(
            bare,
            "repo",
            ("git.example.com", host),
            ("packages.example.com", host),
            ("python3 -m venv", "mkdir -p"),
            ("pip install -qU --only-binary :all: -r requirements.txt", 'touch "$DEPS/helper.py"'),
            ("python -m pytest -q", "PYTHONPATH=$DEPS python3 -B check.py"),
        )
        bare.cli("secret", "set", "GIT_LOGIN", stdin=forge.LOGIN)
        bare.configure()
        yield bare


def told(request, what):
    return re.search(f"To {what}: (.*)", request.text)[1]


def job(*steps):
    """Runs the commands that update printed."""
    return lambda request: Call(
        "shell",
        command=" && ".join(told(request, step) for step in steps),
        shared=True,
        background=True,
    )


def test_a_night_on_which_the_tests_pass_is_silent(desk, model):
    for _ in range(2):
        model.say(Call("update"), job("copy", "test"), Call("silent"), Call("silent"))
        desk.cli("timers", "--run", "nightly")
        desk.run()
        assert "exited with status 0" in model.requests[-1].last
        assert "all passed" in model.requests[-1].last
    assert (desk.messages(), desk.pending(), len(model.requests)) == ([], [], 8)


def test_a_fault_is_mended_across_a_crash_and_the_approval_pushes_that_commit(desk, model):
    commit(desk, BAD)
    hold = desk.write(f"{FOLDER}/hold", "")
    model.say(Call("update"), job("copy", "test"), Call("silent"))
    desk.start()
    desk.cli("timers", "--run", "nightly")
    until(lambda: len(model.requests) == 3 and (desk / FOLDER / "app/check.py").exists())

    model.say("The tests are running.")
    assert desk.cli("send", "--wait", "How is it going?").stdout == "The tests are running.\n"
    assert len(desk.json("status")["jobs"]) == 1
    desk.kill()
    hold.unlink()

    def push(request):
        named = re.search(r"\b[0-9a-f]{40}\b", request.last)[0]
        bundle = str(desk / FOLDER / "fix.bundle")
        return Reply(
            "add subtracted.", Call("push", bundle=bundle, commit=named, branch="nightdesk/add")
        )

    model.say(job("copy", "test"), Call("silent"))
    model.say(Call("shell", command=FIX, shared=True), job("test"), Call("silent"))
    model.say(Call("shell", command=BUNDLE, shared=True), push)
    desk.run()
    story = model.requests[-1].text
    assert story.index("is unknown") < story.index("add is wrong") < story.index("all passed")
    [request] = desk.pending()
    assert "-    return a - b\n    +    return a + b" in request.read_text()
    assert desk.git("branch", "--list", "nightdesk/*", cwd=desk.remote) == ""

    app = desk / FOLDER / "app"
    shown = desk.git("rev-parse", "HEAD", cwd=app)
    desk.git("commit", "-q", "--allow-empty", "-m", "Never shown", cwd=app)
    model.say(Call("silent"))
    desk.decide(request)
    desk.run()
    assert desk.git("rev-parse", "nightdesk/add", cwd=desk.remote) == shown
    assert len(desk.messages("request")) == 1 and desk.pending() == []
    assert not any(forge.LOGIN.encode() in request.raw for request in model.requests)
    assert "Not merged yet: origin/nightdesk/add" in desk.cli("tool", "update").stdout


def test_push_takes_no_other_branch_and_no_commit_that_is_not_new(desk):
    desk.cli("tool", "update")
    clone = desk / "work/repo/clone"
    desk.git("bundle", "create", "-q", desk / "work/old.bundle", "HEAD", cwd=clone)
    head = desk.git("rev-parse", "HEAD", cwd=clone).strip()
    args = f'{{"bundle": "{desk / "work/old.bundle"}", "commit": "{head}", "branch": "%s"}}'
    assert "branch" in desk.cli("tool", "push", args % "main", status=65).stderr
    assert "a new commit" in desk.cli("tool", "push", args % "nightdesk/x", status=1).stderr
