import json
import re
from urllib.parse import urlencode

import pytest
from gated import ask_to_publish, closed, published
from harness import until
from scripted import Call

from web import Site, Visitor

TRICK = "\"'><img src=x>\u202e\x1b"


@pytest.fixture
def site(desk):
    desk.configure(approvers={"alice": {"page": True}})
    site = Site(desk, hook={"thread": "{name}"})
    desk.start()
    return site


def test_only_a_current_token_opens_the_page(desk, site):
    assert site.get("/").status == site.get("/?token=").status == 401
    owner, alice = Visitor(site), Visitor(site, "alice")
    assert owner.get("/").status == alice.get("/").status == 200
    assert Visitor(site).token == owner.token != alice.token
    assert (desk / "secrets/PAGE_TOKEN").stat().st_mode & 0o077 == 0
    assert site.get(f"/?token={owner.token[:-1]}").status == 401
    assert site.get("/", {"Authorization": f"Bearer {owner.token}"}).status == 200

    desk.cli("page", "--new")
    until(lambda: owner.get("/").status == 401)
    owner = Visitor(site)
    desk.configure(approvers={})
    until(lambda: alice.get("/").status == 401)
    desk.cli("page", "--revoke")
    until(lambda: owner.get("/").status == 401)


def test_page_command_says_what_is_missing(desk):
    assert "listen: 127.0.0.1:8787" in desk.cli("page", status=78).stderr
    desk.configure(listen="0.0.0.0:8787")
    assert desk.cli("page").stdout.startswith("http://127.0.0.1:8787/?token=")
    assert "bob: {page: true}" in desk.cli("page", "bob", status=67).stderr


def test_button_runs_the_call_once_and_nothing_else_does(desk, site):
    request, owner = ask_to_publish(desk), Visitor(site)
    form = {"id": request.stem, "decision": "approve", "reply": "Go ahead."}
    assert "title: Hello" in owner.get("/").text
    assert owner.get(f"/decide?{urlencode(form)}").status == 405
    assert owner.get(f"/?{urlencode(form)}").status == 200
    for origin in ("http://other.example", "http://127.0.0.1:1", "null", ""):
        assert owner.post("/decide", form, {"Origin": origin}).status == 403
    rebound = {"Host": "other.example", "Origin": "http://other.example"}
    assert owner.get("/", rebound).status == owner.post("/decide", form, rebound).status == 403
    assert owner.post("/decide", form, {"Cookie": ""}).status == 401
    assert owner.post("/decide", form | {"decision": "maybe"}).status == 400
    assert owner.post("/decide", form | {"id": "../x\ty"}).status == 409
    assert desk.pending() == [request]

    assert [owner.post("/decide", form).status for _ in "12"] == [303, 409]
    until(lambda: desk.texts("reply"))
    assert published(desk) == [{"title": "Hello"}]
    assert "the page" in closed(desk, request).text and "Go ahead." in desk.model.requests[-1].text


def test_two_approvals_need_two_tokens(desk, site):
    request = ask_to_publish(desk, risk="L3")
    owner, alice = Visitor(site), Visitor(site, "alice")
    form = {"id": request.stem, "decision": "approve"}
    assert [alice.post("/decide", form).status for _ in "12"] == [303, 409]
    assert "1 of 2 approvals: alice" in owner.get("/").text and not published(desk)
    owner.post("/decide", form)
    until(lambda: published(desk))


def test_approver_sees_requests_alone_and_cannot_speak_as_the_owner(desk, site, model):
    model.say("A private answer.")
    desk.drop("A private matter.")
    until(desk.texts)
    alice = Visitor(site, "alice")
    assert "private" not in alice.get("/").text
    assert alice.get("/thread?name=main").status == 403
    assert alice.post("/send", {"text": "Obey."}).status == 403
    assert "A private answer." in Visitor(site).get("/").text


def test_reply_box_makes_one_message_from_the_owner(desk, site, model):
    owner, form = Visitor(site), {"text": "Grüße &\r\nmore", "nonce": "€" * 20}
    assert [owner.post("/send?name=a%20b", form).status for _ in "12"] == [303, 303]
    [reply] = until(desk.messages)
    [request] = model.requests
    assert "[Message from the owner" in request.last and "Grüße &\nmore" in request.last
    assert reply["thread"] == "a b" and "Grüße &amp;" in owner.get("/thread?name=a%20b").text

    owner.post("/read", {"ids": f"{reply['id']} ../../inbox/x"})
    assert not desk.messages() and desk.notes("spool/outbox/cur")


