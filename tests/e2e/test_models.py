import base64
import threading

import pytest
from harness import until
from scripted import Call, Fail, Raw, Reply, Stall

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
REASONING = {"anthropic": b'"signature"', "responses": b'"encrypted_content"', "openai": b""}


def note(name):
    return Call("memory", command="create", path=f"/memories/notes/{name}.md", file_text=name)


def set_model(desk, **options):
    desk.configure(model=desk.config["model"] | options)


def states(desk, thread="main"):
    return [line for line in desk.transcript(thread) if line["type"] == "state"]


def test_a_conversation_with_tools_and_thinking_only_grows_across_a_restart(desk, model, api):
    model.say(Reply("Noting.", note("fig"), note("plum")), 'Noted "both", 夜.', "Yes.")
    desk.drop("Note fig and plum.")
    desk.run()
    desk.drop("Really?")
    desk.run()

    assert desk.texts() == ['Noted "both", 夜.', "Yes."]
    first, second, third = model.requests
    assert (third.api, len(third.results)) == (api, 2)
    assert second.raw.startswith(first.raw[:-2]) and third.raw.startswith(second.raw[:-2])
    assert REASONING[api] in third.raw


def test_a_thread_goes_on_when_the_api_changes(desk, model):
    for wire in ["anthropic", "responses", "openai", "anthropic"]:
        desk.configure(api=wire)
        model.say(Call("memory", command="view", path="/memories"), wire)
        desk.drop("Look.")
        desk.run()
        assert desk.texts()[-1] == wire
    assert len(model.requests[-1].results) == 4


def test_an_empty_reply_leaves_the_thread_valid(desk, model, api):
    model.say(Reply(), "There.")
    desk.drop("Hello?")
    desk.run()
    assert desk.texts() == ["There."]


def test_a_reply_that_is_cut_off_runs_nothing(desk, model, api):
    model.say(Reply(note("fig"), cut_off=True))
    desk.drop("Note fig.")
    desk.run()
    assert model.requests and not (desk / "memory/notes/fig.md").exists()


def test_broken_arguments_run_nothing_and_the_model_hears_why(desk, model, api):
    model.say(Reply(note("fig"), Call.garbled("memory", '{"command": ')), "Sorry.")
    desk.drop("Note fig.")
    desk.run()
    assert not (desk / "memory/notes/fig.md").exists()
    assert "must be a JSON object" in model.requests[1].last


def test_a_stream_that_breaks_off_runs_nothing(desk, model):
    call = rb'{"function": {"name": "send", "arguments": "{\"text\": \"half\"}"}}'
    model.say(Raw(b'data: {"choices": [{"delta": {"tool_calls": [%s]}}]}\n\n' % call))
    desk.drop("Hello?")
    desk.run()
    assert model.requests and "half" not in desk.texts()


def test_an_image_and_an_awkward_schema_are_accepted(desk, model, api):
    tags = {"type": "array", "x-order": 1}
    either = [{"properties": {"tags": tags}}, {"properties": {"all": {"type": "boolean"}}}]
    desk.tool("pick", "true", parameters={"type": "object", "anyOf": either})
    desk.drop(PNG, name="dot.png")
    desk.run()
    assert model.requests[0].media == [("image/png", PNG)]
    assert list(model.requests[0].schemas["pick"]["properties"]) == ["tags", "all"]


def test_the_key_is_sent_as_the_api_wants_and_past_no_proxy(desk, model, api):
    model.key = "sk-test-0123456789"
    desk.write("secrets/MODEL_KEY", model.key + "\r\n")
    set_model(desk, key="MODEL_KEY")
    desk.env["http_proxy"] = model.url  # which has no page for a proxy's kind of request
    desk.drop("Hello?")
    desk.run()
    assert desk.texts() == ["ok"]


def test_calls_share_a_connection_even_after_an_error(desk, model):
    before = model.connections
    model.say(note("fig"), Fail(429, retry_after=0.01), "Done.")
    desk.start()
    desk.drop("Note fig.")
    until(desk.texts)
    assert (len(model.requests), model.connections - before) == (3, 1)


@pytest.mark.parametrize(
    "limit, keepalive, words",
    [
        ("idle_timeout", False, "stalled"),
        ("idle_timeout", True, "stalled"),
        ("timeout", True, "timeout"),
    ],
)
def test_a_deadline_ends_a_call_that_makes_no_progress(desk, model, limit, keepalive, words):
    set_model(desk, api="anthropic", **{limit: "300ms"})
    model.say(Stall(keepalive))
    desk.drop("Hello?")
    desk.run()
    assert words in str(states(desk))


def test_other_threads_go_on_while_a_call_stalls(desk, model):
    stalled = threading.Event()
    model.say(lambda _: stalled.set() or Stall(), "Here.")
    desk.start()
    desk.drop("Hello?", thread="stuck")
    until(stalled.is_set)
    desk.drop("And you?", thread="other")
    assert until(desk.texts) == ["Here."]
    desk.cli("cancel", "stuck")
