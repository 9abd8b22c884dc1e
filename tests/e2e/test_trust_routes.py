"""Debts and labels on the less usual routes: sub-tasks, kept pages, conditions, updates."""

import pytest
from scripted import Call
from test_fetch import site  # noqa: F401
from test_folders import later, sh, work
from test_subtasks import play, task
from test_trust_urls import searcher
from trusting import PIN, VIEW_PIN, fetch, in_git, keep_pin, turn


def test_a_reminder_that_a_nested_sub_task_sets_is_delivered(desk):
    remind = Call("schedule", at="1h", text="Remind the owner of the bins.")
    play(
        desk,
        main=[task("outer"), "Working.", "Set."],
        outer=[task("inner"), "Waiting.", "It is set."],
        inner=[remind, "I set it."],
    )
    desk.run()
    later(desk, hours=2)
    desk.model.nudges = None
    desk.model.otherwise = lambda _: "Put the bins out."
    desk.run()
    assert desk.texts().count("Put the bins out.") == 1


def test_a_page_that_a_private_thread_fetched_is_kept_private(desk, site):  # noqa: F811
    keep_pin(desk)
    url = site.page("/long", "<p>Some words of a long page.</p>" * 900 + "<p>The last line.</p>")
    turn(desk, f"Read {url}", VIEW_PIN, fetch(url), Call("fetch", url=url, part=2), "Done.")
    assert "The last line." in desk.model.requests[-1].results[-1] and len(site.visits) == 1
    assert not list(desk.path.glob("work/kept/*"))
    assert list((desk / "work/private/kept").iterdir())


@pytest.mark.parametrize("listed", [True, False])
def test_the_output_of_a_condition_that_can_read_private_notes_is_private(desk, listed):
    keep_pin(desk)
    desk.never_dream()
    desk.configure(sandbox={"read": [str(desk / "memory/private")] if listed else []})
    when = f"cat {desk.path}/memory/private/pin.md; echo Looked."
    desk.write("timers/look.md", f"---\nevery: 1h\nwhen: {when}\n---\nNote it.\n")
    desk.run()
    note = f"The number is {PIN}." if listed else "Nothing secret."
    save = Call("memory", command="create", path="notes/copy.md", file_text=note)
    desk.model.say(save, Call("silent"))
    later(desk, minutes=90)
    desk.run()
    assert (PIN in desk.model.requests[0].text) == listed
    assert (note in in_git(desk)) != listed


@pytest.mark.parametrize("personal", [True, False])
@pytest.mark.parametrize("tell", [Call("send", text="It is 4711."), Call("ask", question="4711?")])
def test_a_message_shown_with_the_owners_carries_what_its_thread_read(desk, site, tell, personal):  # noqa: F811
    desk.tool("inbox", "echo Your code is 4711.", risk="L0" if personal else "L1")
    searcher(desk, site.page("/hit", '<p><a href="/more">Tea.</a></p>'), tainted="allow")
    desk.model.say(Call("inbox"), tell)
    desk.model.otherwise = lambda _: Call("silent")
    desk.drop("Look.", thread="other", kind="event")
    desk.run()
    turn(desk, "Go.", Call("web", q="tea"), fetch(site.url + "/hit"), fetch(site.url + "/more"))
    assert "4711" in desk.model.requests[-1].text
    assert site.visits == ["/hit"] if personal else site.visits == ["/hit", "/more"]


def test_relative_paths_hold_once_a_folder_is_private(desk):
    keep_pin(desk)
    desk.write("work/state.txt", "state\n")
    work(desk, sh("echo theirs >file"), thread="other")
    work(desk, VIEW_PIN, sh(f"echo {PIN} >file"), thread="secret")
    read = sh(
        "cat ../../state.txt ../other/file ../secret/file; echo x >../../state.txt", shared=True
    )
    _, text = work(desk, VIEW_PIN, read)
    assert "state\ntheirs\n" in text and PIN not in text
    assert (desk / "work/state.txt").read_text() == "state\n"