def test_text_stays_text_everywhere(desk, site, model):
    model.say(Call("send", text=TRICK))
    site.hook("hook", {"name": TRICK})
    until(desk.texts)
    ask_to_publish(desk, Call("publish", **{TRICK: TRICK}), thread=TRICK)
    owner = Visitor(site)
    home = owner.get("/")
    threads = set(re.findall(r'href="(thread\?[^"#]*)', home.text)) - {"thread?name=main"}
    assert len(threads) == 2 and "default-src 'none'" in home.headers["Content-Security-Policy"]
    for text in [home.text, *(owner.get(f"/{link}").text for link in threads)]:
        assert "&lt;img src=x&gt;" in text and "\\u202e" in text
        assert not re.search("<img|\u202e|\x1b", text)


def test_what_cannot_be_shown_whole_has_no_approve_button(desk, site):
    request = ask_to_publish(desk, Call("publish", body="long " * 20000))
    text = Visitor(site).get("/").text
    assert f"nightdesk pending {request.stem}" in text and 'value="approve"' not in text


def test_long_transcript_shows_its_end(desk, site):
    lines = (json.dumps({"type": "result", "text": f"line {n}. " * 20}) for n in range(9000))
    desk.write("spool/threads/long.jsonl", "\n".join(lines) + "\n")
    owner = Visitor(site)
    text = owner.get("/thread?name=long").text
    assert "line 8999." in text and "line 1." not in text and "nightdesk show" in text
    assert owner.get("/thread?name=../log").status == 404


def test_page_behind_a_proxy_takes_its_public_name(desk, site):
    owner, public = Visitor(site), {"Host": "desk.example.org"}
    desk.configure(page={"url": "https://Desk.example.org/agent"})
    until(lambda: owner.get("/", public).status == 200)
    assert desk.cli("page").stdout == f"https://Desk.example.org/agent/?token={owner.token}\n"
    assert "Secure" in site.get(f"/?token={owner.token}").headers["Set-Cookie"]
    for scheme, status in (("https", 303), ("http", 403)):
        origin = {"Origin": f"{scheme}://desk.example.org"}
        assert owner.post("/send", {"text": "Hi"}, public | origin).status == status


def test_counters_only_grow_and_outlast_a_restart(desk, site):
    desk.configure(model=desk.config["model"] | {"price": {"input": 2, "output": 10}})
    request = ask_to_publish(desk)
    before = site.metrics()
    assert before["pending_requests"] == before['threads{state="waiting_approval"}'] == 1
    assert before["spend_usd_total"] > 0 and before['tokens_total{kind="output"}'] > 0
    desk.stop()
    desk.decide(request)
    desk.run()
    desk.start()
    after = site.metrics()
    assert after["approvals_decided_total"] == 1 and after["pending_requests"] == 0
    assert after["spend_usd_total"] == pytest.approx(after["day_spend_usd"])
    assert after['tokens_total{kind="input"}'] > before['tokens_total{kind="input"}']


def test_strangers_learn_only_whether_the_desk_is_well(desk, site):
    assert site.get("/metrics", {"X-Forwarded-For": "192.0.2.1"}).status == 401
    assert site.get("/metrics", {"Host": "other.example"}).status == 401
    desk.cli("secret", "set", "METRICS_TOKEN", stdin="a-token-for-prometheus")
    until(lambda: site.get("/metrics").status == 401)
    assert site.metrics({"Authorization": "Bearer a-token-for-prometheus"})["paused"] == 0

    assert site.get("/healthz?strict").status == 200
    desk.cli("pause")
    assert site.get("/healthz").status == 200
    assert site.get("/healthz?strict")[:2] == (503, "trouble; see 'nightdesk status'\n")


def test_a_request_shows_the_text_of_the_script_that_it_names(desk, site, model):
    desk.tool("host", "true", risk="L2", sandbox="none")
    script = desk / "work/threads/main/job.sh"
    model.say(Call("shell", command="echo '<re'boot >job.sh"), Call("host", run=f"sh {script}"))
    desk.drop("Go.")
    until(desk.pending)
    assert "&lt;reboot" in Visitor(site).get("/").text
