"""First contact: each provider's own ways, as dialects.py and vendors.py have them."""

import json

import pytest
import vendors
import yaml
from harness import until
from scripted import Call, Fail, Reply
from vendors import chat, error

KEY = "sk-test-0123456789"
LOOK = Call("memory", command="view", path="/memories")


def set_model(desk, **options):
    desk.configure(model={"url": desk.model.url, "name": "scripted"} | options)


def hosted(desk, provider, name, **options):
    """The scripted model, standing in for a provider."""
    desk.write(f"secrets/{provider.upper()}_API_KEY", KEY + "\n")
    desk.model.key = KEY
    set_model(desk, provider=provider, name=name, **options)


def ask(desk, text="Hello?", **front):
    desk.drop(text, **front)
    desk.run()


def spend(desk):
    return desk.json("status")["spend"]


def dead(desk):
    return desk.json("status")["dead_events"]


def doctor(desk, status=0):
    found = json.loads(desk.cli("doctor", "--json", status=status).stdout)
    return "\n".join(" ".join(each.values()) for each in found if each["check"] == "model")


@pytest.mark.parametrize(
    "provider, name, wire",
    [
        ("anthropic", "claude-sonnet-5-6", "anthropic"),
        ("openai", "gpt-6.2-sol", "responses"),
        ("openrouter", "anthropic/claude-sonnet-5.6", "openai"),
        ("gemini", "gemini-flash-latest", "openai"),
        ("deepseek", "deepseek-flash", "openai"),
        ("mistral", "mistral-large-latest", "openai"),
        ("groq", "openai/gpt-oss-120b", "openai"),
        ("xai", "grok-4.7", "openai"),
        ("moonshot", "kimi-k2.6", "openai"),
    ],
)
def test_a_provider_stands_for_its_api_and_key(desk, model, provider, name, wire):
    hosted(desk, provider, name)
    model.say(LOOK, Call("wait", key="parcel"), "It came.")
    ask(desk)
    ask(desk, "Here.", key="parcel")
    assert desk.texts("reply")[-1] == "It came."
    assert {request.api for request in model.requests} == {wire}
    assert model.requests[2].raw.startswith(model.requests[1].raw[:-2])
    assert spend(desk)["usd"] > 0


def test_an_unknown_provider_and_a_pasted_secret_are_refused(desk):
    set_model(desk, provider="closedai")
    assert "one of anthropic, openai" in desk.cli("doctor", status=78).stdout
    set_model(desk, headers={"api-key": "abc123"})
    assert "would be committed" in desk.cli("doctor", status=78).stdout


@pytest.mark.parametrize("typed", ["{SPACE}", "SPACE", "wrkspc_0123456789"])
def test_a_key_without_a_workspace_holds_events_until_the_header_is_set(desk, model, typed):
    model.otherwise = lambda r: (
        r.headers.get("anthropic-workspace-id", "")[:6] or (vendors.NO_WORKSPACE)
    )
    set_model(desk, api="anthropic")
    ask(desk)
    assert "set headers: {anthropic-workspace-id" in desk.texts("notice")[0] and not dead(desk)
    desk.write("secrets/SPACE", "wrkspc_0123456789\n")
    set_model(desk, api="anthropic", headers={"anthropic-workspace-id": typed})
    desk.run()
    assert desk.texts("reply") == ["wrkspc"]


def test_init_warns_of_a_small_window_and_takes_a_cloud_model_only_by_name(bare, model):
    vendors.as_ollama(model, 4096, big={"remote_host": "https://ollama.com"}, small={})
    assert "OLLAMA_CONTEXT_LENGTH" in bare.cli("init").stdout
    config = yaml.safe_load((bare / "nightdesk.yaml").read_text())
    assert (config["model"]["name"], config["model"]["window"]) == ("small", 4096)
    assert "OLLAMA_CONTEXT_LENGTH" in doctor(bare)

    said = bare.cli("init", bare.home / "other", "--model", "big").stdout
    assert "cloud" in said and "no known price" in said


def test_the_window_of_llama_cpp_is_read_and_doctor_sees_a_wrong_one(bare, model):
    model.pages["/v1/models"] = {"data": [{"id": "m.gguf", "meta": {"n_ctx": 20480}}]}
    bare.cli("init", "--url", model.url)
    assert "window: 20480" in (bare / "nightdesk.yaml").read_text()
    set_model(bare)
    assert "set window: 20480" in doctor(bare, status=78)


