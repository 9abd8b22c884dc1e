"""What other people's senders, servers and installations really do."""

import base64
import shutil
import time

import mcp_mock
import pytest
from harness import Note, until
from scripted import Call, Reply, response
from test_mcp import mock, results_of, tool
from test_webhooks import KEY, listening, settled, standard

__all__ = ["mock"]


def test_svix_names_for_the_standard_headers_are_taken(desk, model):
    desk.write("secrets/SVIX", f"whsec_{base64.b64encode(KEY).decode()}\n")
    site = listening(desk, shop={"scheme": "standard", "secret": "SVIX"})
    signed = standard("{}", int(time.time()))
    headers = {name.replace("Webhook", "svix"): value for name, value in signed.items()}
    assert site.hook("shop", "{ }", headers).status == 401
    assert [site.hook("shop", "{}", headers).status for _ in "12"] == [200, 200]
    settled(site)
    assert len(model.requests) == 1


@pytest.mark.parametrize("place, granted", [(".pyenv/3", ".pyenv/3"), (".local", None)])
def test_a_venv_gets_the_interpreter_that_it_links_to(desk, mock, place, granted):
    base, venv = desk.home / place / "bin/python3", desk.home / "venv"
    for folder in (base.parent, venv / "bin"):
        folder.mkdir(parents=True)
    shutil.copy("/usr/bin/python3", base)
    (venv / "bin/python").symlink_to(base)
    (venv / "pyvenv.cfg").write_text(f"home = {base.parent}\n")
    mock.offer(tool("a"))
    command = [venv / "bin/python", "-S", mcp_mock.__file__, mock.folder]
    desk.cli("mcp", "add", "mock", "--write", mock.folder, "--", *command)
    read = Note(desk / "tools/mock_a/tool.md")["read"]
    assert read[:2] == [str(venv), str(desk.home / granted if granted else base)]


def test_a_redirect_from_an_mcp_server_is_shown_and_not_followed(desk, model, monkeypatch):
    moved = response(307, b"", headers=["Location: /mcp"])
    monkeypatch.setattr(model, "_route", lambda *_: moved)
    said = desk.cli("mcp", "add", "s", model.url + "/mcp/", status=None).stderr
    assert f"redirect to {model.url.removesuffix('/v1')}/mcp," in said


def test_structured_content_is_passed_on_unless_the_text_repeats_it(desk, model, mock):
    mock.offer(tool("give"))
    mock.add()
    mock.trust()
    given = [("Found 1.", {"n": 1}), ('{ "n": 1 }', {"n": 1}), ("Hi", {"result": "Hi"})]
    calls = [Call("mock_give", result=mcp_mock.text(t, structuredContent=s)) for t, s in given]
    assert results_of(desk, model, Reply(*calls)) == ['Found 1.\n{"n":1}', '{ "n": 1 }', "Hi"]


@pytest.fixture
def embedded(desk, model):
    """The texts that an endpoint has embedded, at 1,000 tokens and $1 a request."""
    texts = []

    def embed(asked):
        texts.extend(asked["input"])
        return {"data": [{"embedding": [1]} for _ in asked["input"]]} | {
            "usage": {"prompt_tokens": 1000}
        }

    model.pages["/v1/embeddings"] = embed
    desk.configure(embeddings={"url": model.url, "name": "e", "price": {"input": 1000}})
    desk.write("memory/notes/car.md", "The Subaru is blue.")
    return texts


def usd(desk):
    return desk.json("status")["spend"]["usd"]


def test_embeddings_count_against_the_days_limit_whoever_asks(desk, model, embedded):
    desk.configure(limits={"day_usd": 3})
    desk.cli("search", "Subaru")
    model.say(Call("search", query="Subaru"))
    desk.drop("Which car?")
    desk.run()
    assert usd(desk) == pytest.approx(3)

    sent = len(embedded)
    found = desk.cli("search", "Subaru")
    assert "today's budget" in found.stderr and "blue" in found.stdout and len(embedded) == sent


def test_embedding_in_the_background_leaves_half_the_budget_for_runs(desk, embedded):
    desk.configure(limits={"day_usd": 4})
    for n in range(200):
        desk.write(f"memory/notes/{n}.md", f"Note {n}.")
    desk.start()
    until(lambda: "today's budget" in desk.log.read_text())
    assert usd(desk) == pytest.approx(2)


def test_remote_embeddings_without_a_price_are_not_free(desk, model, embedded):
    desk.configure(embeddings={"url": model.url, "name": "e", "remote": True})
    desk.cli("search", "Subaru")
    desk.run()
    assert usd(desk) > 0 and "no known price" in desk.cli("status").stdout
