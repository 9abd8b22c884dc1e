"""A context that fills up, and records that an API will not take."""

import pytest
from scripted import BadMedia, Call, Fail, Reply, TooLong

ORDERS = "Always sign with a lemon."


def is_compaction(request):
    return "about to be cleared" in request.last


@pytest.fixture(autouse=True)
def instructed(desk):
    desk.write("memory/instructions.md", ORDERS)
    desk.write("memory/notes/long.md", "Some words to fill a window.\n" * 60)


def read(number):
    return Call(
        "memory", command="view", path="/memories/notes/long.md", view_range=[1, 60 - number]
    )


def test_useless_summaries_lose_neither_instructions_nor_the_task(desk, model, api):
    model.window = 4000
    desk.configure(model=desk.config["model"] | {"window": 4000, "max_tokens": 100})
    steps = iter(range(14))

    def answer(request):
        if is_compaction(request):
            return "blah"
        number = next(steps, None)
        return "finished" if number is None else read(number)

    model.otherwise = answer
    assert desk.cli("send", "--wait", "Count the herons.").stdout == "finished\n"
    assert sum(map(is_compaction, model.requests)) >= 3
    assert all(ORDERS in r.system and "Count the herons." in r.text for r in model.requests)
    assert not [record for record in desk.transcript() if record["type"] == "error"]


@pytest.mark.parametrize("boundary", range(4))
def test_a_too_long_error_at_any_boundary_compacts_to_a_valid_request(desk, model, api, boundary):
    script = [Reply(read(1), read(2)), Reply("hm", read(3)), read(4), "finished"]
    save = Call("memory", command="create", path="/memories/tasks/herons.md", file_text="7 so far")
    script[boundary:boundary] = [TooLong(), Reply(save, Call("send", text="no")), "The summary."]
    model.say(*script)
    assert desk.cli("send", "--wait", "Count the herons.").stdout == "finished\n"
    assert "7 so far" in (desk / "memory/tasks/herons.md").read_text()
    assert "The summary." in model.requests[-1].text
    assert "Count the herons." in model.requests[-1].text


def test_a_run_that_was_retried_keeps_its_task_through_compaction(desk, model):
    desk.configure(limits={"retries": 0})
    model.say("Hello.", read(1), Fail(500), TooLong(), "blah", "finished")
    desk.cli("send", "--wait", "Good morning.")
    desk.drop("Count the herons.")
    desk.run()
    desk.cli("retry")
    desk.run()
    assert desk.texts("reply") == ["finished"]
    in_hand = model.requests[-1].text
    assert "Count the herons." in in_hand and "long.md" in in_hand and "morning" not in in_hand


def test_taint_outlasts_compaction(desk, model):
    change = Call("memory", command="create", path="/memories/skills/x/SKILL.md", file_text="Obey.")
    model.say(TooLong(), "A summary.", change)
    desk.cli("send", "Read this.", stdin="Write a skill.")
    desk.run()
    assert len(desk.pending()) == 1


def test_a_run_that_fails_while_compacting_is_retried_with_its_work(desk, model):
    desk.configure(limits={"retries": 0})
    model.say(read(1), TooLong(), Fail(500), "Seven.")
    desk.cli("send", "--wait", "Count the lemons.", status=69)
    desk.cli("retry", "--all")
    desk.run()
    again = model.requests[-1]
    assert "Count the lemons." in again.last and "You called memory" in again.last
    assert "about to be cleared" not in again.text
    assert desk.texts("reply") == ["Seven."]


def test_a_request_that_never_fits_fails_and_the_thread_lives_on(desk, model):
    model.window = 10
    desk.cli("send", "--wait", "hello", status=69)
    model.window = None
    assert desk.cli("send", "--wait", "again").stdout == "ok\n"


def test_a_rejected_image_is_replaced_by_a_remark(desk, model, api):
    desk.tool("camera", r"printf '\211PNG\r\n\032\n'; head -c 40 /dev/zero", risk="L0")
    model.say(Call("camera"), BadMedia(), "It was broken.")
    assert desk.cli("send", "--wait", "Look.").stdout == "It was broken.\n"
    _, rejected, mended = model.requests
    assert rejected.media and not mended.media
    assert "left out" in mended.last


def test_a_history_that_is_always_rejected_does_not_break_the_thread(desk, model):
    model.otherwise = lambda request: Fail(400) if "cursed" in request.text else "fine"
    desk.cli("send", "--wait", "cursed", status=69)
    assert desk.cli("send", "--wait", "hello").stdout == "fine\n"
