"""What every two-way chat does alike: verbs, decisions, files, voice and typing."""

import json

import pytest
from chats import OnMatrix, OnTelegram
from gated import ask_to_publish, published
from harness import until
from receivers import Receiver, sent_log, tell
from scripted import Call, Reply
from test_fetch import PNG
from test_telegram import inputs, owners_words

SPEECH = b"OggS\0\2 some speech"


@pytest.fixture(params=[OnTelegram, OnMatrix])
def chat(request, desk):
    side = request.param(desk)
    with side.server:
        yield side


@pytest.fixture
def ears(desk):
    """A transcription server, which hears the same in everything."""
    with Receiver() as server:
        server.otherwise = lambda post: (200, {"text": " Buy\n milk.\n"})
        desk.configure(transcription={"url": f"{server.url}/v1"})
        yield server


def texts(chat):
    return [message.text for message in chat.seen()]


def start_slow_work(desk, model, chat):
    """Returns once a command is running that would take ten minutes."""
    model.say(
        Reply(Call("shell", command="touch began; sleep 600"), Call("shell", command="touch next"))
    )
    desk.start()
    chat.say("Clean up the repo")
    until((desk / "work/threads/main/began").exists)


def test_stop_ends_the_run_and_keeps_the_conversation_and_its_wait(desk, model, chat):
    model.say(Reply("I will tell you.", Call("wait", key="ci:1")))
    chat.say("Tell me when the build ends")
    desk.run()
    start_slow_work(desk, model, chat)
    until(chat.is_typing)
    asked = len(model.requests)
    chat.say("/STOP")
    until(lambda: "Stopped. The conversation is kept." in texts(chat))
    until(
        lambda: [thread["state"] for thread in desk.json("status")["threads"]] == ["waiting_event"]
    )
    assert len(model.requests) == asked and not (desk / "work/threads/main/next").exists()

    model.say("It has ended.")
    desk.drop("Built.", key="ci:1", kind="event")
    until(lambda: "It has ended." in texts(chat)[-1])
    assert "Clean up the repo" in model.requests[-1].text and "/STOP" not in model.requests[-1].text


def test_a_job_outlasts_the_stop_of_a_run_but_not_a_second_stop(desk, model, chat):
    model.say(Call("shell", command="sleep 600", background=True))
    start_slow_work(desk, model, chat)
    chat.say("/stop")
    until(lambda: [each["state"] for each in desk.json("status")["threads"]] == ["waiting_event"])
    assert len(desk.json("status")["jobs"]) == 1
    chat.say("/stop")
    until(lambda: any("Stopped its jobs" in text for text in texts(chat)))
    assert "Another /stop ends those" in texts(chat)[0]
    until(lambda: not desk.json("status")["jobs"] and not desk.json("status")["threads"])
    assert len(model.requests) == 2


def test_words_after_stop_are_the_next_message(desk, model, chat):
    start_slow_work(desk, model, chat)
    model.say("Sorry.")
    chat.say("/stop wrong repo")
    until(lambda: "Sorry." in texts(chat)[-1] if texts(chat) else False)
    assert owners_words(desk)[-1] == "wrong repo"


def test_stop_drops_a_message_that_has_not_run_yet(desk, model, chat):
    chat.say("Delete it all")
    chat.say("/stop")
    chat.say("/stop")
    desk.run()
    assert model.requests == [] and texts(chat)[1] == "Nothing is running here."


def test_new_starts_afresh(desk, model, chat):
    for text in ["My cat is Tom", "/new", "Hello"]:
        chat.say(text)
        desk.run()
    assert "Hello" in model.requests[-1].text and "Tom" not in model.requests[-1].text


def test_reports_need_no_model_and_are_not_remembered(desk, model, chat):
    desk.configure(model=desk.config["model"] | {"price": {"input": 10, "output": 0}})
    request = ask_to_publish(desk, Reply(Call("publish", title="Hello"), usage=(20_000, 0)))
    for verb in ["/status", "/cost", "!pending"]:
        chat.say(verb)
    desk.run()
    _, status, cost, pending, again = chat.seen()
    assert "main: waiting approval" in status.text and "dream" in status.text
    assert "This conversation: $0.2000" in cost.text and "Today: $0.20 of $5.00" in cost.text
    assert request.stem in pending.text and len(model.requests) == 1
    assert "Today:" not in sent_log(desk)
    chat.choose(again, "Approve")
    desk.run()
    assert published(desk) == [{"title": "Hello"}]


def test_a_path_or_a_forward_is_no_verb(desk, model, chat):
    chat.say("/new/file is missing")
    chat.say("/stop", forwarded=True)
    desk.run()
    assert owners_words(desk) == ["/new/file is missing"] and "/stop" in model.requests[-1].text


@pytest.mark.parametrize("label", ["Always", "Trust"])
def test_a_request_held_only_for_taint_can_be_settled_for_good(desk, model, chat, label):
    desk.tool("look", "echo seen", risk="L0", hosts={"127.0.0.1:9": {}})
    for _ in range(2):
        model.say(Call("look"))
        desk.drop("Look it up.", trust="external", thread="main", kind="message")
        desk.run()
        if desk.pending():
            assert len(chat.seen()) == 1
            assert "Trust lets look see whatever the agent knows" in chat.seen()[0].text
            assert "nightdesk approve" not in chat.seen()[0].text
            chat.choose(chat.seen()[0], label)
            desk.run()
        assert desk.pending() == [] and "seen" in model.requests[-1].results[-1]


