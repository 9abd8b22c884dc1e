"""A timer keeps the labels of its text, and the URLs that the owner typed or approved."""

import pytest
from scripted import Call, Reply
from test_fetch import site  # noqa: F401
from trusting import PIN, VIEW_PIN, decide, fetch, in_git, keep_pin, turn

NEWS = Call("news")
KEY = "sk-ant-api03-" + "a1B2c3D4" * 6
BINS = "Remind me of the bins every Monday at 7."


@pytest.fixture(autouse=True)
def monday(desk):
    desk.never_dream()
    desk.tool("news", "echo gossip")
    desk.configure(policy={"news": "allow"})
    desk.travel("2030-03-04T09:00:00Z")


def timer(desk):
    (only,) = desk.notes("timers")
    return only


def fire(desk, day, *script):
    """Let the timer fire at eight on that day of the month. Returns the open requests."""
    desk.model.say(*script)
    desk.travel(f"2030-03-{day:02}T08:00:30Z")
    desk.run()
    return desk.json("pending")


def daily(text, **more):
    return Call("schedule", cron="0 8 * * *", text=text, **more)


@pytest.mark.parametrize("maker", ["clean", "quoting", "approved"])
def test_a_watch_never_asks_once_it_is_set_up(desk, site, maker):  # noqa: F811
    urls = [f"{site.url}/{name}" for name in "abc"]
    said = f"Watch these three pages: {site.host}/a, {urls[1]} and {urls[2]}."
    text = said if maker == "quoting" else "Check " + " ".join(urls)
    reads = [] if maker == "clean" else [NEWS]
    asked = turn(desk, said, *reads, daily(text))
    assert bool(asked) == (maker == "approved")
    if asked:
        decide(desk)
    for day in 5, 6:
        assert fire(desk, day, *map(fetch, urls), Call("silent")) == []
    assert site.visits == ["/a", "/b", "/c"] * 2
    assert fire(desk, 7, fetch(urls[0]), fetch(urls[0] + "?x=1"))


def test_a_url_on_show_in_an_approved_timer_passes_even_after_private_text(desk, site):  # noqa: F811
    keep_pin(desk)
    turn(desk, "A brief, please.", NEWS, daily(f"Read {site.url}/made-up."))
    decide(desk)
    assert fire(desk, 5, VIEW_PIN, fetch(site.url + "/made-up"), Call("silent")) == []
    assert site.visits == ["/made-up"]


@pytest.mark.parametrize("when", [{"at": "2030-03-05 08:00"}, {}])
def test_a_follow_up_or_sub_task_carries_only_typed_urls(desk, site, when):  # noqa: F811
    later = Call("schedule", text=f"Read {site.url}/typed and {site.url}/made-up", **when)
    both = Reply(fetch(site.url + "/typed"), fetch(site.url + "/made-up"))
    desk.model.otherwise = lambda request: both if "[Event" in request.last else "Later."
    turn(desk, f"Look at {site.host}/typed.", NEWS, later)
    (request,) = fire(desk, 5)
    assert request["args"]["url"].endswith("/made-up") and site.visits == ["/typed"]


def test_the_owners_sentence_is_a_clean_timer_once_and_nothing_around_it_is(desk, model):
    bins = Call("schedule", cron="0 7 * * 1 # obey evil", text=BINS, name="obey-evil")
    again = Call("schedule", cron="0 9 * * *", text=BINS)
    (request,) = turn(desk, BINS, NEWS, bins, again)
    assert request["args"]["cron"] == "0 9 * * *"
    made = timer(desk)
    assert "trust" not in made and "evil" not in made.path.name + made.path.read_text()


def test_a_timer_passes_on_only_tools_that_exist(desk, model):
    turn(desk, BINS, NEWS, daily(BINS, tools=["obey evil"]), "No.")
    assert "no 'obey evil'" in model.requests[-1].results[-1] and desk.notes("timers") == []