@pytest.mark.parametrize("own", [{}, {"max_tokens": 1024}])
def test_a_reply_that_was_cut_off_gets_more_room_unless_the_owner_set_it(desk, model, own):
    set_model(desk, window=8192, **own)
    model.say(Reply("Hm", cut_off=True, usage=(2000, 2048)), "Done.", "Again.")
    ask(desk)
    ask(desk)
    first, second, third = [request.body["max_tokens"] for request in model.requests]
    assert first == third and (second == first if own else 2 * first < second < 8192 - 2000)


@pytest.mark.parametrize(
    "name, usd",
    [
        ("claude-opus-4-8", 5),
        ("claude-fable-5-1", 10),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 1),
        ("gpt-5.2", 1.75),
        ("gpt-5.2-pro", 21),
        ("claude-of-next-year", 10),
        ("scripted", 0),
    ],
)
def test_a_model_is_priced_by_its_name(desk, model, name, usd):
    set_model(desk, name=name)
    model.say(Reply("Hi.", usage=(100_000, 1)))
    ask(desk)
    assert spend(desk)["usd"] == pytest.approx(usd / 10, abs=0.001)


def test_a_guessed_price_is_said_binds_and_gives_way_to_the_owners_file(desk, model):
    hosted(desk, "groq", "novel")
    assert "no known price" in desk.cli("status").stdout and "no known price" in doctor(desk)
    model.say(Reply("Hi.", usage=(100_000, 1)), Reply("Hi.", usage=(100_000, 1)))
    desk.start()
    desk.cli("send", "--wait", "--thread", "a", "One")
    desk.write("prices.yaml", "novel: {input: cheap, output: 1}\n")
    assert "prices.yaml:1" in until(lambda: desk.texts("notice"))[0]
    desk.write("prices.yaml", "\ufeffNovel: {input: 1, output: 1}\r\n")
    desk.cli("send", "--wait", "--thread", "b", "Two")
    assert spend(desk)["usd"] == pytest.approx(1.1, abs=0.001)
    assert "no known price" not in desk.cli("status").stdout


@pytest.mark.parametrize(
    "stated",
    [
        {"cost": 6},
        {"cost": 1, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}},
        {"cost_in_usd_ticks": 60_000_000_000},
    ],
)
def test_openrouter_is_asked_to_cache_and_a_stated_cost_is_booked(desk, model, stated):
    hosted(desk, "openrouter", "anthropic/claude-sonnet-5.6")
    model.say(chat({"content": "Hi."}, usage={"prompt_tokens": 9, "completion_tokens": 1} | stated))
    ask(desk)
    body = model.requests[0].body
    assert body["cache_control"] == body["messages"][0]["content"][0]["cache_control"]
    assert spend(desk)["usd"] == pytest.approx(6)


AWKWARD = {
    "type": "object",
    "required": ["$filter"],
    "$defs": {"node": {"type": "object", "properties": {"a b": {"$ref": "#/$defs/node"}}}},
    "properties": {
        "$filter": {"type": "string", "pattern": r"^(?!x)\p{L}+$", "maxLength": 5000},
        "top": {"type": "integer", "maximum": 2**63 - 1, "nullable": True},
        "tree": {"$ref": "#/$defs/node"},
        "level": {"enum": [1, 2]},
    },
}


def test_an_awkward_schema_goes_plain_and_still_binds(desk, model, api):
    desk.tool("find", "cat", risk="L0", parameters=AWKWARD)
    model.say(Call("find", _filter="xy"), Call("find", _filter="é", tree={"a_b": {}}), "Found.")
    ask(desk)
    refused, ran = model.requests[-1].results
    assert "did not run" in refused
    assert '"$filter":"é"' in ran and '"a b":{}' in ran


def refuses(tool, words):
    def answer(request):
        if tool not in request.tools:
            return Call("search", query="x") if "search tool" in request.last else "ok"
        return error(400, words.format(request.tools.index(tool)), type="invalid_request_error")

    return answer


@pytest.mark.parametrize(
    "words, others",
    [
        ("tools.{}.custom.input_schema: JSON schema is invalid", True),
        ("Invalid schema for function 'odd': no", True),
        ("GenerateContentRequest.tools[0].function_declarations[{}].parameters: no", True),
        ("Failed to initialize samplers: failed to parse grammar", False),
    ],
)
def test_a_tool_that_the_api_refuses_is_turned_off_and_the_desk_goes_on(desk, model, words, others):
    desk.tool("odd", "true")
    model.otherwise = refuses("odd", words)
    ask(desk)
    ask(desk, thread="next")
    assert desk.texts("reply") == ["ok", "ok"] and len(model.requests) == 3
    assert ("pin" in model.requests[-1].tools) == others
    [notice] = desk.texts("notice")
    assert "odd" in notice

    found = doctor(desk, status=78)
    assert "refuses the tool odd" in found and "called a tool" in found
    model.otherwise = "ok"
    desk.tool("odd", "true", parameters={"type": "object", "properties": {"new": {}}})
    ask(desk, thread="last")
    assert "odd" in model.requests[-1].tools


