"""Search with a real embedding model.

Set NIGHTDESK_EMBEDDINGS to "URL NAME", as tests/live/serve-embeddings prints it.
"""

import os
from types import SimpleNamespace

import pytest
from harness import Desk

ENDPOINT = os.environ.get("NIGHTDESK_EMBEDDINGS", "").split()
pytestmark = pytest.mark.skipif(not ENDPOINT, reason="NIGHTDESK_EMBEDDINGS is not set")

# No question shares a word with its note.
NOTES = {
    "a": ("The Subaru needs new brake pads and an oil change.", "car repairs"),
    "b": ("Peanuts and shellfish give Mina hives.", "which food allergies are there?"),
    "c": ("We land in Lisbon on the 4th; the hotel is by the river.", "Portugal trip"),
    "d": ("The landlord wants 1,400 on the first of each month.", "how much is the rent?"),
    "e": ("Dr Okafor will fill the cavity in my molar.", "dentist appointment"),
}


def test_a_real_model_finds_notes_by_their_meaning(tmp_path):
    desk = Desk(tmp_path, SimpleNamespace(url=ENDPOINT[0]))
    desk.cli("init")
    desk.configure()
    for name, (text, _) in NOTES.items():
        desk.write(f"memory/notes/{name}.md", text)

    def best():
        found = {name: desk.json("search", question) for name, (_, question) in NOTES.items()}
        return [name for name, hits in found.items() if hits and hits[0]["text"] == NOTES[name][0]]

    assert best() == []
    desk.configure(embeddings={"url": ENDPOINT[0], "name": ENDPOINT[1]})
    assert best() == list(NOTES)
