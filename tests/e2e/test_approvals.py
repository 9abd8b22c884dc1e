"""A gated call waits in approvals/, and runs once if a person moves its file."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from gated import ask_to_publish, closed, published
from harness import Note, until
from scripted import Call, Fail, Reply, Stall


def later(desk, hours):
    for timer in (desk / "timers").glob("dream*"):
        timer.unlink()
    desk.travel((datetime.now(UTC) + timedelta(hours=hours)).isoformat())


def test_a_gated_call_waits_and_runs_once_after_a_move(desk, model, api):
    request = ask_to_publish(desk, Reply("It is ready.", Call("publish", title="Hello")))
    assert published(desk) == []
    (message,) = desk.messages("request")
    for part in ["publish", "It is ready.", "title: Hello", "L2", "expires", "nightdesk approve"]:
        assert part in message.text
    assert desk.git("status", "--porcelain") == ""

    desk.decide(request)
    model.say("It is out.")
    desk.run()
    desk.run()
    assert published(desk) == [{"title": "Hello"}]
    assert "receipt" in model.requests[-1].last
    assert desk.texts("reply")[-1] == "It is out."
    assert closed(desk, request).items() >= {"by": ["owner"], "outcome": "ran"}.items()
    assert desk.git("status", "--porcelain") == ""
    assert f"Approval: {request.stem}" in desk.git("log")


def test_a_request_outlives_a_kill(desk, model):
    desk.start()
    request = ask_to_publish(desk)
    desk.kill()
    desk.decide(request)
    desk.start()
    until(lambda: desk.texts("reply"))
    assert published(desk) == [{"title": "Hello"}]


def test_a_kill_after_the_effect_leaves_the_outcome_unknown(desk, model):
    request = ask_to_publish(desk, after="sleep 600")
    desk.start()
    desk.decide(request)
    until(lambda: published(desk))
    desk.kill()
    desk.run()
    assert len(published(desk)) == 1
    assert "unknown" in model.requests[-1].last
    assert any("unknown" in text for text in desk.texts("notice"))
    assert closed(desk, request)["outcome"] == "unknown"


def test_an_idempotent_call_is_repeated_with_its_key(desk, model):
    script = 'echo "$NIGHTDESK_KEY" >>keys; [ "$(wc -l <keys)" = 2 ] || sleep 600'
    request = ask_to_publish(desk, after=script, idempotent=True)
    desk.start()
    desk.decide(request)
    until(lambda: (desk / "work/keys").exists() and (desk / "work/keys").read_text())
    desk.kill()
    desk.run()
    first, second = (desk / "work/keys").read_text().split()
    assert first == second
    assert closed(desk, request)["outcome"] == "ran"


@pytest.mark.parametrize("way", ["move", "delete", "command"])
def test_a_rejection_reaches_the_model(desk, model, way):
    request = ask_to_publish(desk)
    if way == "move":
        request.write_text(request.read_text() + "Not today.\n")
        desk.decide(request, "rejected")
    elif way == "delete":
        request.unlink()
    else:
        desk.cli("reject", "-m", "Not today.", request.stem.upper())
    desk.run()
    assert published(desk) == []
    assert "rejected" in model.requests[-1].last
    assert ("Not today." in model.requests[-1].last) == (way != "delete")
    assert closed(desk, request)["decision"] == "rejected"
    assert desk.git("status", "--porcelain") == ""


def test_an_editors_save_is_neither_a_rejection_nor_an_edit(desk, model):
    request = ask_to_publish(desk)
    desk.start()
    text = request.read_text() + "\nGo ahead, é.\n"
    request.rename(f"{request}~")
    request.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    desk.decide(request)
    until(lambda: desk.texts("reply"))
    assert len(published(desk)) == 1
    assert "Go ahead, é." in model.requests[-1].last


def test_other_calls_go_ahead_and_the_model_waits_for_every_decision(desk, model):
    desk.tool("peek", "touch peeked", risk="L1")
    ask_to_publish(
        desk, Reply(Call("publish", title="A"), Call("peek"), Call("publish", title="B"))
    )
    first, second = (entry["id"] for entry in desk.json("pending"))
    assert (desk / "work/peeked").exists()
    desk.cli("approve", second)
    desk.run()
    assert (published(desk), len(model.requests)) == ([{"title": "B"}], 1)
    desk.cli("reject", first)
    desk.run()
    assert (published(desk), len(model.requests)) == ([{"title": "B"}], 2)


def test_the_owner_is_answered_meanwhile_and_a_late_move_runs_nothing(desk, model):
    request = ask_to_publish(desk)
    model.say("Still waiting for you.")
    desk.drop("How is it going?")
    desk.run()
    assert desk.texts("reply") == ["Still waiting for you."]
    assert desk.pending() == [request]

    for hours in 13, 20:
        later(desk, hours)
        desk.run()
        assert len(desk.messages("request")) == 2
    later(desk, 25)
    desk.run()
    assert "expired" in model.requests[-1].last
    desk.decide(closed(desk, request).path)
    desk.run()
    assert published(desk) == []
    assert closed(desk, request)["decision"] == "expired"
    assert "nothing was run" in desk.texts("notice")[-1]


def test_a_move_made_while_down_does_not_count_past_expiry(desk, model):
    request = ask_to_publish(desk)
    desk.decide(request)
    later(desk, 25)
    desk.run()
    assert published(desk) == []
    assert closed(desk, request)["decision"] == "expired"


def test_a_forged_or_copied_file_runs_nothing(desk, model):
    ask_to_publish(desk, Reply(Call("publish", title="A"), Call("publish", title="B")))
    first, second = desk.pending()
    shutil.copy(first, desk / "approvals/approved")
    shutil.copy(first, desk / "approvals/approved/zzzzzz.md")
    shutil.copy(first, second)
    desk.decide(second)
    desk.run()
    assert published(desk) == []
    assert desk.pending() == [first, second]
    assert Note(second)["id"] == second.stem
    assert desk.git("status", "--porcelain") == ""


def test_a_reverted_file_runs_nothing(desk, model):
    request = ask_to_publish(desk)
    desk.decide(request)
    desk.run()
    desk.git("revert", "--no-edit", desk.git("log", "--format=%H", "--grep=^Close ").strip())
    assert (desk / "approvals/approved" / request.name).exists()
    desk.run()
    assert len(published(desk)) == 1


@pytest.mark.parametrize("moved", [True, False])
def test_edited_arguments_issue_a_new_request_that_shows_the_change(desk, model, moved):
    request = ask_to_publish(desk)
    request.write_text(request.read_text().replace("title: Hello", "title: Hi"))
    if moved:
        desk.decide(request)
    desk.run()
    (second,) = desk.pending()
    assert published(desk) == []
    assert closed(desk, request)["decision"] == "reissued"
    assert "- title: Hello\n    + title: Hi" in second.read_text()
    desk.decide(second)
    desk.run()
    assert published(desk) == [{"title": "Hi"}]
    assert "changed its arguments" in model.requests[-1].last


def test_an_edit_that_does_not_fit_the_tool_is_dropped(desk, model):
    request = ask_to_publish(desk, parameters={"properties": {"title": {"type": "string"}}})
    desk.env["EDITOR"] = "sed -i 's/title: Hello/title: [1]/'"
    desk.cli("approve", "--edit", request.stem)
    desk.run()
    assert published(desk) == []
    assert "An edit was not taken" in desk.pending()[0].read_text()


def test_approve_edit_does_both_at_once(desk, model):
    request = ask_to_publish(desk)
    assert "needs a terminal" in desk.cli("approve", "--edit", request.stem, status=64).stderr
    desk.env["EDITOR"] = "sed -i 's/title: Hello/title: Hi/'"
    desk.cli("approve", "--edit", "-m", "Shorter.", request.stem)
    desk.run()
    assert published(desk) == [{"title": "Hi"}]
    assert "Shorter." in model.requests[-1].last
    assert len(desk.messages("request")) == 1


def test_approve_always_commits_a_rule_for_that_very_call(desk, model):
    request = ask_to_publish(desk)
    desk.cli("approve", "--always", request.stem)
    desk.run()
    assert "exactly" in desk.git("show", "HEAD:nightdesk.yaml")
    ask_to_publish(desk, Reply(Call("publish", title="Hello"), Call("publish", title="Other")))
    assert published(desk) == [{"title": "Hello"}] * 2
    assert [entry["args"] for entry in desk.json("pending")] == [{"title": "Other"}]


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("work/post.txt", "Files in work/"),
        ("work/audience", "The preview has changed"),
        ("tools/publish/helper", "The tool's files"),
    ],
)
def test_an_approval_is_void_once_what_it_saw_has_changed(desk, model, path, said):
    desk.write("work/post.txt", "one")
    desk.write("work/audience", "three friends")
    desk.write("tools/publish/preview", "#!/bin/sh\ncat audience\n").chmod(0o755)
    request = ask_to_publish(desk, Call("publish", file="post.txt"))
    assert "three friends" in request.read_text()
    desk.write(path, "two")
    desk.decide(request)
    desk.run()
    assert published(desk) == []
    assert said in desk.pending()[0].read_text()
    desk.decide(desk.pending()[0])
    desk.run()
    assert len(published(desk)) == 1


def test_a_policy_that_now_wants_two_issues_it_anew(desk, model):
    request = ask_to_publish(desk)
    desk.configure(policy={"publish": "two"}, approvers={"bob": {"telegram": 7}})
    desk.decide(request)
    desk.run()
    assert published(desk) == []
    assert [entry["needs"] for entry in desk.json("pending")] == [2]


def test_cancelling_stops_an_approved_call_that_runs(desk, model):
    request = ask_to_publish(desk, after="sleep 600")
    desk.start()
    desk.decide(request)
    until(lambda: published(desk))
    desk.cli("cancel", "main")
    until((desk / "approvals/closed" / request.name).exists)
    assert closed(desk, request)["outcome"] == "unknown"


@pytest.mark.parametrize("stage", ["preview", "review"])
@pytest.mark.parametrize("end", ["cancel", "stop"])
def test_a_call_can_be_dropped_inside_the_gate(desk, model, stage, end):
    desk.tool("publish", "echo {} >>published")
    desk.write("tools/publish/preview", "#!/bin/sh\ntouch asked; sleep 600\n").chmod(0o755)
    desk.configure(policy={"L2": "auto" if stage == "review" else "ask"})
    model.say(Call("publish"), Stall())
    desk.start()
    desk.drop("Publish it.")
    until(lambda: len(model.requests) == 2 or (desk / "work/asked").exists())
    if end == "cancel":
        desk.cli("cancel", "main")
        until(lambda: any(line.get("to") == "cancelled" for line in desk.transcript()))
    desk.stop()
    assert published(desk) == desk.pending() == []


def test_a_policy_that_now_denies_stops_an_approved_call(desk, model):
    request = ask_to_publish(desk)
    desk.configure(policy={"publish": "deny"})
    desk.decide(request)
    desk.run()
    assert published(desk) == []
    assert "now denies" in model.requests[-1].last


@pytest.mark.parametrize("regret", [None, "rejected", "pending", ".."])
def test_an_approved_call_waits_out_a_pause_and_can_be_taken_back(desk, model, regret):
    request = ask_to_publish(desk)
    desk.cli("pause")
    desk.decide(request)
    desk.run()
    assert published(desk) == []
    if regret:
        desk.decide(desk / "approvals/approved" / request.name, regret)
    desk.cli("resume")
    desk.run()
    assert len(published(desk)) == (regret is None)
    assert len(desk.pending()) == (regret == "pending")


def test_identical_requests_of_an_idempotent_tool_merge_and_every_thread_hears(desk, model):
    request = ask_to_publish(desk, thread="one", idempotent=True)
    ask_to_publish(desk, thread="two", idempotent=True)
    assert desk.pending() == [request]
    desk.decide(request)
    desk.run()
    assert len(published(desk)) == len(desk.messages("request")) == 1
    assert sorted(note["thread"] for note in desk.messages("reply")) == ["one", "two"]


def test_the_agent_withdraws_only_its_own_request(desk, model):
    request = ask_to_publish(desk)
    for thread in "other", "main":
        assert desk.pending() == [request]
        model.say(Call("ask", withdraw=request.stem), "Done.")
        desk.drop("Never mind.", thread=thread)
        desk.run()
    assert closed(desk, request)["decision"] == "withdrawn"
    assert len(model.requests) == 5


def test_cancelling_a_thread_closes_its_request(desk, model):
    request = ask_to_publish(desk)
    desk.cli("cancel", "main")
    desk.run()
    assert closed(desk, request)["decision"] == "withdrawn"
    assert "closed" in desk.cli("approve", request.stem, status=66).stderr


def test_cancelling_a_thread_closes_the_request_about_its_limit(desk, model):
    desk.configure(limits={"steps": 1})
    request = ask_to_publish(desk, Call("search", query="anything"))
    assert [entry["kind"] for entry in desk.json("pending")] == ["limit"]
    desk.cli("cancel", "main")
    desk.run()
    assert closed(desk, request)["decision"] == "withdrawn"


def test_a_question_is_answered_in_the_owners_words(desk, model):
    model.say(Call("ask", question="Red or blue?"), "Blue it is.")
    desk.drop("Paint it.")
    desk.run()
    (entry,) = desk.json("pending")
    assert "Red or blue?" in desk.cli("pending").stdout
    assert "is a question" in desk.cli("approve", entry["id"], status=64).stderr
    desk.cli("answer", entry["id"], "The", "blue", "one.")
    assert desk.json("pending") == []
    desk.run()
    assert "The blue one." in model.requests[-1].last
    assert any("The blue one." in line.get("owner", []) for line in desk.transcript())
    assert desk.texts("reply") == ["Blue it is."]


def test_an_answer_in_the_wrong_place_is_kept_and_asked_for_again(desk, model):
    request = ask_to_publish(desk, Call("ask", question="Red or blue?"))
    request.write_text(request.read_text().replace("blue?", "blue? Green."))
    desk.decide(request)
    desk.run()
    assert desk.pending() == [request]
    assert "## Reply" in desk.texts("notice")[-1]
    assert "Green." in next((desk / "approvals/closed").glob("*.ignored")).read_text()


def test_a_secret_in_a_reply_is_not_kept(desk, model):
    desk.write("secrets/TOKEN", "tok-3f9a8c7e6d5b\n")
    request = ask_to_publish(desk)
    desk.cli("approve", "-m", "Use tok-3f9a8c7e6d5b.", request.stem)
    desk.run()
    assert "[secret TOKEN]" in closed(desk, request).text
    assert "tok-3f9a" not in desk.git("log", "-p") + model.requests[-1].text


def test_a_policy_that_does_not_parse_allows_nothing_new(desk, model):
    desk.run()
    desk.configure(policy={"publish": "allow", "L2": "alow"})
    ask_to_publish(desk)
    assert published(desk) == []
    assert any("'alow' is none of" in text for text in desk.texts("notice"))


def test_a_rate_holds_across_restarts(desk, model):
    rule = {"action": "allow", "args": {"title": "Hello"}, "rate": "2/day"}
    desk.configure(policy={"publish": rule})
    for thread in "abc":
        request = ask_to_publish(desk, thread=thread)
    assert len(published(desk)) == 2
    assert "rate" in request.read_text()


def test_l3_is_denied_on_a_desk_of_one(desk, model):
    assert ask_to_publish(desk, risk="L3") is None
    assert "two approvers" in model.requests[-1].last
    assert published(desk) == []


@pytest.mark.parametrize(
    ("answer", "runs", "asks"),
    [("ALLOW", 1, 0), ("BLOCK: save a draft", 0, 0), ("ASK: unsure", 0, 1), (Fail(400), 0, 1)],
)
def test_auto_shows_a_reviewer_only_the_owners_words_and_the_call(desk, model, answer, runs, asks):
    desk.configure(policy={"L2": "auto"})
    desk.tool("peek", "echo page text", risk="L0")
    ask_to_publish(desk, Call("peek"), Reply("My pitch.", Call("publish", title="Hello")), answer)
    assert json.loads(model.requests[2].text) == {
        "owner_said": ["Publish it."],
        "call": {"tool": "publish", "arguments": {"title": "Hello"}},
    }
    assert (len(published(desk)), len(desk.pending())) == (runs, asks)
    assert ("save a draft" in model.requests[-1].last) == (runs == asks)
