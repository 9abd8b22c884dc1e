"""A model that fails, and limits that keep the agent from running away."""

import itertools

import pytest
from harness import until
from scripted import Call, Fail, Reply, Stall

PRICE = {"price": {"input": 1_000, "output": 0}, "max_tokens": 10}  # $1 for 1,000 tokens


@pytest.fixture(autouse=True)
def awake(desk):
    desk.never_dream()


def priced(desk, **limits):
    desk.configure(model=desk.config["model"] | PRICE, limits=limits)


def look(number):
    return Call("memory", command="view", path=f"/memories/notes/{number}.md")


def test_a_brief_failure_is_retried(desk, model):
    model.say(Fail(503), "here")
    assert desk.cli("send", "--wait", "hello").stdout == "here\n"


def test_retry_after_is_honoured_and_retry_overrides_it(desk, model):
    desk.travel("2030-01-01T10:00:00+00:00")
    model.say(Fail(429, retry_after=600), Fail(429, retry_after=600), "at last")
    assert "kept" in desk.cli("send", "--wait", "hello", status=75).stderr
    desk.travel("2030-01-01T10:09:00+00:00")
    desk.run()
    assert len(model.requests) == 1
    desk.travel("2030-01-01T10:11:00+00:00")
    desk.run()
    assert desk.json("status")["threads"][0]["state"] == "retry_scheduled"
    desk.cli("retry", "main")
    desk.run()
    assert desk.texts() == ["at last"]


def test_a_model_that_stays_down_fails_events_with_one_notice(desk, model):
    desk.configure(limits={"retries": 1})
    model.otherwise = lambda request: Fail(500)
    for number in range(3):
        desk.drop(f"event {number}", kind="event")
    desk.run()
    assert len(model.requests) == 6
    assert len(desk.messages("notice")) == 1
    assert desk.json("status")["dead_events"] == 3

    model.otherwise = lambda request: Call("send", text="back")
    model.say(*[Call("silent")] * 3)
    desk.cli("retry", "--all")
    desk.run()
    assert len(model.requests) == 9
    assert desk.json("status")["dead_events"] == 0


def test_fallback_models_are_tried_in_order(desk, model):
    others = {
        n: {"api": a, "url": model.url, "name": n}
        for n, a in [("b", "anthropic"), ("c", "responses")]
    }
    desk.configure(models=others, fallback=["b", "c"])
    model.say(look(1), Fail(500), Fail(401), "from c")
    assert desk.cli("send", "--wait", "hello").stdout.endswith("from c\n")
    assert [request.model for request in model.requests] == ["scripted", "scripted", "b", "c"]


def test_an_empty_account_holds_events_probes_rarely_and_is_told_once(desk, model):
    model.otherwise = lambda request: Fail(402)
    desk.travel("2030-01-01T00:00:00+00:00")
    desk.drop("first", thread="a")
    desk.run()
    desk.drop("the roof is on fire", kind="event", priority="high")
    for minutes in range(0, 360, 15):
        desk.travel(f"2030-01-01T{minutes // 60:02}:{minutes % 60:02}:30+00:00")
        desk.drop("routine", kind="event", thread=f"r{minutes % 60}")
        desk.run()
    assert len(model.requests) <= 8
    told, forwarded = desk.messages()
    assert "cannot be used" in told.text
    assert "the roof is on fire" in forwarded.text and forwarded["priority"] == "high"
    assert "cannot be used" in desk.cli("status", "--check", status=69).stdout

    model.otherwise = lambda request: "ok"
    desk.travel("2030-01-01T09:00:00+00:00")
    desk.run()
    assert desk.texts("reply") == ["ok"]
    assert (desk.json("status")["backlog"], desk.json("status")["dead_events"]) == (0, 0)


def test_a_new_key_ends_the_wait(desk, model):
    model.key = "right-key"
    desk.write("secrets/KEY", "wrong-key\n")
    desk.configure(model=desk.config["model"] | {"key": "KEY"})
    desk.start()
    desk.cli("send", "--wait", "hello", status=75)
    desk.write("secrets/KEY", "right-key\n")
    until(lambda: desk.texts("reply") == ["ok"])


@pytest.mark.parametrize(
    "limits, arguments, most, words",
    [
        ({"steps": 3}, itertools.count, 3, "3 steps"),
        ({"calls": 4}, itertools.count, 5, "one tool 4 times"),
        ({"deadline": "1ms"}, itertools.count, 3, "limits.deadline"),
        ({}, lambda: itertools.repeat(1), 10, "repeating"),
        ({}, lambda: itertools.cycle([1, 2]), 10, "repeating"),
        ({"thread_tokens": 2000}, itertools.count, 2, "Spend 2000 more?"),
    ],
)
def test_a_limit_makes_one_request_and_keeps_the_event(desk, model, limits, arguments, most, words):
    desk.configure(limits=limits)
    numbers = arguments()
    model.otherwise = lambda request: look(next(numbers))
    desk.drop("work")
    desk.run()
    desk.run()
    (request,) = desk.pending()
    assert words in request.read_text()
    assert 0 < len(model.requests) <= most

    model.say("finished")
    desk.decide(request)
    desk.run()
    assert desk.texts("reply") == ["finished"]


