"""The scripted model speaks the real formats. Needs tests/peers/install-model-sdks."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


@pytest.mark.parametrize("wire", ["anthropic", "openai", "responses"])
def test_official_sdk_holds_a_conversation_with_the_scripted_model(wire):
    python = HERE.parents[1] / "build/peers/model-sdks/bin/python"
    environment = {"PYTHONPATH": str(HERE.parent / "e2e")}
    subprocess.run([python, HERE / "model_sdks.py", wire], env=environment, check=True)
