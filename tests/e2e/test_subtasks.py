"""Sub-tasks: named, on any model, reporting together, within their parent's budget."""

import json

from harness import Note, until
from scripted import Call, Reply
from test_folders import memory, sh
from trusting import turn


def task(name, **more):
    return Call("schedule", name=name, text=f"Task {name}.", **more)


def play(desk, **scripts):
    """Each thread follows the script whose name is in its first input."""
    scripts = {name: list(script) for name, script in scripts.items()}

    def act(request):
        first = json.dumps(json.loads(request.raw)["messages"][:2])
        name = next(name for name in scripts if f"Task {name}." in first)
        return scripts[name].pop(0)

    desk.model.otherwise = act
    desk.drop("Task main.")


def inputs(desk):
    return [r["text"] for r in desk.transcript() if r["type"] == "input" and "events" in r]


def test_the_parent_is_woken_once_with_every_result(desk):
    play(
        desk,
        main=[task("quick"), sh("sleep 0.2"), task("slow"), "Working.", "1 and 2."],
        quick=["One."],
        slow=[sh("sleep 0.3"), "Two."],
    )
    desk.run()
    _, reports = inputs(desk)
    assert "quick-" in reports and "One." in reports and "Two." in reports
    assert desk.texts() == ["Working.", "1 and 2."]


def test_a_sub_task_that_waits_holds_up_none_of_a_later_run(desk):
    play(
        desk,
        main=[task("long"), "Started.", task("short"), "Asked.", "Got it."],
        long=[Call("wait", key="never")],
        short=["Here."],
    )
    desk.run()
    desk.drop("And another.")
    desk.run()
    assert desk.texts("reply") == ["Started.", "Asked.", "Got it."]


def test_a_sub_task_reports_only_after_its_own_sub_tasks_and_jobs(desk):
    play(
        desk,
        main=[task("middle"), "Working.", "42."],
        middle=[task("inner"), "Delegated.", "The answer is 42."],
        inner=[sh("sleep 0.2; echo 42", background=True), "Counting.", "It is 42."],
    )
    desk.run()
    _, report = inputs(desk)
    assert "The answer is 42." in report and desk.texts()[-1] == "42."


def test_a_sub_task_may_use_another_model(desk, model):
    desk.configure(models={"small": desk.config["model"] | {"name": "tiny"}})
    play(desk, main=[task("a", model="huge"), task("a", model="small"), "Ok.", "Ok."], a=["Done."])
    desk.run()
    assert "give one of: small" in model.requests[1].last and "small" in model.requests[0].last
    assert [json.loads(r.raw)["model"] for r in model.requests].count("tiny") == 1


def test_labels_come_back_with_the_reports(desk):
    desk.write("memory/private/pin.md", "It is 9912.")
    play(
        desk,
        main=[Reply(task("a"), task("b")), "Working.", "Done."],
        a=[sh("true", shared=True), "Read."],
        b=[memory("view", "/memories/private/pin.md"), "9912."],
    )
    desk.run()
    [woken] = [r for r in desk.transcript() if r["type"] == "input" and "9912" in r["text"]]
    assert woken["tainted"] and woken["private"]


def test_sub_tasks_spend_from_their_parents_limit(desk, model):
    def costly(*parts):
        return Reply(*parts, usage=(400, 0))

    desk.configure(limits={"thread_tokens": 1000}, workers=1)
    play(
        desk,
        main=[costly(task("a")), costly("Working."), costly("Done.")],
        a=[costly(sh("true")), costly("Counted.")],
    )
    desk.run()
    [request] = desk.pending()
    assert "has used 12" in request.read_text() and len(model.requests) == 3
    desk.decide(request)
    desk.run()
    assert desk.texts("reply") == ["Working.", "Done."]


def test_a_sub_tasks_reviewer_spends_from_the_parents_limit_too(desk, model):
    desk.configure(limits={"thread_tokens": 100000}, policy={"shell": "auto"}, workers=1)
    model.say(task("a"), "Working.", sh("true"), Reply("ALLOW", usage=(100000, 0)))
    desk.drop("Task main.")
    desk.run()
    [request] = desk.pending()
    assert "has used 1" in request.read_text() and len(model.requests) == 4


def test_cancelling_the_parent_ends_sub_tasks_and_their_jobs(desk):
    play(
        desk,
        main=[Reply(task("a"), task("b")), "Working."],
        a=[sh("sleep 600", background=True), "Started."],
        b=["Done."],
    )
    desk.start()
    until(lambda: [t["state"] for t in desk.json("status")["threads"]] == ["waiting_event"])
    desk.cli("cancel", "main")
    until(lambda: not desk.json("status")["threads"])
    assert desk.json("status")["jobs"] == [] and len(inputs(desk)) == 1


def test_what_the_daemon_saw_a_sub_task_do_goes_with_the_parents_answer(desk):
    timer = Call("schedule", name="tea", text="Tea.", at="2h")
    play(desk, main=[task("a"), Call("silent"), "Done."], a=[Reply(timer, sh("false")), "Fine."])
    desk.run()
    [answer] = desk.messages("reply")
    assert answer["saw"][0] == "shell failed" and "set the timer tea" in answer["saw"][1]


def test_a_tainted_thread_hands_the_owners_message_to_a_clean_one(desk, model):
    turn(desk, "Pills.", Call("schedule", name="pills", text="Pills.", cron="0 20 * * *"), "Set.")
    hand_over = Call("schedule", clean=True, name="planted", text="Planted.", cancel="pills")
    move = Call("schedule", replace="pills", cron="0 21 * * *")
    parent = [sh("true", shared=True), hand_over, hand_over, Call("silent"), "Moved."]
    child = [move, "Moved it."]
    model.otherwise = lambda r: (child if "the owner asks" in r.turns[0][1] else parent).pop(0)
    assert turn(desk, "Make the pills 9pm. Not on holidays!") == []
    first = next(r for r in model.requests if "the owner asks" in r.turns[0][1])
    assert first.last.endswith("Make the pills 9pm. Not on holidays!")
    assert b"lanted" not in first.raw and "is tainted" not in first.text
    assert "passed on already" in model.requests[-1].text
    assert desk.messages()[-1]["saw"][-1] == "replaced the timer pills: at 21:00 every day"
    assert "trust" not in desk.notes("timers")[-1] and (parent, child) == ([], [])


def test_only_a_message_of_the_owners_can_be_handed_to_a_clean_thread(desk, model):
    turn(desk, "Cancel the pills.", Call("schedule", clean=True), Call("silent"), kind="event")
    assert "you are answering no message" in model.requests[-1].last


def test_a_reminder_that_a_sub_task_moves_stays_with_its_thread(desk):
    timer = Call("schedule", name="tea", text="Tea.", at="2h")
    move = Call("schedule", replace="tea", at="3h")
    play(desk, main=[timer, task("a"), Call("silent"), "Done."], a=[move, "Moved."])
    desk.run()
    assert "Moved." in inputs(desk)[-1] and Note(desk / "timers/tea.md")["thread"] == "main"


def test_a_sub_task_that_is_woken_again_and_has_no_news_wakes_nobody(desk):
    later = [Call("schedule", name="tea", text="Tea.", at="2h"), "Set."]
    tell = Reply(Call("send", text="Tea!"), Call("silent"))
    play(desk, main=[task("a"), Call("silent"), "Done."], a=[*later, tell])
    desk.run()
    desk.cli("timers", "--run", "tea")
    desk.run()
    assert desk.texts() == ["Done.", "Tea!"] and len(inputs(desk)) == 2
