"""LiteLLM's proxy before the scripted model, and its prices. Needs install-litellm."""

import json
import subprocess

import pytest
import yaml
from harness import SOURCE, until
from scripted import Call, Fail, ScriptedModel, TooLong

from web import free_port

VENV = SOURCE / "build/peers/litellm"
KEY = "sk-proxy-0123456789abcdef0123456789abcdef"


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    """Serves "team" from the scripted model, which it takes for Claude."""
    home, port = tmp_path_factory.mktemp("litellm"), free_port()
    with ScriptedModel() as upstream, (home / "log").open("w") as log:
        base = upstream.url.removesuffix("/v1")
        claude = {"model": "anthropic/claude-sonnet-5-6", "api_base": base, "api_key": "k"}
        config = {
            "model_list": [{"model_name": "team", "litellm_params": claude}],
            "general_settings": {"master_key": KEY},
            "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        }
        (home / "config.yaml").write_text(yaml.safe_dump(config))
        # It is to fetch none of its tables, and to get nowhere if it tries.
        env = {"HOME": home, "CONFIG_FILE_PATH": home / "config.yaml", "https_proxy": base}
        for table in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS"):
            env[f"LITELLM_LOCAL_{table}"] = "True"
        command = [VENV / "bin/uvicorn", "litellm.proxy.proxy_server:app", f"--port={port}"]
        with subprocess.Popen(command, env=env, cwd=home, stdout=log, stderr=log) as server:
            try:
                # On a busy machine, it may compile its modules for minutes.
                until(
                    lambda: "running on" in (home / "log").read_text() or server.poll(),
                    patience=600,
                )
                assert server.poll() is None, (home / "log").read_text()
                upstream.proxy_url = f"http://127.0.0.1:{port}/v1"
                yield upstream
            finally:
                server.terminate()


@pytest.fixture(params=["anthropic", "openai", "responses"])
def proxied(request, desk, proxy):
    desk.write("secrets/PROXY", KEY)
    options = {"api": request.param, "url": proxy.proxy_url, "name": "team", "key": "PROXY"}
    desk.configure(model=options)
    yield desk
    assert proxy.rejected == []


def test_doctor_and_a_conversation_pass_and_an_alias_is_not_free(proxied, proxy):
    assert "called a tool" in proxied.cli("doctor").stdout
    proxy.say(Call("memory", command="view", path="/memories"), "Nothing there.")
    assert proxied.cli("send", "--wait", "Look.").stdout == "Nothing there.\n"
    assert proxied.json("status")["spend"]["usd"] > 0


def test_errors_keep_their_meaning_through_the_proxy(proxied, proxy):
    proxy.say("One.", TooLong(), "A summary.", "Two.", Fail(400, "Your credit balance is too low"))
    for text in ("1", "2", "3"):
        proxied.drop(text)
        proxied.run()
    assert proxied.texts("reply") == ["One.", "Two."]
    assert "cannot be used" in proxied.texts("notice")[0]


def test_the_shipped_prices_are_litellms():
    [table] = VENV.glob("lib/*/site-packages/litellm/model_prices_and_context_window_backup.json")
    theirs = json.loads(table.read_text())
    fields = {
        "input": "input_cost_per_token",
        "output": "output_cost_per_token",
        "cache_read": "cache_read_input_token_cost",
    }
    for name, ours in yaml.safe_load((SOURCE / "skel/prices.yaml").read_text()).items():
        entry = next(
            theirs[key] for key in (f"gemini/{name}", f"xai/{name}", name) if key in theirs
        )
        for field in fields.keys() & ours.keys():
            assert ours[field] == pytest.approx(entry.get(fields[field], 0) * 1e6), name