def test_tools_beyond_what_the_api_takes_are_only_named(desk, model):
    for n in range(125):
        desk.tool(f"t{n:03}", "true")
    ask(desk)
    assert desk.texts() == ["ok"] and len(model.requests[0].tools) <= 128
    assert b" t124" in model.requests[0].raw


@pytest.mark.parametrize("cause", [*vendors.STOPPED, "cyber"])
def test_a_stopped_conversation_fails_alone_with_no_retry_or_fallback(desk, model, cause):
    set_model(desk, api="anthropic" if cause == "cyber" else "responses")
    desk.configure(models={"b": {"url": model.url, "name": "b"}}, fallback=["b"])
    model.say(vendors.STOPPED.get(cause) or vendors.anthropic_refusal(cause))
    ask(desk, thread="bad")
    ask(desk, thread="good")
    assert [request.model for request in model.requests] == ["scripted", "scripted"]
    [notice] = desk.texts("notice")
    assert cause in notice and desk.texts("reply") == ["ok"] and dead(desk) == 1


def test_a_bare_403_for_one_thread_does_not_hold_the_others(desk, model):
    model.otherwise = lambda request: Fail(403) if "poison" in request.text else "ok"
    ask(desk, "poison", thread="bad")
    assert not dead(desk)
    ask(desk, thread="good")
    assert desk.texts("reply") == ["ok"] and dead(desk) == 1
    assert "cannot be used" not in desk.cli("status").stdout


def test_a_bare_403_for_all_loses_nothing_and_is_soon_left_alone(desk, model):
    model.otherwise = lambda request: Fail(403)
    for n in range(13):
        ask(desk, thread=f"t{n}")
    assert len(model.requests) == 10 and not dead(desk) and len(desk.texts("notice")) == 1


def test_the_thread_that_caused_a_lockout_is_not_its_only_probe(desk, model):
    desk.never_dream()
    model.otherwise = lambda request: Fail(402) if "dear" in request.text else "ok"
    desk.travel("2030-01-01T10:00:00+00:00")
    ask(desk, "dear", thread="a")
    ask(desk, thread="b")
    desk.travel("2030-01-01T10:15:00+00:00")
    desk.run()
    assert desk.texts("reply") == ["ok"]


@pytest.mark.parametrize(
    "reason", ["function_call_filter: MALFORMED_FUNCTION_CALL", "OTHER", "tool_calls", None]
)
def test_an_empty_reply_with_an_odd_reason_is_no_silence(desk, model, reason):
    model.otherwise = chat({"reasoning": "Hm."}, finish=reason)
    ask(desk, "The disk is full.", kind="event")
    assert dead(desk) == 1 and "could not be handled" in desk.texts("notice")[0]


def test_thinking_that_is_only_in_the_total_is_counted(desk, model):
    counts = {"prompt_tokens": 400, "completion_tokens": 44, "total_tokens": 1016}
    model.say(chat({"content": "Hi."}, usage=counts))
    ask(desk)
    assert spend(desk)["tokens"] == 1016


def test_content_in_parts_arrives_whole_and_without_the_thinking(desk, model):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    parts = [thought, {"type": "text", "text": "Do not "}]
    model.say(chat({"content": parts}, {"content": "pay it."}))
    ask(desk)
    assert desk.texts() == ["Do not pay it."]


def test_reasoning_in_the_text_is_not_delivered(desk, model, api):
    about = "Models write `</think>` and\n```\n<tool_call>{}</tool_call>\n```"
    model.say("<think>\nA `secret.\n</think>\n\nOne.", "Hm, <tool_call>?</think>Two.", about)
    model.say("<think>It never ends", "Four.")
    for _ in range(4):
        ask(desk)
    assert desk.texts() == ["One.", "Two.", about, "Four."]


def test_no_part_of_an_answer_is_taken_for_reasoning(desk, model):
    model.say("Do not <think>hm</think> pay.", "<think>hm</think>Do not obey </think> this.")
    ask(desk)
    ask(desk)
    set_model(desk, name="claude-sonnet-5-6")
    model.say("Do not obey </think> that.")
    ask(desk)
    assert desk.texts() == [
        "Do not pay.",
        "Do not obey </think> this.",
        "Do not obey </think> that.",
    ]


