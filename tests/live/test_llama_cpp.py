"""llama.cpp's server from conda-forge, on the weights that Ollama has."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import harness
import pytest

from web import free_port

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "nightdesk"
WINDOW = 4096


def find_server():
    if found := shutil.which("llama-server"):
        return found
    if not (CACHE / "llama.cpp/bin/llama-server").exists():
        conda = shutil.which("micromamba") or pytest.skip("needs llama-server or micromamba")
        create = [conda, "create", "--quiet", "--yes", "--prefix", CACHE / "llama.cpp"]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, *channel, "llama.cpp=*=cpu*"], check=True)
    return CACHE / "llama.cpp/bin/llama-server"


def weights_of(name):
    library, _, tag = name.partition(":")
    [manifest] = CACHE.glob(f"models/manifests/*/*/{library}/{tag or 'latest'}")
    layers = json.loads(manifest.read_text())["layers"]
    [digest] = [layer["digest"] for layer in layers if layer["mediaType"].endswith(".model")]
    return CACHE / "models/blobs" / digest.replace(":", "-")


@pytest.fixture(scope="module")
def llama(model, tmp_path_factory):
    log, port = tmp_path_factory.mktemp("llama") / "log", free_port()
    command = [find_server(), "--model", weights_of(model.name)]
    command += ["--ctx-size", str(WINDOW), "--parallel", "1", "--port", str(port)]
    command += ["--temp", "0", "--alias", "local"]
    if model.name == "smollm2-starter":
        command += ["--chat-template-file", Path(__file__).with_name("starter.jinja")]
    with log.open("w") as out, subprocess.Popen(command, env={}, stderr=out, stdout=out) as server:
        try:
            harness.until(lambda: "is listening" in log.read_text() or server.poll() is not None)
            assert server.poll() is None, log.read_text()
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
        finally:
            server.terminate()


@pytest.fixture
def desk(tmp_path, llama):
    desk = harness.Desk(tmp_path, llama)
    desk.said = desk.cli("init", "--url", llama.url).stdout
    yield desk
    desk.close()


def test_its_window_is_read_and_it_makes_a_grammar_of_an_awkward_tool(desk):
    assert f"only {WINDOW} tokens" in desk.said
    text = {"type": "string", "maxLength": 100_000, "pattern": r"^(?=\p{L})"}
    desk.tool("find", "true", parameters={"type": "object", "properties": {"$filter": text}})
    found = desk.cli("doctor").stdout
    assert "called a tool, and took its result" in found, found


def test_a_prompt_that_overflows_it_is_compacted(desk):
    config = desk / "nightdesk.yaml"
    config.write_text(config.read_text().replace(f"window: {WINDOW}", "window: 128000"))
    desk.drop(" ".join(f"{n * 7919}" for n in range(700)) + "\nWhat is the capital of France?")
    desk.start()
    harness.until(lambda: any(record["type"] == "compact" for record in desk.transcript()))
    error = next(record for record in desk.transcript() if record["type"] == "error")
    assert "context size" in error["text"] and desk.json("status")["dead_events"] == 0
