"""A real model: the starter of scripts/local-model, or $LIVE_MODEL from Ollama's library."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import harness  # noqa: E402

# A model on two cores reads a prompt for longer than a scripted one takes for a whole test.
harness.PATIENCE = 600


def local_model(*args):
    script = harness.SOURCE / "scripts/local-model"
    return subprocess.run([script, *args], stdout=subprocess.PIPE, text=True, check=False)


@pytest.fixture(scope="session")
def model():
    was_running = local_model("status").returncode == 0
    try:
        served = local_model("serve", os.environ.get("LIVE_MODEL", "smollm2-starter"))
        served.check_returncode()
        url, name = served.stdout.split()
        yield SimpleNamespace(url=url, name=name)
    finally:
        if not was_running:
            local_model("stop")


@pytest.fixture(params=["anthropic", "openai", "responses"])
def desk(request, tmp_path, model):
    desk = harness.Desk(tmp_path, model)
    desk.cli("init", "--url", model.url, "--model", model.name)
    desk.config = harness.yaml.safe_load((desk / "nightdesk.yaml").read_text())
    desk.configure(api=request.param)
    yield desk
    for transcript in sorted((desk / "spool/threads").glob("*.jsonl")):
        print(desk.cli("show", transcript.stem).stdout)
    desk.close()
