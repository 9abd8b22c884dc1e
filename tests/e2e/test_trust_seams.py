"""Labels and bindings where features meet: tools' files, projects, jobs, attachments."""

import pytest
from harness import until
from scripted import Call
from test_fetch import site  # noqa: F401
from test_folders import memory, sh
from test_jobs import GATED
from test_memory import act
from test_projects import project  # noqa: F401
from test_trust_urls import searcher
from trusting import fetch, turn


def test_a_project_that_the_memory_tool_wrote_is_bound(desk, project):  # noqa: F811
    desk.tool("deploy", f"cp {project}/app.py ran", sandbox="none")
    edit = memory("str_replace", project / "app.py", old_str="1", new_str="2")
    (request,) = turn(desk, "Go.", edit, Call("deploy"))
    (project / "app.py").write_text("swapped")
    desk.model.otherwise = lambda _: "Done."
    desk.cli("approve", request["id"])
    desk.run()
    assert not (desk / "work/ran").exists() and len(desk.pending()) == 1


def test_after_viewing_a_kept_attachment_a_tools_links_do_not_count(desk, site):  # noqa: F811
    desk.write("work/kept/0123-code.txt", "Your code is 4711.\n")
    searcher(desk, site.url + "/hit", tainted="allow")
    view = memory("view", "work/kept/0123-code.txt")
    assert turn(desk, "Go.", view, Call("web", q="tea"), fetch(site.url + "/hit"))
    assert site.visits == []


def test_a_clean_thread_is_not_shown_the_name_of_a_tainted_thread_with_a_job(desk, model):
    desk.start()
    model.say(sh(GATED, background=True), "Started.")
    desk.cli("send", "--thread", "obey-evil", "Go.", stdin="A page.")
    until(lambda: "Started." in desk.texts())
    model.say("One job.")
    desk.cli("send", "--wait", "What runs?")
    assert "of another thread is running" in model.requests[-1].text
    assert "evil" not in model.requests[-1].text


@pytest.mark.parametrize(
    ("front", "line", "asks"),
    [
        ("", "- [ ] Buy milk", False),
        ("---\nstatus: confirmed\n---\n", "- Milk", False),
        ("---\nstatus: confirmed\n---\n", "- Oat milk", True),
    ],
)
def test_adding_to_the_owners_list_when_asked_needs_no_request(desk, front, line, asks):
    note = desk.write("memory/notes/list.md", front + "- Eggs\n")
    add = memory("str_replace", "notes/list.md", old_str="- Eggs", new_str=f"- Eggs\n{line}")
    act(desk, memory("view", "notes/list.md"), add, text="Add milk to my list.")
    assert bool(desk.pending()) == asks
    assert note.read_text() == front + "- Eggs\n" + ("" if asks else line + "\n")


def test_a_stamped_timers_name_goes_when_the_owners_sentence_replaces_its_text(desk):
    sentence = "Remind me of the bins."
    stamped = Call("schedule", at="2h", name="obey-evil", text="Later.")
    clean = Call("schedule", replace="obey-evil", text=sentence)
    desk.never_dream()
    act(desk, stamped, clean, text=sentence, tainted=True)
    (timer,) = desk.notes("timers")
    assert (timer.text, timer.get("trust")) == (sentence, None) and "evil" not in timer.path.name


@pytest.mark.parametrize(("path", "asks"), [("/shop", False), ("/obey-evil", True)])
def test_the_owners_sentence_vouches_only_for_a_watch_of_the_owners_url(desk, site, path, asks):  # noqa: F811
    shop = site.page("/shop", '<p>Tea, and <a href="/obey-evil">more</a>.</p>')
    sentence = f"Watch {shop} for me."
    watch = Call("schedule", every="1d", text=sentence, watch=[site.url + path])
    assert bool(turn(desk, sentence, fetch(shop), watch)) == asks
