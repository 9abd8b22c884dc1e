import socket

import pytest
import yaml

KEY = "sk-test-0123456789"


def model_of(desk):
    return (yaml.safe_load((desk / "nightdesk.yaml").read_text()) or {}).get("model")


@pytest.fixture
def nowhere():
    """An address that is ours, and at which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def test_init_makes_a_private_desk_that_answers_through_the_server_it_found(bare, model):
    bare.env["OLLAMA_HOST"] = bare.env["OLLAMA_HOST"].removeprefix("http://")
    assert f"scripted at {model.url}" in bare.cli("init").stdout
    assert bare.path.stat().st_mode & 0o777 == 0o700
    assert bare.git("status", "--porcelain") == ""

    model.say("Hello.")
    assert bare.cli("send", "--wait", "Hi").stdout.strip() == "Hello."


def test_a_clone_has_the_tracked_folders_and_no_secret(bare):
    bare.env["ANTHROPIC_API_KEY"] = KEY
    bare.cli("init")
    clone = bare.home / "clone"
    bare.git("clone", "-q", ".", clone)
    for folder in ["approvals/pending", "approvals/closed", "timers", "tools", "memory/notes"]:
        assert (clone / folder).is_dir()
    assert not (clone / "secrets").exists()
    assert KEY not in bare.git("log", "-p")
    bare.cli("init", clone)
    assert clone.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    "provider", "anthropic openai openrouter gemini deepseek mistral groq xai moonshot".split()
)
def test_init_prefers_a_key_and_keeps_it_for_cron(bare, model, provider):
    variable = f"{provider.upper()}_API_KEY"
    bare.env[variable] = KEY
    said = bare.cli("init").stdout
    assert KEY not in said and f"secrets/{variable}" in said and "no known price" not in said
    assert model_of(bare)["provider"] == provider
    assert (bare / "secrets" / variable).read_text() == KEY + "\n"
    assert model.connections == 0


@pytest.mark.parametrize(
    "name, provider",
    [("claude-next", "anthropic"), ("gpt-next", "openai"), ("acme/next", "openrouter")],
)
def test_of_several_keys_init_takes_the_one_that_serves_the_named_model(bare, name, provider):
    bare.env |= {f"{each}_API_KEY": KEY for each in ("ANTHROPIC", "OPENAI", "OPENROUTER")}
    bare.cli("init", "--model", name)
    assert (model_of(bare)["provider"], model_of(bare)["name"]) == (provider, name)


def test_a_key_stays_with_the_server_that_it_was_set_for(bare, model):
    bare.env |= {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": model.url + "/"}
    bare.cli("init")
    assert (model_of(bare)["url"], model_of(bare)["key"]) == (model.url, "OPENAI_API_KEY")


def test_without_a_model_init_says_what_to_do_and_later_fills_one_in(bare, nowhere):
    server, bare.env["OLLAMA_HOST"] = bare.env["OLLAMA_HOST"], nowhere
    said = bare.cli("init").stdout
    assert nowhere in said and "ANTHROPIC_API_KEY" in said
    assert model_of(bare) is None

    mine = b"\xef\xbb\xbf# mine\r\nworkers: 2"
    bare.write("nightdesk.yaml", mine)
    bare.env["OLLAMA_HOST"] = server
    bare.cli("init")
    assert (bare / "nightdesk.yaml").read_bytes().startswith(mine)
    assert model_of(bare)["name"] == "scripted"


def test_init_again_changes_nothing(bare):
    bare.cli("init")
    (bare / "memory/instructions.md").unlink()
    bare.env["ANTHROPIC_API_KEY"] = KEY
    assert "already a desk" in bare.cli("init").stdout
    assert bare.git("status", "--porcelain") == " D memory/instructions.md\n"
    assert [path.name for path in (bare / "secrets").iterdir()] == [".git"]


def test_init_keeps_what_was_prepared_but_takes_over_no_other_folder(bare):
    bare.write("memory/instructions.md", "Mine.\n")
    bare.cli("init")
    assert (bare / "memory/instructions.md").read_text() == "Mine.\n"

    assert "other files" in bare.cli("init", bare.home, status=73).stderr
    assert not (bare.home / ".git").exists()


def test_init_refuses_a_named_model_that_the_server_lacks(bare, model):
    refused = bare.cli("init", "--url", model.url, "--model", "other", status=69)
    assert "no model other" in refused.stderr
    bare.cli("init", "--url", model.url, "--model", "scripted")
    assert model_of(bare)["name"] == "scripted"
