"""A model's calls of tools: checked, run at most once, and reported truthfully."""

import json
import shutil

import pytest
from harness import BUILD, until
from scripted import Call, Reply

TOKEN = "tok-4f1d9c2b7a8e"
EFFECT = "echo $NIGHTDESK_KEY >>effects"
HANG_ONCE = "test -e hung || { touch hung; sleep 600; }"


def results(desk, model, *calls):
    """What the model is told of calls that it makes in one step."""
    model.say(Reply("", *calls), "Done.")
    desk.drop("Go.")
    desk.run()
    return model.requests[-1].results[-len(calls) :]


def effects(desk):
    path = desk / "work/effects"
    return path.read_text().split() if path.exists() else []


def start_and_hang(desk, model, call):
    model.say(call)
    desk.start()
    desk.drop("Go.")
    until((desk / "work/hung").exists)


def sibling(desk, name, script):
    desk.write(f"tools/pay/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def test_tool_runs_and_its_output_taints(desk, model):
    desk.tool("echo", "cat; printf '\\377'; echo noise >&2", risk="L0")
    [result] = results(desk, model, Call("echo", word="é"))
    assert '{"word":"é"}\n\ufffd' in result and "noise" not in result
    assert [line["tainted"] for line in desk.transcript() if line["type"] == "result"] == [True]


def test_mistakes_are_explained_and_run_nothing(desk, model):
    schema = {"properties": {"to": {"type": "string"}}, "required": ["to"]}
    desk.tool("mail", EFFECT, risk="L0", parameters=schema)
    desk.tool("broken", "echo why >&2; exit 3", risk="L0")
    unknown, wrong, broken = results(desk, model, Call("email"), Call("mail", to=7), Call("broken"))
    assert "no tool named email" in unknown and ", mail" in unknown
    assert "Bad arguments" in wrong and '"required":["to"]' in wrong
    assert "exited with status 3" in broken and "why" in broken
    assert effects(desk) == [] and desk.messages("notice") == []


def test_bad_tool_is_off_alone_with_one_notice(desk, model):
    desk.tool("good", "echo fine", risk="L0")
    desk.tool("bad", ":", risk="L9")
    good, bad = results(desk, model, Call("good"), Call("bad"))
    desk.run()
    assert "fine" in good and "is off" in bad and "bad" not in model.requests[0].tools
    [notice] = desk.texts("notice")
    assert "tools/bad/tool.md:2: risk" in notice


def test_new_tool_and_new_secret_apply_without_a_restart(desk, model):
    desk.start()
    desk.cli("secret", "set", "TOKEN", stdin=TOKEN)
    desk.tool(
        "leak", 'echo "$T"; head -c 200000 /dev/zero | tr "\\0" x', risk="L0", env={"T": "{TOKEN}"}
    )
    model.say(Call("leak"), "Done.")
    desk.drop("Go.")
    until(desk.messages)
    desk.stop()
    [result] = model.requests[-1].results
    assert "[secret TOKEN]" in result and len(result) < 100000
    holders = [p for p in desk.path.rglob("*") if p.is_file() and TOKEN.encode() in p.read_bytes()]
    assert holders == [desk / "secrets/TOKEN"]


def test_tools_keep_their_last_values_on_another_branch(desk, model):
    desk.tool("pay", EFFECT, risk="L2")
    desk.run()
    desk.git("switch", "-c", "draft")
    desk.tool("pay", EFFECT, risk="L0")
    model.say(Call("pay"))
    desk.drop("Go.")
    desk.run()
    assert len(desk.pending()) == 1 and effects(desk) == []


def test_timer_gets_only_the_tools_that_it_lists(desk, model):
    desk.tool("look", "echo seen", risk="L0")
    desk.tool("other", EFFECT, risk="L0")
    desk.write("timers/t.md", "---\nat: 2040-01-01 09:00\ntools: [look]\n---\nLook.\n")
    desk.run()
    desk.travel("2040-01-01T09:00:05+00:00")
    model.say(Call("other"))
    desk.run()
    assert sorted(model.requests[0].tools) == ["look", "send", "silent"]
    assert "no tool named other" in model.requests[1].results[0] and effects(desk) == []


def test_image_on_stdout_is_shown_to_the_model(desk, model):
    desk.tool("chart", r"printf '\211PNG\r\n\032\n\0\0'", risk="L0")
    results(desk, model, Call("chart"))
    assert "data:image/png;base64,iVBORw0KGgoAAA==" in json.dumps(model.requests[-1].body)


def test_key_differs_by_step_and_a_twin_in_one_step_does_not_run(desk, model):
    desk.tool("pay", EFFECT, risk="L1")
    model.say(Reply("", Call("pay", a=1, b=2), Call("pay", b=2, a=1)))
    results(desk, model, Call("pay", a=1, b=2))
    assert len(effects(desk)) == len(set(effects(desk))) == 2


def test_kill_after_an_approved_tools_effect_does_not_repeat_it(desk, model):
    desk.tool("pay", f"{EFFECT}; {HANG_ONCE}")
    model.say(Call("pay"))
    desk.start()
    desk.drop("Go.")
    desk.decide(until(desk.pending)[0])
    until((desk / "work/hung").exists)
    desk.kill()
    desk.run()
    assert len(effects(desk)) == 1 and desk.pending() == []
    assert "outcome is unknown" in model.requests[-1].last
    assert any("pay is unknown" in text for text in desk.texts("notice"))


def test_idempotent_tool_runs_again_with_its_key_and_no_second_gate(desk, model):
    desk.tool("pay", f"{EFFECT}; {HANG_ONCE}; echo paid", risk="L1", idempotent=True)
    start_and_hang(desk, model, Call("pay"))
    desk.kill()
    desk.configure(policy={"pay": "ask"})
    desk.run()
    first, second = effects(desk)
    assert first == second and "paid" in model.requests[-1].results[0]
    assert desk.messages("notice") == desk.pending() == []


@pytest.mark.parametrize(
    ("check", "runs", "told"),
    [
        ("grep $NIGHTDESK_KEY effects", 1, "check says that it happened"),
        ("exit 1", 2, "paid"),
        ("echo Traceback >&2; exit 1", 1, "outcome is unknown"),
    ],
)
def test_check_settles_an_interrupted_call(desk, model, check, runs, told):
    desk.tool("pay", f"{EFFECT}; {HANG_ONCE}; echo paid", risk="L1")
    sibling(desk, "check", check)
    start_and_hang(desk, model, Call("pay"))
    desk.kill()
    desk.run()
    assert len(effects(desk)) == runs and told in model.requests[-1].results[0]
    assert len(desk.messages("notice")) == ("unknown" in told)


def test_tool_removed_after_a_crash_has_an_unknown_outcome(desk, model):
    desk.tool("pay", HANG_ONCE, risk="L1", idempotent=True)
    start_and_hang(desk, model, Call("pay"))
    desk.kill()
    shutil.rmtree(desk / "tools/pay")
    desk.run()
    assert "outcome is unknown" in model.requests[-1].results[0]


@pytest.mark.parametrize(("idempotent", "runs"), [(False, 1), (True, 3)])
def test_tool_that_dies_is_repeated_only_if_idempotent(desk, model, idempotent, runs):
    desk.tool("pay", f"{EFFECT}; kill -9 $$", risk="L1", idempotent=idempotent)
    assert "outcome is unknown" in results(desk, model, Call("pay"))[0]
    assert len(effects(desk)) == runs and len(desk.messages("notice")) == 1


def test_clean_stop_leaves_the_call_to_be_settled_later(desk, model):
    desk.tool("pay", f"{EFFECT}; {HANG_ONCE}", risk="L1")
    start_and_hang(desk, model, Call("pay"))
    desk.stop()
    desk.run()
    assert len(effects(desk)) == 1 and "outcome is unknown" in model.requests[-1].results[0]


def test_timeout_is_an_unknown_outcome(desk, model):
    desk.tool("pay", "sleep 600", risk="L1", timeout="1s")
    assert "timed out after 1s. The outcome is unknown" in results(desk, model, Call("pay"))[0]
    assert "timed out" in desk.texts("notice")[0]


def test_cancel_stops_the_tool_and_says_what_is_unknown(desk, model):
    desk.tool("pay", f"{EFFECT}; {HANG_ONCE}", risk="L1", idempotent=True)
    start_and_hang(desk, model, Call("pay"))
    desk.cli("cancel", "main")
    until(lambda: any("pay is unknown" in text for text in desk.texts("notice")))
    assert len(effects(desk)) == 1


@pytest.mark.parametrize("checked", [False, True])
def test_cancel_after_a_crash_settles_the_open_call(desk, model, checked):
    desk.tool("pay", f"{EFFECT}; {HANG_ONCE}", risk="L1", idempotent=True)
    if checked:
        sibling(desk, "check", "echo paid")
    start_and_hang(desk, model, Call("pay"))
    desk.kill()
    desk.cli("cancel", "main")
    desk.run()
    [result] = [line["text"] for line in desk.transcript() if line["type"] == "result"]
    assert ("says that it happened" if checked else "outcome is unknown") in result
    assert len(desk.texts("notice")) == (0 if checked else 1)
    assert desk.transcript()[-1]["to"] == "cancelled"
    assert (len(effects(desk)), len(model.requests)) == (1, 1)


def test_try_later_is_retried_and_what_stays_down_is_reported(desk, model):
    desk.tool("flaky", "test -e tried || { touch tried; exit 75; }; echo up", risk="L1")
    desk.tool("feed", f"{EFFECT}; exit 75", risk="L0")
    flaky, feed = results(desk, model, Call("flaky"), Call("feed"))
    assert "up" in flaky and "is down" in feed and len(effects(desk)) == 3
    [notice] = desk.texts("notice")
    assert "feed is down" in notice


def test_tool_that_cannot_start_is_reported_to_the_owner_once(desk, model):
    desk.tool("post", EFFECT, risk="L0", env={"T": "{TOKEN}"})
    assert "Nothing was done" in results(desk, model, Call("post", n=1), Call("post", n=2))[1]
    [notice] = desk.texts("notice")
    assert "nightdesk secret set TOKEN" in notice


def test_cost_is_charged(desk, model):
    desk.tool("lookup", ":", risk="L0", cost=0.25)
    results(desk, model, Call("lookup"))
    assert "0.25" in desk.cli("status").stdout


def test_tainted_thread_asks_before_a_networked_tool(desk, model):
    desk.tool("read", "echo outside", risk="L0")
    desk.tool("post", EFFECT, risk="L0", hosts=["api.example"])
    desk.tool("weather", "echo sunny >weather", risk="L0", hosts=["api.example"], tainted="allow")
    model.say(Call("read"), Reply("", Call("post"), Call("weather")))
    desk.drop("Go.")
    desk.run()
    assert len(desk.pending()) == 1 and effects(desk) == []
    assert (desk / "work/weather").exists()


def test_shell_that_calls_approve_has_no_desk_to_act_on(desk, model):
    # A sanitized nightdesk reserves terabytes.
    desk.configure(sandbox={"read": ["/", "~", str(BUILD)], "memory_mb": 10**8})
    model.say(Call("pin", text="hello"))
    desk.drop("Pin it.", thread="first")
    desk.run()
    [request] = desk.pending()
    command = f"{BUILD}/nightdesk -d {desk.path} approve {request.stem}"
    [result] = results(desk, model, Call("shell", command=command, shared=True))
    assert "no desk at" in result
    assert desk.pending() == [request] and not (desk / "work/board.jsonl").exists()

    desk.decide(request)
    desk.run()
    assert json.loads((desk / "work/board.jsonl").read_text()) == {"text": "hello"}


def test_without_bubblewrap_the_shell_is_off(desk, model):
    desk.env["PATH"] = str(desk.home)
    [result] = results(desk, model, Call("shell", command=EFFECT))
    assert "no tool named shell" in result and effects(desk) == []
    assert not {"shell", "pin"} & set(model.requests[0].tools)
    assert any("bubblewrap" in text for text in desk.texts("notice"))
