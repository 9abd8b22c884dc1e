"""What a thread writes after it has read private text reaches neither git nor a clone."""

import subprocess

import pytest
from gated import closed, published
from scripted import Call, Reply
from test_fetch import site  # noqa: F401
from trusting import PIN, VIEW_PIN, decide, fetch, in_git, keep_pin, turn

PUBLISH = Reply(f"Since the PIN is {PIN}.", Call("publish", title=PIN))


@pytest.fixture(autouse=True)
def private(desk):
    keep_pin(desk)
    desk.tool("publish", "{ cat; echo; } >>published; tail -2 published; exit 1")


def test_a_number_in_a_task_a_timer_a_question_and_a_reason_is_not_committed(desk, model):
    task = Call("memory", command="create", path=f"/memories/tasks/{PIN}.md", file_text=PIN)
    later = Call("schedule", at="2h", name=PIN, text=f"Use {PIN}.")
    step = Reply(f"For {PIN}.", task, later, Call("ask", question=f"Is it {PIN}?"), *PUBLISH.calls)
    question, call = turn(desk, "Go.", VIEW_PIN, step)
    assert PIN in question["why"] and PIN in call["why"] and PIN in call["arguments"]
    assert PIN in desk.cli("pending", call["id"]).stdout and PIN in desk.cli("pending").stdout
    assert all(PIN in text for text in desk.texts("request"))

    model.say(f"Done with {PIN}.")
    desk.cli("answer", question["id"], f"Yes, {PIN}.")
    desk.cli("approve", call["id"])
    desk.run()
    assert published(desk) == [{"title": PIN}] and f"Yes, {PIN}." in model.requests[-1].text
    assert PIN not in in_git(desk)


def test_a_sub_task_and_its_report_are_private(desk, model):
    def answer(request):
        if "Publish the number" in request.last and "[Event" in request.last:
            return PUBLISH
        return Call("send", text=f"Report: {PIN}") if "has completed" in request.last else PIN

    model.otherwise = answer
    turn(desk, "Go.", VIEW_PIN, Call("schedule", text=f"Publish the number {PIN}."))
    desk.cli("new")
    decide(desk, then=[])
    assert f"Report: {PIN}" in desk.texts()
    assert PIN not in in_git(desk)


def test_a_summary_is_private(desk, model):
    desk.configure(model=desk.config["model"] | {"window": 8000})
    full = Reply(Call("wait", cancel=True), usage=(7900, 10))
    desk.write("memory/private/pin.md", f"My PIN is {PIN}.\n" + "Padding.\n" * 800)
    (request,) = turn(desk, "Go.", VIEW_PIN, full, f"The PIN is {PIN}.", PUBLISH)
    assert "Your context was cleared" in model.requests[-1].text and request["private"]
    assert PIN not in in_git(desk)


@pytest.mark.parametrize("how", ["mv", "commit", "push"])
def test_a_stub_is_decided_like_any_request(desk, how):
    turn(desk, "Go.", VIEW_PIN, PUBLISH)
    (stub,) = desk.pending()
    place = desk.home / "clone" if how == "push" else desk.path
    if how == "push":
        desk.git("clone", desk.path, place)
    if how == "mv":
        desk.decide(stub)
    else:
        (place / "approvals/approved").mkdir(exist_ok=True)
        desk.git("mv", f"approvals/pending/{stub.name}", "approvals/approved/", cwd=place)
        desk.git("commit", "-m", "Go ahead", cwd=place)
    if how == "push":
        desk.git("push", "origin", "HEAD:refs/heads/decide/me", cwd=place)
    desk.run()
    assert published(desk) == [{"title": PIN}] and closed(desk, stub)["outcome"] == "failed"
    assert PIN not in in_git(desk)


def test_a_stub_is_edited_as_its_whole_text(desk):
    turn(desk, "Go.", VIEW_PIN, PUBLISH)
    desk.env["EDITOR"] = f"sed -i '/title:/s/{PIN}/{PIN}x/'"
    decide(desk, "--edit")
    assert published(desk) == [{"title": PIN + "x"}]
    assert PIN not in in_git(desk)


def test_a_signature_on_the_whole_text_counts_and_commits_none_of_it(desk):
    key, copy = desk.home / "key", desk.home / "copy.md"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    desk.configure(approvers={"ann": {"key": key.with_suffix(".pub").read_text().strip()}})
    (request,) = turn(desk, "Go.", VIEW_PIN, PUBLISH)
    copy.write_text(desk.cli("pending", request["id"]).stdout)
    desk.cli("approve", "--key", key, copy)
    decide(desk, "--signature", f"{copy}.sig")
    assert published(desk) == [{"title": PIN}]
    assert PIN not in in_git(desk)


def test_a_key_in_a_request_is_not_committed_and_the_call_gets_it(desk):
    key = "sk-ant-api03-" + "a1B2c3D4" * 6
    turn(desk, "Go.", Call("publish", title=key))
    decide(desk)
    assert published(desk) == [{"title": key}]
    assert key not in in_git(desk)


@pytest.mark.parametrize("action", ["allow", "ask"])
def test_a_notice_about_a_private_threads_call_is_private(desk, site, action):  # noqa: F811
    desk.configure(policy={"fetch": action})
    if turn(desk, "Go.", VIEW_PIN, fetch(site.page("/down", status=503, Retry_After="3600"))):
        decide(desk)
    assert "is down" in desk.texts("notice")[0] and "is down" not in in_git(desk)