def test_a_reply_answers_a_question_or_brings_its_message_along(desk, model, chat):
    model.say(Call("ask", question="Which colour?"))
    chat.say("Paint it.")
    desk.run()
    chat.say("Teal", reply_to=chat.seen()[0])
    desk.run()
    assert desk.pending() == [] and "Teal" in model.requests[-1].last

    tell(desk, "The report is ready.", thread="report")
    desk.run()
    chat.say("Shorten it", reply_to=chat.seen()[-1])
    desk.run()
    assert owners_words(desk, "report")[-1] == "Shorten it"


def test_files_arrive_in_order_with_the_words_around_them(desk, model, chat):
    chat.send_file("receipt.png", PNG)
    chat.send_file("../notes.txt", b"Rent is 900.", caption="And this")
    chat.say("Add them up")
    desk.run()
    assert owners_words(desk) == ["And this", "Add them up"]
    request = model.requests[-1]
    assert request.media == [("image/png", PNG)] and inputs(desk)[0]["tainted"]
    assert request.text.index("receipt.png") < request.text.index("Rent is 900.")
    assert sorted(path.read_bytes() for path in (desk / "work/kept").iterdir()) == [
        b"Rent is 900.",
        PNG,
    ]


@pytest.mark.parametrize(
    "fault, words", [({"size": 90_000_000}, "too large"), ({"lost": True}, "HTTP 40")]
)
def test_a_file_that_cannot_be_had_is_said_to_both(desk, model, chat, fault, words):
    chat.send_file("film.mp4", b"\0", caption="Cut it short", **fault)
    desk.run()
    for told in (texts(chat)[0], model.requests[0].last):
        assert "film.mp4 could not be downloaded" in told and words in told
    assert owners_words(desk) == ["Cut it short"]


def test_the_owners_voice_is_the_owners_words_and_is_shown_back(desk, model, chat, ears):
    desk.write("secrets/EARS", "key-of-the-ears")
    desk.configure(transcription=desk.config["transcription"] | {"key": "EARS", "price": 0.5})
    chat.speak(SPEECH)
    desk.run()
    [post] = ears.taken
    assert (post.path, post.headers["Authorization"]) == (
        "/v1/audio/transcriptions",
        "Bearer key-of-the-ears",
    )
    assert (post.form["model"], post.form["file"].name) == ("whisper-1", "audio.ogg")
    assert post.form["file"].bytes == SPEECH and texts(chat)[0] == "Heard: Buy milk."
    assert owners_words(desk) == ["Buy milk."] and not inputs(desk)[0].get("tainted")
    assert desk.json("status")["spend"]["usd"] == pytest.approx(0.25)


def test_a_forwarded_voice_is_outside_content(desk, model, chat, ears):
    chat.speak(SPEECH, forwarded=True)
    desk.run()
    assert owners_words(desk) == [] and inputs(desk)[0]["tainted"]
    assert "Buy milk." in model.requests[0].last.split("<external>")[1]


@pytest.mark.parametrize(
    "answer, words",
    [
        ((400, {"error": {"message": "Bad format"}}), "Bad format"),
        ((200, {"text": " [BLANK_AUDIO]"}), "no speech"),
        (None, "no transcription:"),
    ],
)
def test_a_failed_transcription_is_said_to_both_and_the_recording_kept(
    desk, model, chat, ears, answer, words
):
    ears.script = [answer]
    if not answer:
        desk.configure(transcription=None)
    chat.speak(SPEECH)
    desk.run()
    for told in (texts(chat)[0], model.requests[0].last):
        assert "could not be transcribed" in told and words in told
    assert [path.read_bytes() for path in (desk / "work/kept").iterdir()] == [SPEECH]


def test_a_voice_note_outlasts_a_crash_and_a_busy_server(desk, model, chat, ears):
    desk.start()
    ears.script = [lambda post: desk.daemon.kill() or 0, 503]
    chat.speak(SPEECH)
    desk.daemon.wait()
    desk.kill()
    chat.say("And eggs.")
    desk.run()
    assert owners_words(desk) == ["Buy milk.", "And eggs."]


def test_the_model_is_rendered_but_a_request_stays_literal(desk, model, chat):
    ask_to_publish(desk, Call("publish", title="**a** [b](http://c.example)"))
    tell(
        desk,
        "# Plan\n- **Pay** [the bank](http://d.example/x)\n![a](http://e.example/i.png)",
        thread="t",
    )
    desk.run()
    request, plan = chat.seen()
    assert "**a** [b](http://c.example)" in request.text
    assert plan.text == "Plan\n\n• Pay the bank (http://d.example/x)\n  a (http://e.example/i.png)"
    assert "Pay" in json.dumps(plan.raw.get("styled") or plan.raw["content"]["formatted_body"])


def test_what_the_daemon_saw_ends_a_message(desk, model, chat):
    desk.tool("broken", "exit 3", risk="L0")
    model.say(Call("broken"), "All done.\n```")
    chat.say("Do it")
    desk.run()
    assert texts(chat)[0].startswith("All done.\n\n[nightdesk] ") and "broken" in texts(chat)[0]