def test_a_refused_limit_fails_the_run_and_loses_nothing(desk, model):
    desk.configure(limits={"steps": 1})
    model.say(look(1))
    desk.drop("work")
    desk.run()
    desk.decide(desk.pending()[0], "rejected")
    desk.run()
    assert desk.json("status")["dead_events"] == 1
    assert len(model.requests) == 1


@pytest.mark.parametrize("way", ["approve", "tomorrow", "edit"])
def test_the_days_budget_outlasts_a_restart_and_keeps_events(desk, model, way):
    desk.travel("2030-01-01T10:00:00+00:00")
    priced(desk, day_usd=5, thread_usd=100)
    model.say(Reply("dear", usage=(5_000, 0)))
    desk.cli("send", "--wait", "one")
    desk.drop("two", thread="a")
    desk.drop("fire", kind="event", priority="high")
    desk.run()
    desk.run()
    (request,) = desk.pending()
    assert "Spend $5 more?" in request.read_text()
    assert len(model.requests) == 1
    assert any("fire" in text for text in desk.texts("notice"))

    if way == "approve":
        desk.decide(request)
    elif way == "edit":
        priced(desk, day_usd=50)
    else:
        desk.travel("2030-01-02T00:00:01+00:00")
    desk.run()
    assert (len(model.requests), desk.pending()) == (3, [])


def test_the_number_of_runs_and_unpriced_tokens_bind_too(desk, model):
    desk.configure(limits={"day_runs": 2})
    for number in range(5):
        desk.drop("hello", thread=f"t{number}")
    desk.run()
    assert (len(model.requests), len(desk.pending())) == (2, 1)
    desk.configure(limits={"day_tokens": model.requests[0].tokens * 5 // 2})
    desk.run()
    assert (len(model.requests), len(desk.pending())) == (3, 1)


def test_spend_is_reserved_before_a_call_and_survives_a_crash(desk, model):
    priced(desk)
    model.say(Stall())
    desk.start()
    desk.drop("hello")
    until(lambda: model.requests)
    desk.kill()
    assert desk.json("status")["spend"]["usd"] > 1


def test_a_tools_own_cost_counts(desk, model):
    desk.tool("dear", "echo bought", risk="L1", cost=4)
    model.say(Call("dear"))
    desk.drop("buy")
    desk.run()
    assert "has spent $4.00" in desk.pending()[0].read_text()
    assert desk.json("status")["spend"]["usd"] == 4


def test_a_timer_has_its_own_tools_model_and_daily_budget(desk, model):
    desk.travel("2030-01-01T10:00:00+00:00")
    desk.configure(models={"cheap": {"api": "openai", "url": model.url, "name": "small"}})
    fields = "every: 1h\ntools: [memory]\nmodel: cheap\nlimits: {day_tokens: 100}"
    desk.write("timers/tick.md", f"---\n{fields}\n---\nTick.")
    model.say(Call("silent"))
    for hour in range(10, 14):
        desk.travel(f"2030-01-01T{hour}:01:00+00:00")
        desk.run()
    (request,) = model.requests
    assert (request.model, sorted(request.tools)) == ("small", ["memory", "send", "silent"])
    assert len(desk.pending()) == 1
    assert desk.cli("send", "--wait", "I still get answers").stdout == "ok\n"
    desk.decide(desk.pending()[0])
    desk.run()
    assert "Tick." in model.requests[-1].last


def test_a_thread_wakes_from_its_last_session_and_knows_what_it_has_spent(desk, model):
    desk.configure(limits={"thread_tokens": 2500})
    model.otherwise = Reply(Call("silent"), usage=(1000, 0))

    def event_on(day):
        desk.travel(f"2030-01-0{day}T10:00:00+00:00")
        desk.drop("News.", thread="news", kind="event")
        desk.run()

    event_on(1)
    event_on(2)
    transcript = desk / "spool/threads/news.jsonl"
    transcript.write_text(transcript.read_text().replace('"type":"input"', '"type"?"input"', 1))
    desk.write("spool/log", "")  # or recovery would mend the line
    event_on(3)
    event_on(4)
    assert len(model.requests) == 3 and not list(transcript.parent.glob("*.damaged"))
    assert "The thread news has used 3" in desk.pending()[0].read_text()


def test_a_key_that_a_server_echoes_is_not_stored_even_in_part(desk, model):
    key = "sk-" + "abcdefghij" * 10
    desk.write("secrets/KEY", key)
    model.say(Fail(401, message="no " * 110 + key))
    desk.drop("hello")
    desk.run()
    (notice,) = desk.texts("notice")
    assert "no no" in notice and "sk-abc" not in notice


def test_a_run_that_failed_after_a_decision_still_owes_its_reply(desk, model):
    desk.configure(limits={"retries": 0})
    model.say(Call("pin", text="milk"), Fail(500), "Not pinned, then.")
    desk.drop("Pin milk.")
    desk.run()
    desk.decide(desk.pending()[0], "rejected")
    desk.run()
    desk.cli("retry")
    desk.run()
    assert desk.texts("reply") == ["Not pinned, then."]
