"""An approval covers what runs: what the owner saw runs, or nothing."""

import pytest
from examples import install
from gated import ask_to_publish, published
from harness import until
from scripted import Call
from test_folders import memory, sh, work

SEEN, SWAPPED = "echo seen >>~/ran\n", "echo swapped >>~/ran\n"


@pytest.fixture
def ops(bare):
    install(bare, "ops", ("/var/log, /var/cache", str(bare.home)))
    bare.tool("save", 'cat >/tmp/a; jq -j .text /tmp/a >"$(jq -r .name /tmp/a)"', risk="L1")
    (bare.home / "ran").touch()
    return bare


def ask(desk, command, *before, thread="main"):
    known = set(desk.pending())
    desk.model.say(*before, Call("host_shell", command=command))
    desk.drop("Mend it.", thread=thread)
    if not desk.daemon:
        desk.run()
    (request,) = until(lambda: set(desk.pending()) - known)
    return request


def ran(desk):
    return (desk.home / "ran").read_text().split()


@pytest.mark.parametrize(
    "name, command",
    [
        ("fix.sh", "sh ~/desk/work/fix.sh"),
        ("fix.sh", 'sh "$NIGHTDESK_WORK/fix.sh"'),
        ("fix.sh", "sh -c 'sh \"${HOME}\"/desk/work/fix.sh'"),
        ("fix disk.sh", 'sh "fix disk.sh"'),
        ("fix.sh", "cat *.sh | sh"),
    ],
)
def test_a_script_is_shown_and_bound_however_it_is_spelt(ops, name, command):
    ops.write(f"work/{name}", SEEN)
    request = ask(ops, command)
    assert SEEN in request.read_text()
    work(ops, Call("save", name=name, text=SWAPPED), thread="other")
    ops.decide(request)
    ops.run()
    (again,) = ops.pending()
    assert ran(ops) == [] and SWAPPED in again.read_text()


def test_another_thread_can_neither_rewrite_the_folder_nor_void_the_request(ops):
    script = ops / "work/threads/main/fix.sh"
    request = ask(ops, "cd threads/main && sh fix.sh", memory("create", script, file_text=SEEN))
    assert SEEN in request.read_text()
    work(
        ops,
        sh(f"echo '{SWAPPED}' >{script}; touch mine", shared=True),
        Call("save", name=str(script), text=SWAPPED),
        Call("save", name="unrelated", text="x"),
        thread="other",
    )
    ops.decide(request)
    ops.run()
    assert ran(ops) == ["seen"]


@pytest.mark.parametrize("name", ["threads/main/fix.sh", "fix.sh"])
def test_what_the_thread_wrote_is_bound_though_the_command_does_not_name_it(ops, name):
    hidden = f"sh $(echo {name[::-1]} | rev)"
    request = ask(ops, hidden, Call("save", name=name, text=SEEN))
    ops.write(f"work/{name}", SWAPPED)
    ops.decide(request)
    ops.run()
    assert ran(ops) == [] and len(ops.pending()) == 1


def test_a_note_that_a_command_names_is_bound(ops):
    ops.write("memory/notes/fix.md", SEEN)
    request = ask(ops, "sh ~/desk/memory/notes/fix.md")
    ops.write("memory/notes/fix.md", SWAPPED)
    ops.decide(request)
    ops.run()
    assert ran(ops) == [] and len(ops.pending()) == 1


def test_a_note_that_a_running_command_names_cannot_be_changed(ops, model):
    ops.start()
    command = "touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; sh ~/desk/memory/notes/fix.md"
    note = "/memories/notes/fix.md"
    ops.decide(ask(ops, command, memory("create", note, file_text=SEEN)))
    until((ops.home / "begun").exists)
    model.say(memory("str_replace", note, old_str="seen", new_str="swapped"), "Tried.")
    ops.cli("send", "--wait", "Swap it.")
    assert "an approved call is using" in model.requests[-1].last
    (ops.home / "go").touch()
    assert until(lambda: ran(ops)) == ["seen"]


def test_editing_and_approving_does_not_cover_a_script_that_was_swapped(ops):
    ops.write("work/fix.sh", SEEN)
    request = ask(ops, "sh fix.sh one")
    ops.write("work/fix.sh", SWAPPED)
    ops.env["EDITOR"] = "sed -i s/one/two/"
    ops.cli("approve", "--edit", request.stem, status=None)
    ops.run()
    assert ran(ops) == [] and SWAPPED in ops.pending()[0].read_text()


@pytest.mark.parametrize(
    "thread, name, call",
    [
        ("other", "fix.sh", Call("save", name="fix.sh", text=SWAPPED)),
        ("main", "threads/main/fix.sh", sh(f"echo '{SWAPPED}' >fix.sh")),
    ],
)
def test_nothing_changes_a_bound_file_during_the_call(ops, model, thread, name, call):
    ops.start()
    command = f"touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; sh {name}"
    ops.decide(ask(ops, command, Call("save", name=name, text=SEEN)))
    until((ops.home / "begun").exists)
    asked = len(model.requests)
    model.say(call)
    ops.drop("Swap it.", thread=thread)
    until(lambda: len(model.requests) > asked)

    # Unrelated work goes on meanwhile, and takes longer than the swap would.
    model.say(sh("sleep 0.2"), "Unrelated.")
    ops.drop("Something else.", thread="third")
    until(lambda: "Unrelated." in ops.texts())
    assert (ops / "work" / name).read_text() == SEEN
    (ops.home / "go").touch()
    until(lambda: "swapped" in (ops / "work" / name).read_text())
    assert ran(ops) == ["seen"]


def test_a_private_file_that_a_request_shows_is_not_committed(ops):
    ops.write("memory/private/pin.md", "It is 9912.")
    work(ops, memory("view", "/memories/private/pin.md"), sh("echo pin-9912 >a"), thread="other")
    ask(ops, "cat threads/other/a")
    assert "pin-9912" not in ops.git("log", "-p")


def test_two_threads_that_pay_the_same_make_two_requests_and_two_payments(desk):
    for request in [ask_to_publish(desk, thread=thread) for thread in ("one", "two")]:
        desk.decide(request)
    desk.run()
    assert len(published(desk)) == 2


@pytest.mark.parametrize("path", ["/", "/etc", "/tmp", "/proc", "/no/such"])
def test_disk_refuses_a_folder_of_which_it_sees_only_a_part(ops, path):
    done = ops.cli("tool", "disk", f'{{"path": "{path}"}}', status=1)
    assert done.stdout == "" and "It can measure:" in done.stderr and str(ops.home) in done.stderr