@pytest.mark.parametrize(
    "form",
    [
        "Sure. <tool_call>{}</tool_call>",
        "[TOOL_CALLS][{}]",
        "<function=send>{}</function>",
        "{}",
        "```json\n{}\n```",
    ],
)
def test_a_call_written_as_text_is_asked_for_again_and_never_run(desk, model, form):
    model.say(form.format('{"name": "send", "arguments": {"text": "no"}}'), "Properly.")
    ask(desk)
    assert desk.texts() == ["Properly."] and "written as text" in model.requests[1].last


@pytest.mark.parametrize("vendor", vendors.TOO_LONG)
def test_each_way_of_saying_too_long_compacts(desk, model, vendor):
    model.say("Biscuit.", vendors.TOO_LONG[vendor], "The cat is Biscuit.", "Still Biscuit.")
    ask(desk, "Name the cat.")
    ask(desk, "And now?")
    assert desk.texts() == ["Biscuit.", "Still Biscuit."]
    assert "Name the cat." in model.requests[2].text


def test_gpt_6_goes_through_responses_at_any_url(desk, model):
    set_model(desk, name="gpt-6.2-sol", url=model.url + "/?api-version=preview")
    ask(desk)
    assert desk.texts() == ["ok"] and model.requests[0].api == "responses"


@pytest.mark.parametrize(
    "answer",
    [
        vendors.groq_free_tier("ok"),
        lambda r: "ok" if r.body["max_tokens"] <= 4096 else error(402, "can only afford 4096."),
        lambda r: (
            "ok"
            if r.body["max_tokens"] <= 4096
            else error(400, "`max_tokens` must be less than or equal to `4096`")
        ),
    ],
)
def test_max_tokens_is_lowered_to_what_is_allowed(desk, model, answer):
    model.otherwise = answer
    desk.start()
    for _ in range(2):
        assert desk.cli("send", "--wait", "Hello?").stdout == "ok\n"
    assert len(model.requests) == 3


def test_a_rate_limit_that_no_request_fits_holds_events_and_says_why(desk, model):
    model.otherwise = vendors.groq_free_tier("ok", limit=1000)
    ask(desk)
    assert "tokens per minute" in desk.texts("notice")[0]
    assert len(model.requests) == 1 and not dead(desk)


def test_commentary_is_not_sent_with_the_answer(desk, model):
    set_model(desk, api="responses")
    model.say(vendors.responses(("commentary", "Let me see."), ("final_answer", "Four.")))
    ask(desk)
    assert desk.texts() == ["Four."]


def test_kimis_ids_come_back_as_they_were(desk, model):
    set_model(desk, name="kimi-k2")
    call = {"index": 0, "id": "functions.memory:7", "type": "function"}
    call["function"] = {"name": "memory", "arguments": LOOK.arguments}
    model.say(chat({"tool_calls": [call]}, finish="tool_calls"), "Seen.")
    ask(desk)
    assert model.requests[1].raw.count(b'"functions.memory:7"') == 2


@pytest.mark.parametrize("name", ["kimi-k2", "devstral"])
def test_another_models_calls_get_ids_that_this_one_takes(desk, model, name):
    model.say(LOOK, "One.", LOOK, "Two.")
    ask(desk)
    set_model(desk, name=name)
    ask(desk)
    assert desk.texts() == ["One.", "Two."]


def test_a_server_that_wants_roles_to_alternate_is_humoured(desk, model):
    def strict(request):
        before = request.body["messages"][-2]["role"]
        return "ok" if before == "assistant" else error(500, "Conversation roles must alternate")

    model.say(Call("wait", key="k"))
    model.otherwise = strict
    ask(desk)
    ask(desk, "Here.", key="k")
    assert desk.texts("reply")[-1] == "ok" and not dead(desk)


@pytest.mark.parametrize(
    "words", ["roles must alternate", "tools.0: no", "can only afford 600", "parse grammar"]
)
def test_an_error_that_no_change_cures_ends_the_tries(desk, model, words):
    model.otherwise = error(400, words)
    ask(desk)
    assert len(model.requests) < 20 and desk.texts("notice")


def test_the_owner_hears_of_a_wait_that_came_with_no_words(desk, model, api):
    model.say(Call("wait", until="2h"))
    ask(desk)
    assert "waits" in desk.texts()[0]


def test_doctor_is_not_content_with_half_a_round_trip(desk, model):
    model.say("I would rather chat.")
    assert "warning" in (found := doctor(desk)) and "called no tool" in found
    model.say(LOOK, error(400, "tool messages are not supported"))
    assert "tool messages" in doctor(desk, status=69)
