"""Holds a conversation with the scripted model through one official SDK.

The SDK joins the stream, and its own idea of the reply is what goes back.
"""

import json
import sys

import anthropic
import openai
from scripted import Call, Fail, Reply, ScriptedModel

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


def plain(value, **options):
    return value.model_dump(exclude_none=True, **options)


def messages(url, turns):
    client = anthropic.Anthropic(base_url=url.removesuffix("/v1"), api_key="k", max_retries=0)
    tools = [{"name": "weather", "input_schema": SCHEMA}]
    with client.messages.stream(model="m", max_tokens=99, tools=tools, messages=turns) as stream:
        reply = stream.get_final_message()
    thought, text, call = reply.content
    assert thought.signature and reply.stop_reason == "tool_use"
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "rain"}
    turns += [{"role": "assistant", "content": [plain(block) for block in reply.content]}]
    turns += [{"role": "user", "content": [result]}]
    return text.text, call.input, reply.usage.input_tokens, reply.usage.output_tokens


def chat(url, turns):
    client = openai.OpenAI(base_url=url, api_key="k", max_retries=0)
    tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
    with client.chat.completions.stream(
        model="m", tools=tools, messages=turns, stream_options={"include_usage": True}
    ) as stream:
        reply = stream.get_final_completion()
    message, usage = reply.choices[0].message, reply.usage
    [call] = message.tool_calls
    turns += [plain(message), {"role": "tool", "tool_call_id": call.id, "content": "rain"}]
    arguments = json.loads(call.function.arguments)
    return message.content, arguments, usage.prompt_tokens, usage.completion_tokens


def responses(url, turns):
    client = openai.OpenAI(base_url=url, api_key="k", max_retries=0)
    tools = [{"type": "function", "name": "weather", "parameters": SCHEMA, "strict": False}]
    with client.responses.stream(model="m", tools=tools, input=turns, store=False) as stream:
        reply = stream.get_final_response()
    thought, _, call = reply.output
    assert thought.encrypted_content and reply.status == "completed"
    turns += [plain(item, warnings=False) for item in reply.output]
    turns += [{"type": "function_call_output", "call_id": call.call_id, "output": "rain"}]
    arguments, usage = json.loads(call.arguments), reply.usage
    return reply.output_text, arguments, usage.input_tokens, usage.output_tokens


def converse(step):
    with ScriptedModel() as model:
        reply = Reply("Let me look.", Call("weather", city="Oslo"), usage=(120, 30))
        model.say(reply, reply, Fail(429, "slow down", retry_after=3))
        turns = [{"role": "user", "content": "Will it rain?"}]
        for _ in range(2):
            assert step(model.url, turns) == ("Let me look.", {"city": "Oslo"}, 120, 30)
        assert model.requests[-1].results == ["rain"]
        try:
            step(model.url, turns)
        except (anthropic.RateLimitError, openai.RateLimitError) as error:
            assert "slow down" in error.message and error.response.headers["retry-after"] == "3"
        else:
            raise AssertionError("the SDK saw no error")
        assert model.rejected == []


if __name__ == "__main__":
    converse({"anthropic": messages, "openai": chat, "responses": responses}[sys.argv[1]])
