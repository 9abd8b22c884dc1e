from scripted import Call, Reply
from test_timers import run_at, timer


def own_timers(desk):
    return [note for note in desk.notes("timers") if note.get("by") == "agent"]


def ask(desk, model, *calls, stdin=None):
    """Have the model make these calls for the owner, and return their results."""
    model.say(Reply(*calls), "Done.")
    desk.cli("send", f"Request {len(model.requests)}", stdin=stdin)
    run_at(desk, "2030-01-01T12:00")
    return model.requests[-1].results[-len(calls) :]


def test_a_follow_up_fires_once_in_its_thread_and_is_removed(desk, model):
    (result,) = ask(desk, model, Call("schedule", at="in 2h", text="---\nwhen: id\n---\nCall Ada."))
    assert "Next: 2030-01-01T14:00" in result
    assert [(note["thread"], note.get("when")) for note in own_timers(desk)] == [("main", None)]
    run_at(desk, "2030-01-01T14:02", "2030-01-01T14:03")
    assert len(model.requests) == 3
    last = desk.inputs()[-1]
    assert "Call Ada." in last["text"]
    assert not last.get("owner")
    assert own_timers(desk) == []
    assert desk.git("status", "--porcelain") == ""


def test_the_agent_lists_all_timers_and_cancels_only_its_own(desk, model):
    owners = timer(desk, "agent-lookalike", "cron: 0 0 1 6 *")
    ask(desk, model, Call("schedule", cron="0 9 * * mon", at="", cancel="", text="Weekly report."))
    name = own_timers(desk)[0].path.stem
    listed, refused, cancelled = ask(
        desk,
        model,
        Call("schedule", list=True),
        Call("schedule", cancel="agent-lookalike"),
        Call("schedule", cancel=name),
    )
    assert listed.startswith("weekly-report (at 09:00 on Monday; next Mon 2030-01-07 09:00 UTC): W")
    assert (
        "agent-lookalike (at 00:00 on day 1 of June; next Sat 2030-06-01 00:00 UTC; the owner's)"
        in listed
    )
    assert "you have no timer" in refused
    assert "Cancelled" in cancelled
    assert (owners.exists(), own_timers(desk)) == (True, [])


def test_taint_follows_a_timer(desk, model):
    ask(desk, model, Call("schedule", at="1h", text="Later."), stdin="a page")
    assert own_timers(desk)[0]["trust"] == "external"
    model.say(Call("schedule", list=True), Call("schedule", every="1h", text="For ever."))
    desk.cli("send", "--thread", "clean", "What is set?")
    desk.run()
    assert len(own_timers(desk)) == 1
    assert "recurring timer" in desk.pending()[0].read_text()


def test_a_follow_up_inherits_settings_and_cannot_widen_them(desk, model):
    timer(desk, "job", "at: 2030-01-01 11:00\ntools: [schedule, silent]\nlimits: {steps: 5}")
    model.say(
        Call("schedule", every="1h", text="Wider.", tools=["shell"]),
        Call("schedule", every="1h", text="Narrower.", tools=["silent"]),
    )
    run_at(desk, "2030-01-01T10:00", "2030-01-01T11:01")
    (note,) = own_timers(desk)
    assert (note["limits"], note["inherited"]["timer"]) == ({"steps": 5}, "job")
    run_at(desk, "2030-01-01T12:02")
    assert "Narrower." in model.requests[-1].text
    assert "silent" in model.requests[-1].tools
    assert "schedule" not in model.requests[-1].tools


def test_the_agent_cannot_wake_itself_too_soon(desk, model):
    times = [{"at": "5s"}, {"at": "2029-01-01"}, {"every": "1m"}, {"cron": "0,1 9 * * *"}]
    results = ask(desk, model, *(Call("schedule", text="Look.", **time) for time in times))
    assert ["too soon" in result for result in results] == [True] * 4
    assert own_timers(desk) == []


def test_a_chain_of_follow_ups_ends_until_the_owner_speaks(desk, model):
    model.otherwise = lambda request: (
        Call("schedule", at="1m", text=f"Look again, {len(model.requests)}.")
        if "Look" in request.last
        else "ok"
    )
    desk.cli("send", "Look.")
    run_at(desk, *(f"2030-01-01T12:{minute:02}" for minute in range(0, 36, 3)))
    assert "do not poll" in model.requests[-1].last
    assert (len(model.requests), own_timers(desk)) == (22, [])
    assert "Set tea:" in ask(desk, model, Call("schedule", at="1m", text="Tea."))[0]


def test_a_separate_thread_reports_back_and_cannot_nest_for_ever(desk, model):
    model.otherwise = lambda request: (
        Call("schedule", text="Delegate.") if "Delegate." in request.last else "Finished my part."
    )
    desk.cli("send", "Delegate.")
    desk.run()
    assert len(list((desk / "spool/threads").iterdir())) == 4
    assert any("no more threads" in request.last for request in model.requests)
    inputs = [line["text"] for line in desk.transcript() if line["type"] == "input"]
    assert "Finished my part." in inputs[1]
