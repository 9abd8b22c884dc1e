"""The harness and fixtures of the end-to-end tests."""

import runpy
import sys
from pathlib import Path

E2E = Path(__file__).resolve().parents[1] / "e2e"
sys.path.insert(0, str(E2E))

fixtures = runpy.run_path(str(E2E / "conftest.py"))
model, bare, desk = fixtures["model"], fixtures["bare"], fixtures["desk"]
