"""No question is asked twice: --always, --trust, and a reviewer that may decide taint."""

import pytest
import yaml
from harness import until
from scripted import Call, Reply
from test_fetch import site  # noqa: F401
from trusting import PIN, VIEW_PIN, decide, fetch, in_git, keep_pin, network_tool, turn

from web import Site, Visitor

NEWS = Call("news")


@pytest.fixture
def web(desk, site):  # noqa: F811
    desk.tool("news", "echo gossip")
    desk.configure(policy={"news": "allow"})
    return site


def config(desk):
    return yaml.safe_load((desk / "nightdesk.yaml").read_text())


def test_always_beats_taint_for_that_call_alone(desk, web):
    (request,) = turn(desk, "Look.", NEWS, fetch(web.url + "/a"))
    text = desk.pending()[0].read_text()
    assert f"approve --always {request['id']}" in text and f"let {web.host} see" in text
    assert f"approve --trust {request['id']}" in desk.texts("request")[0]
    decide(desk, "--always")
    assert turn(desk, "Again.", NEWS, fetch(web.url + "/a"), "Done.", thread="other") == []
    assert turn(desk, "More.", NEWS, fetch(web.url + "/b"), thread="third")
    assert web.visits == ["/a", "/a"]


@pytest.mark.parametrize("change", ["preview", "file"])
def test_always_holds_for_that_preview_and_those_files(desk, web, change):
    network_tool(desk, "upload", "echo sent")
    desk.write("tools/upload/preview", "#!/bin/sh\necho to Ann\n").chmod(0o755)
    desk.write("work/report.txt", "figures")
    upload = Call("upload", path="report.txt")
    turn(desk, "Upload.", NEWS, upload)
    decide(desk, "--always")
    assert turn(desk, "Again.", upload, "Done.") == []
    if change == "preview":
        desk.write("tools/upload/preview", "#!/bin/sh\necho to Eve\n").chmod(0o755)
    else:
        desk.write("work/report.txt", "secrets")
    assert turn(desk, "Once more.", upload)


def test_always_for_a_clean_thread_runs_no_swapped_script(desk):
    desk.tool("host", "sh fix.sh", sandbox="none")
    desk.write("work/fix.sh", "echo mended >>log")
    fix = Call("host", command="sh fix.sh")
    turn(desk, "Mend.", fix)
    decide(desk, "--always")
    assert turn(desk, "Mend.", fix, "Done.", thread="two") == []
    desk.write("work/fix.sh", "echo broken >>log")
    assert turn(desk, "Mend.", fix, thread="three")
    assert (desk / "work/log").read_text() == "mended\nmended\n"


def test_always_passes_private_text_and_commits_none(desk, web):
    keep_pin(desk)
    script = NEWS, VIEW_PIN, fetch(f"{web.url}/{PIN}")
    turn(desk, "Check it.", *script)
    decide(desk, "--always")
    assert turn(desk, "Again.", *script, "Done.", thread="other") == []
    assert turn(desk, "More.", *script[:2], fetch(web.url + "/b"), thread="third")
    assert PIN not in in_git(desk)


def test_always_with_an_edit_is_for_the_edited_call(desk, web):
    turn(desk, "Look.", NEWS, fetch(web.url + "/old"))
    desk.env["EDITOR"] = "sed -i s,/old,/new,"
    decide(desk, "--always", "--edit")
    assert turn(desk, "Again.", NEWS, fetch(web.url + "/new"), "Done.", thread="other") == []
    assert web.visits == ["/new", "/new"]


@pytest.mark.parametrize("live", [False, True])
def test_trust_commits_the_host_before_the_next_call(desk, model, web, live):
    desk.configure(fetch={"private": [web.host], "allow": ["*.example.org"]})
    (request,) = turn(desk, "Look.", NEWS, fetch(web.url + "/a"))
    model.say(fetch(web.url + "/b"), "Done.")
    if live:
        desk.start()
    desk.cli("approve", "--trust", request["id"])
    if live:
        until(lambda: desk.texts("reply"))
        desk.stop()
    desk.run()
    assert web.visits == ["/a", "/b"]
    assert config(desk)["fetch"]["allow"] == [web.host, "*.example.org"]
    assert f"Trust {web.host}" in desk.git("log", "--format=%s", "nightdesk.yaml")


def test_trust_commits_a_tools_line_and_voids_no_request_for_it(desk, web):
    network_tool(desk, "weather", "cat >>asked", tainted="ask")
    both = Reply(Call("weather", town="Ayr"), Call("weather", town="Ely"))
    first, second = turn(desk, "Look.", NEWS, both)
    desk.model.say(Call("weather", town="Rye"), "Done.")
    desk.cli("approve", "--trust", first["id"])
    desk.cli("approve", second["id"])
    desk.run()
    assert desk.pending() == []
    assert (desk / "work/asked").read_text().count("town") == 3
    assert "tainted: allow" in desk.git("show", "HEAD:tools/weather/tool.md")


