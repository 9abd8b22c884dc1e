"""A tool gets the arguments that the model meant, or does not run."""

import json

import pytest
from scripted import Call, Reply


def results(desk, model, *calls):
    model.say(Reply(*calls), "Done.")
    desk.drop("Go.")
    desk.run()
    return model.requests[-1].results


def echo(desk, **properties):
    desk.tool("echo", "cat", risk="L0", parameters={"properties": properties})


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_numbers_reach_the_tool_as_they_were_written(desk, model, api):
    desk.configure(api)
    echo(desk)
    written = '{"a":1736000000.123456,"b":0.1,"c":9007199254740993}'
    assert results(desk, model, Call.garbled("echo", written)) == [written]


def test_a_number_that_would_lose_digits_is_refused_by_name(desk, model):
    echo(desk)
    model.say(Call.garbled("echo", '{"a":12345678901234567891}'), "Sorry.")
    desk.drop("Go.")
    desk.run()
    assert "12345678901234567891 does not fit in 64 bits" in model.requests[-1].text


def test_the_owner_approves_the_number_that_the_tool_gets(desk, model):
    desk.tool("pay", "cat", parameters={"properties": {"at": {"type": "number"}}})
    model.say(Call("pay", at="1736000000.123456"), "Asked.", "Paid.")
    desk.drop("Go.")
    desk.run()
    [request] = desk.pending()
    assert "at: 1736000000.123456\n" in request.read_text()
    desk.decide(request)
    desk.run()
    assert '{"at":1736000000.123456}' in model.requests[-1].text


def test_what_a_keyword_refuses_runs_nothing(desk, model):
    capped = {"if": {"minimum": 100}, "then": {"maximum": 500}}
    echo(desk, a={"uniqueItems": True}, b={"multipleOf": 5}, c=capped)
    refusals = results(desk, model, Call("echo", a=[1, 1]), Call("echo", b=7), Call("echo", c=999))
    assert len(refusals) == 3 and all("did not run" in text for text in refusals)


def test_arguments_are_taken_as_meant_before_the_gate_sees_them(desk, model):
    echo(desk, all={"type": "boolean"}, sum={"type": "number"}, note={"type": "string"})
    desk.configure(
        policy={"echo": [{"args": {"sum": {"max": 10}}, "action": "allow"}, {"action": "deny"}]}
    )
    small, large = results(
        desk, model, Call("echo", all="true", sum="5", note=None), Call("echo", sum="50")
    )
    assert json.loads(small) == {"all": True, "sum": 5} and "50" not in large
    assert json.loads(desk.cli("tool", "echo", '{"sum": "5"}').stdout) == {"sum": 5}


def test_the_owner_is_told_once_what_is_not_checked(desk, model):
    echo(desk, a={"$ref": "https://example.com/a.json"}, b={"maxlength": 3})
    desk.run()
    desk.run()
    [notice] = desk.texts("notice")
    assert "properties.a.$ref" in notice and "did you mean maxLength" in notice
