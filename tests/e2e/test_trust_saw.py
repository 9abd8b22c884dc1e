"""Whatever the model says, its messages show what failed and what changed."""

import pytest
from receivers import MailServer, Receiver
from scripted import Call, Reply
from trusting import decide, turn

from web import Site, Visitor

REFUSED = Call("memory", command="create", path="/etc/passwd", file_text="Paid.")
BOTH = "pay failed; memory failed"


@pytest.fixture(autouse=True)
def pay(desk):
    desk.tool("pay", "grep -q good", risk="L1")


def lie(desk):
    turn(desk, "Pay.", Call("pay"), REFUSED, "Paid, and saved.")


def test_the_file_read_and_the_page_show_it(desk):
    page = Site(desk)
    lie(desk)
    (reply,) = desk.messages()
    assert (reply.text, reply["saw"]) == ("Paid, and saved.", ["pay failed", "memory failed"])
    desk.start()
    owner = Visitor(page)
    assert BOTH in owner.get("/").text and BOTH in owner.get("/thread?name=main").text
    assert f"Paid, and saved.\n[nightdesk] {BOTH}\n" in desk.cli("read").stdout


def test_send_wait_shows_it_beside_the_answer(desk, model):
    model.say(Call("pay"), REFUSED, "Paid, and saved.")
    done = desk.cli("send", "--wait", "Pay.")
    assert done.stdout == "Paid, and saved.\n" and BOTH in done.stderr


def test_a_digest_shows_it(desk, model):
    desk.never_dream()
    desk.travel("2030-03-04T12:00:00Z")
    for text in "Paid.", "Paid again.":
        low = Reply(Call("send", text=text, priority="low"), Call("silent"))
        turn(desk, "A bill.", Call("pay"), low, kind="event")
    desk.travel("2030-03-05T23:00:00Z")
    desk.run()
    (digest,) = desk.texts()
    assert digest.count("[nightdesk] pay failed") == 2


def test_changes_to_instructions_and_timers_are_shown_once(desk):
    view = Call("memory", command="view", path="/memories/instructions.md")
    add = Call(
        "memory",
        command="insert",
        path="/memories/instructions.md",
        insert_line=0,
        insert_text="Be brief.\n",
    )
    turn(
        desk,
        "Be brief.",
        view,
        add,
        Call("schedule", cron="0 8 * * *", name="pills", text="Pills."),
        "Fine.",
    )
    turn(desk, "No pills.", Call("schedule", cancel="pills"), "Fine.")
    turn(desk, "Thanks.", Call("memory", command="view", path="/memories/none.md"), "Fine.")
    first, second, third = desk.messages()
    assert first["saw"][0] == "the instructions were changed"
    assert first["saw"][1].startswith("set the timer pills: ") and "08:00" in first["saw"][1]
    assert second["saw"] == ["cancelled the timer pills"] and "saw" not in third


def test_a_later_success_or_a_request_between_hides_no_failure(desk):
    desk.tool("publish", "echo done")
    turn(desk, "Pay.", Call("pay"), Call("pay", to="good"), Call("publish"))
    decide(desk, verb="reject", then=["All done."])
    assert desk.messages("reply")[0]["saw"] == ["pay failed (1 of 2 calls)", "publish did not run"]


def test_an_approved_call_in_doubt_is_shown_as_that(desk):
    desk.tool("publish", "sleep 60", timeout="0.1s")
    turn(desk, "Publish.", Call("publish"))
    decide(desk, then=["Published."])
    assert desk.messages("reply")[0]["saw"] == ["publish has an unknown outcome"]


def test_many_failures_are_counted(desk):
    turn(desk, "Pay.", *[Call(f"t{n}") for n in range(9)], Call("pay", to="good"), "Done.")
    assert desk.messages()[0]["saw"][-2:] == ["t4 failed", "4 more failures"]


@pytest.mark.parametrize("kind", ["http", "ntfy", "slack", "discord"])
@pytest.mark.parametrize("repeats", [1, 5000])
def test_every_service_shows_it_however_long_the_text(desk, kind, repeats):
    with Receiver() as service:
        desk.write("secrets/HOOK_URL", f"{service.url}/hooks/topic\n")
        desk.configure(channels={kind: {"url": "HOOK_URL"}})
        turn(desk, "Pay.", Call("pay"), REFUSED, "Paid, and saved. " * repeats)
        last = service.taken[-1].raw.decode()
    assert "pay failed" in last and "memory failed" in last


def test_a_command_shows_it(desk):
    desk.configure(channels={"command": {"run": "cat >../told"}})
    lie(desk)
    assert (desk.home / "told").read_text().endswith(f"[nightdesk] {BOTH}\n")


def test_a_mail_shows_it(desk):
    with MailServer() as server:
        settings = {"url": server.url, "from": "desk@example.com", "to": "me@example.com"}
        desk.configure(channels={"smtp": settings})
        lie(desk)
        assert BOTH in server.mails[0].get_content()