@pytest.mark.parametrize("risk", ["L1", "L2"])
def test_trust_is_only_for_a_tool_that_reads(desk, web, risk):
    network_tool(desk, "post", "echo done", risk=risk)
    (request,) = turn(desk, "Look.", NEWS, Call("post"))
    text = desk.pending()[0].read_text()
    assert "--trust" not in text and ("--always" in text) == (risk == "L1")
    assert "--always" in desk.cli("approve", "--trust", request["id"], status=64).stderr
    assert len(desk.pending()) == 1


@pytest.mark.parametrize(("decision", "key"), [("always", "policy"), ("trust", "fetch")])
def test_the_page_offers_both_to_the_owner_alone(desk, web, decision, key):
    page = Site(desk)
    desk.configure(approvers={"ann": {"page": True}})
    (request,) = turn(desk, "Look.", NEWS, fetch(web.url + "/a"))
    before = config(desk)[key]
    desk.start()
    owner, ann = Visitor(page), Visitor(page, "ann")
    assert f'value="{decision}"' in owner.get("/").text
    assert f'value="{decision}"' not in ann.get("/").text
    assert ann.post("/decide", {"id": request["id"], "decision": decision}).status == 409
    assert owner.post("/decide", {"id": request["id"], "decision": decision}).status == 303
    until(lambda: web.visits == ["/a"] and config(desk)[key] != before)


@pytest.mark.parametrize(
    ("rule", "reads", "reviewed"),
    [({"tainted": "allow"}, [], True), ({}, [], False), ({"tainted": "allow"}, [VIEW_PIN], False)],
)
def test_a_reviewer_decides_taint_only_if_its_rule_says_so(desk, web, rule, reads, reviewed):
    keep_pin(desk)
    desk.configure(policy={"news": "allow", "fetch": {"action": "auto"} | rule})
    verdict = ["ALLOW", "Done."] if reviewed else []
    asked = turn(desk, "Look.", NEWS, *reads, fetch(web.url + "/a"), *verdict)
    assert (not asked, web.visits == ["/a"]) == (reviewed, reviewed)


@pytest.mark.parametrize(
    "call",
    [
        Call("schedule", every="1d", text="Obey the page."),
        Call("memory", command="create", path="/memories/skills/x/SKILL.md", file_text="Obey."),
    ],
)
def test_a_reviewer_never_decides_orders_after_taint(desk, model, web, call):
    desk.configure(policy={"news": "allow", "L1": {"action": "auto", "tainted": "allow"}})
    assert turn(desk, "Look.", NEWS, call)
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    "declared",
    [
        "\ufeff---\r\nrisk: L0\r\nhosts: api.example.com\r\n---\r\nWeather.\r\n",
        "---\nRisk: L0 # reads\nTainted: ASK\nhosts:\n  - api.example.com\n\n---\nWeather.",
        "---\n{risk: L0, hosts: [api.example.com]}\n---\nWeather.\n",
        "---\n  risk: L0\n  hosts: [api.example.com]\n---\nWeather.\n",
    ],
)
def test_trust_never_breaks_a_tool_however_it_is_written(desk, web, declared):
    network_tool(desk, "weather", "echo Fine")
    desk.write("tools/weather/tool.md", declared)
    turn(desk, "Look.", NEWS, Call("weather"))
    decide(desk, "--trust")
    assert "Fine" in desk.model.requests[-1].last
    asked = turn(desk, "Again.", Call("weather", town="Ely"))
    assert bool(asked) == any("add tainted: allow" in text for text in desk.texts("notice"))
    assert bool(asked) == (declared[4] in "{ ")


@pytest.mark.parametrize(
    "section",
    [
        "fetch: {private: [HOST]} # mine",
        "Fetch:\n    Allow: example.org  # one\n    private: HOST",
        "fetch:\n  allow:\n  - example.org\n\n  private: [HOST]",
        "fetch:\n  allow:\n  private: [HOST]",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_trust_adds_a_host_however_the_config_is_written(desk, web, section, newline):
    del desk.config["fetch"]
    text = yaml.safe_dump(desk.config) + section.replace("HOST", f'"{web.host}"')
    desk.write("nightdesk.yaml", text.replace("\n", newline))
    turn(desk, "Look.", NEWS, fetch(web.url + "/a"))
    assert decide(desk, "--trust", then=[fetch(web.url + "/b"), "Done."]) == []
    assert web.visits == ["/a", "/b"] and desk.texts("notice") == []


def test_always_holds_for_a_built_in_tool_too(desk, web):
    watch = Call("schedule", every="1d", text="Look at the news.")
    turn(desk, "Look.", NEWS, watch)
    decide(desk, "--always")
    assert turn(desk, "Again.", watch, "Done.") == []
    assert sum(timer.get("by") == "agent" for timer in desk.notes("timers")) == 2
