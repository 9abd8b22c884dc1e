"""Calls that are cancelled half-way, or whose server misbehaves at the edges."""

import json
import socket

import pytest
from harness import until
from scripted import Call
from test_mcp import Mock, results_of, tool


@pytest.fixture
def mock(desk):
    server = Mock(desk)
    server.offer(tool("hang"), tool("give"))
    server.add()
    server.trust()
    return server


def test_cancel_tells_an_mcp_server_which_request_to_drop(desk, model, mock):
    model.say(Call("mock_hang"))
    desk.start()
    desk.drop("Go.")
    (call,) = until(lambda: mock.heard("tools/call"))
    desk.cli("cancel", "main")
    (notice,) = until(lambda: mock.heard("notifications/cancelled"))
    assert notice["params"]["requestId"] == call["id"]


def test_a_pin_that_names_two_servers_fails_its_call(desk, model, mock):
    pin = desk / "tools/mock_give/tool.md"
    pin.write_text(pin.read_text().replace("mcp:\n", "mcp:\n  url: http://127.0.0.1:1/\n"))
    (result,) = results_of(desk, model, Call("mock_give"))
    assert "give either command or url" in result


def test_trying_an_mcp_tool_names_what_is_not_text(desk, mock):
    image = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
    done = desk.cli("tool", "mock_give", json.dumps({"result": {"content": [image]}}))
    assert done.stdout == "[image.png: 3 bytes]\n"


def test_an_mcp_server_that_outstays_its_input_is_stopped(desk, model, mock):
    pin = desk / "tools/mock_give/tool.md"
    linger = 'command: ["sh", "-c", "\\"$@\\"; sleep 600", "sh", '
    assert "command: [" in pin.read_text()
    pin.write_text(pin.read_text().replace("command: [", linger))
    given = {"content": [{"type": "text", "text": "Here."}]}
    assert results_of(desk, model, Call("mock_give", result=given)) == ["Here."]


def test_cancel_ends_a_search_that_waits_for_its_embedding(desk, model):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        desk.configure(embeddings={"url": url, "name": "slow"})
        desk.write("memory/notes/car.md", "The Subaru is blue.")
        model.say(Call("search", query="car"))
        desk.start()
        desk.drop("Go.")
        until(lambda: any(record["type"] == "reply" for record in desk.transcript()))
        desk.cli("cancel", "main")
        until(lambda: any(record["type"] == "end" for record in desk.transcript()))
    (result,) = [record for record in desk.transcript() if record["type"] == "result"]
    assert "cancelled" in result["text"]
