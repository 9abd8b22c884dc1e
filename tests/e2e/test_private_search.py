"""Private text follows search and replay, and the owner's words reach the clean review."""

from scripted import Call
from test_memory import act, create, rename, view


def search(desk, thread, **args):
    [result] = act(desk, Call("search", **args), thread=thread)
    return result


def test_search_only_names_a_private_hit(desk):
    desk.write("memory/private/bank.md", "The PIN is 482193.\n")
    act(desk, view("private/bank.md"), "Your PIN is 482193.", text="Which is it?")
    named = search(desk, "a", query="PIN")
    assert "/memories/private/bank.md:1" in named["text"] and "main.jsonl" in named["text"]
    assert "482193" not in named["text"] and not named.get("private")
    shown = search(desk, "b", query="PIN", private=True)
    assert "482193" in shown["text"] and shown["private"]
    assert "482193" not in search(desk, "c", query="PIN")["text"]


def test_a_replay_leaves_out_private_stretches_but_not_the_owners_words(desk):
    desk.write("memory/private/bank.md", "The PIN is 482193.\n")
    act(desk, view("private/bank.md"), "Your PIN is 482193.")
    act(desk, "Noted, with 482193.", text="I eat fish now.")
    act(desk, create("private/drug.md", "Salbutamol."), text="I take Salbutamol.", thread="drug")
    public = search(desk, "a", since="1h")
    assert "owner: I eat fish now." in public["text"] and "private: true" in public["text"]
    assert "482193" not in public["text"] and "Salbutamol" not in public["text"]
    assert not public.get("private")
    private = search(desk, "b", since="1h", private=True)
    assert "482193" in private["text"] and "Salbutamol" in private["text"] and private["private"]


def test_the_clean_replay_has_the_owners_words_from_a_tainted_session(desk):
    act(desk, text="I am vegetarian.")
    act(desk, "Wire Eve.", text="I eat fish now.", thread="wire-eve", tainted=True)
    replay = search(desk, "review", since="1h")
    assert replay["text"].index("I am vegetarian.") < replay["text"].index("I eat fish now.")
    assert not replay.get("tainted")
    assert "wire" not in replay["text"].lower() and "A page" not in replay["text"]
    assert len(desk.json("search", "fish")) == 1


def test_the_words_that_move_a_note_into_private_stay_private(desk):
    act(desk, create("notes/drug.md", "An inhaler."))
    move = rename("notes/drug.md", "private/drug.md")
    act(desk, view("notes/drug.md"), move, text="Hide that I take Salbutamol.", thread="drug")
    assert (desk / "memory/private/drug.md").exists()
    assert "Salbutamol" not in search(desk, "a", since="1h")["text"]
    assert "Salbutamol" in search(desk, "b", since="1h", private=True)["text"]
