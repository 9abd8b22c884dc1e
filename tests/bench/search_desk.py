"""A throwaway desk for the search benchmarks."""

import contextlib
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import BUILD, Desk  # noqa: E402
from scripted import ScriptedModel  # noqa: E402

NIGHTDESK = BUILD / "nightdesk"


@contextlib.contextmanager
def new_desk():
    with tempfile.TemporaryDirectory() as home, ScriptedModel() as model:
        desk = Desk(Path(home), model)
        desk.cli("init")
        desk.configure()
        try:
            yield desk
        finally:
            desk.close()