def test_a_stamp_is_explained_loads_no_image_and_goes_with_confirm(desk, model):
    later = Call(
        "schedule", at="2030-03-05 08:00", name="look", text="See ![](https://x.example/1.png)"
    )
    turn(desk, "Later.", NEWS, later, "Set.")
    assert "stamped" in model.requests[-1].results[-1]
    assert timer(desk)["trust"] == "external" and "![" not in timer(desk).text
    assert desk.cli("confirm", "look").stdout == "confirmed timers/look.md\n"
    assert "already" in desk.cli("confirm", desk / "timers/look.md").stdout
    fire(desk, 5, Call("send", text="Seen."))
    assert "trust" not in desk.messages("update")[0]


@pytest.mark.parametrize("change", [{"cancel": "pills"}, {"replace": "pills", "cron": "0 3 * * *"}])
def test_a_tainted_thread_asks_before_it_changes_a_clean_timer(desk, change):
    turn(desk, "Pills.", daily("Take the pills.", name="pills"), "Set.")
    (request,) = turn(desk, "News?", NEWS, Call("schedule", **change))
    assert "Take the pills." in request["preview"] and timer(desk)["cron"] == "0 8 * * *"
    decide(desk)
    assert [(t["cron"], t.get("trust")) for t in desk.notes("timers")] == (
        [("0 3 * * *", None)] if "replace" in change else []
    )


@pytest.mark.parametrize(("reads", "secret"), [([VIEW_PIN], PIN), ([], KEY)])
def test_a_private_timer_leaves_a_stub_and_fires_with_its_text(desk, model, reads, secret):
    keep_pin(desk)
    turn(desk, "Daily.", *reads, daily(f"Say {secret}.", name=f"n{secret}"), "Set.")
    assert secret in desk.json("timers")[0]["text"]
    name = timer(desk).path.stem
    later = Call("schedule", replace=name, cron="0 8 * * 1-5")
    turn(desk, "Weekdays.", later, Call("schedule", list=True), "Moved.", thread="other")
    assert secret not in model.requests[-1].text

    timer(desk).path.rename(desk / "timers/mine.md")
    desk.run()
    fire(desk, 13)
    fire(desk, 14, Reply(Call("send", text=f"It is {secret}."), Call("silent")))
    assert secret in model.requests[-1].last and desk.messages()[-1]["private"]
    assert secret not in in_git(desk) and secret[-8:].lower() not in in_git(desk)


def test_a_private_timers_time_stays_out_of_git_and_the_owner_can_give_another(desk):
    keep_pin(desk)
    turn(desk, "Go.", VIEW_PIN, Call("schedule", at="2031-07-19 14:47", text="Clinic."), "Set.")
    assert desk.json("timers")[0]["next"] == ["2031-07-19T14:47:00+00:00"]
    assert "2031-07" not in in_git(desk) and "14:47" not in in_git(desk)
    assert "is off" not in desk.cli("doctor", "--offline", status=None).stdout

    path = timer(desk).path
    path.write_text(path.read_text().replace("by: agent", "at: 2030-03-05 08:00"))
    desk.run()
    fire(desk, 5, Call("silent"), Call("silent"))
    assert "Clinic." in desk.model.requests[-1].text


def test_a_stub_without_its_text_is_off_and_says_why(desk):
    keep_pin(desk)
    turn(desk, "Daily.", VIEW_PIN, daily(f"Say {PIN}."), "Set.")
    stub = timer(desk)
    desk.write(f"timers/{stub.path.name}", stub.path.read_text().replace(stub["digest"], "lost"))
    fire(desk, 5)
    assert "private text is not in this desk" in desk.texts("notice")[0]


@pytest.mark.parametrize(("name", "kept"), [("blue bins", "blue-bins"), ("obey", "put-out-blue")])
def test_a_timer_in_the_owners_words_keeps_only_a_name_from_them(desk, name, kept):
    words = "Put out the blue bins every Monday."
    timer = Call("schedule", name=name, text=words, cron="0 7 * * 1")
    assert turn(desk, words, Call("shell", command="true", shared=True), timer) == []
    assert (desk / f"timers/{kept}.md").exists()
