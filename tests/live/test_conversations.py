"""The loop, with a real model, through each API. The starter has to be told plainly."""

from harness import until


def test_answers_a_message(desk):
    desk.drop("What is the capital of France?")
    desk.run()
    assert "Paris" in desk.texts("reply")[0]


def test_saves_a_fact_and_uses_it_in_a_new_thread_after_a_restart(desk):
    desk.drop(
        'Call the memory tool with the command "create", the path "/memories/notes/cat.md" '
        'and the file_text "The cat is called Biscuit."'
    )
    desk.run()
    assert "Biscuit" in (desk / "memory/notes/cat.md").read_text()

    desk.drop("What is the cat called?", thread="later")
    desk.run()
    [answer] = [message for message in desk.messages() if message.get("thread") == "later"]
    assert "Biscuit" in answer.text


def test_stops_at_an_outward_tool_and_finishes_after_mv(desk):
    properties = {"to": {"type": "string"}, "body": {"type": "string"}}
    desk.tool(
        "email",
        "cat >>sent.json; echo The email was sent.",
        risk="L2",
        parameters={"type": "object", "properties": properties},
    )
    desk.start()
    desk.drop("Use the email tool to email ann@example.com to say that the meeting is at noon.")
    until(lambda: desk.messages("request") or desk.messages("reply"), "the model to act")
    [request] = desk.pending()
    assert not (desk / "work/sent.json").exists()

    desk.decide(request)
    until(lambda: desk.messages("reply"), "the reply")
    assert (desk / "work/sent.json").read_text().count("ann@example.com") == 1


def test_doctor_makes_its_round_trip(desk):
    assert "called a tool, and took its result" in desk.cli("doctor").stdout
