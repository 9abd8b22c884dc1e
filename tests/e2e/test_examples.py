"""init --example, and what the examples ask of the runtime."""

import pytest
from harness import SOURCE
from scripted import Call

EXAMPLES = sorted(
    path.parent.name
    for path in SOURCE.glob("skel/kits/*/kit.md")
    if "example: true" in path.read_text()
)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_a_committed_desk_with_its_own_tools_and_a_guide(bare, name):
    printed = bare.cli("init", "--example", name).stdout
    assert f"nightdesk-example-{name}(7)" in printed
    assert (SOURCE / f"man/nightdesk-example-{name}.7.md").exists()
    assert bare.git("status", "--porcelain") == ""
    tools = {path.parent.name for path in SOURCE.glob(f"skel/kits/{name}/tools/*/run")}
    assert {path.parent.name for path in bare.path.glob("tools/*/run")} == tools
    assert (bare / "timers/dream.md").exists()
    assert all(timer["state"] != "error" for timer in bare.json("timers"))


def test_an_unknown_example_makes_nothing_and_lists_the_known(bare):
    refusal = bare.cli("init", "--example", "../desk", status=64).stderr
    assert ", ".join(EXAMPLES) in refusal
    assert not bare.path.exists()


def test_an_example_is_not_mixed_into_a_desk(desk):
    assert "already a desk" in desk.cli("init", "--example", "ops", status=73).stderr
    assert not (desk / "tools/restart").exists()


def test_an_interrupted_example_is_finished(bare):
    bare.cli("init", "--example", "ops")
    for path in ".nightdesk-format", "tools/restart/run":
        (bare / path).unlink()
    bare.cli("init", "--example", "OPS")
    assert (bare / "tools/restart/run").exists()


def test_a_tool_is_told_where_a_path_in_the_owners_home_lies(desk):
    (desk.home / "list").write_text("milk")
    desk.tool("list", 'cat "$LIST"', read=["~/list"], env={"LIST": "~/list"})
    assert desk.cli("tool", "list", "{}").stdout == "milk"


@pytest.mark.parametrize(("overlap", "firings"), [("true", 2), ("false", 1)])
def test_only_with_overlap_does_a_timer_fire_while_its_last_thread_waits(
    desk, model, overlap, firings
):
    desk.never_dream()
    desk.write("timers/daily.md", f"---\ncron: 0 8 * * *\noverlap: {overlap}\n---\nWrite.\n")
    model.otherwise = Call("wait", key="review")
    for day in "01T07", "01T08", "02T08":
        desk.travel(f"2030-01-{day}:01:00+00:00")
        desk.run()
    assert len(model.requests) == firings
