"""The page as a conversation: both sides, files, verbs, timers and memory."""

# ruff: noqa: F811 (the fixtures are imported)

import html
import re

import pytest
from gated import ask_to_publish
from harness import until
from scripted import Call
from test_chats import SPEECH, ears  # noqa: F401
from test_fetch import PNG
from test_telegram import inputs, owners_words

from web import Site, Visitor

SCRIPT = b"<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>"


@pytest.fixture
def owner(desk):
    site = Site(desk)
    desk.start()
    return Visitor(site)


def upload(owner, text, *files, headers=None):
    """Each file is its field, its name, its type and its bytes."""
    parts = [f'name="text"\r\n\r\n{text}'.encode(), b'name="nonce"\r\n\r\n1']
    for field, name, kind, content in files:
        parts.append(
            f'name="{field}"; filename="{name}"\r\nContent-Type: {kind}\r\n\r\n'.encode() + content
        )
    body = b"".join(b"--cut\r\nContent-Disposition: form-data; %s\r\n" % part for part in parts)
    usual = {"Origin": owner.site.url, "Content-Type": "multipart/form-data; boundary=cut"}
    return owner.site.request(
        "POST", "/send", body + b"--cut--\r\n", owner.cookie | usual | (headers or {})
    )


def say(owner, text):
    """Returns the page that follows."""
    place = owner.post("/send", {"text": text}).headers["Location"]
    return owner.get("/" + place.split("#")[0]).text


def links(text):
    return [f"/{html.unescape(link)}" for link in re.findall(r'class="file" href="([^"]*)"', text)]


def test_both_sides_are_shown_and_only_the_model_is_rendered(desk, model, owner):
    model.say("**Sure** <script>x</script> ![a](http://a.example/i.png) [b](javascript:c)")
    say(owner, "Is it **so**?")
    until(desk.texts)
    for path in ("/", "/thread?name=main"):
        text = owner.get(path).text
        assert "Is it **so**?" in text and text.count("<strong>Sure</strong>") == 1
        assert not re.search('<script>|<img|href="javascript', text)


def test_uploads_reach_the_model_once_and_can_be_had_again(desk, model, owner):
    files = [
        ("file", "a.png", "image/png", PNG),
        ("file", "b.svg", "image/svg+xml", SCRIPT + b"\r\n" * 200_000),
    ]
    none = ("file", "", "application/octet-stream", b"")
    assert [upload(owner, "Grüße", *files, none).status for _ in "12"] == [303, 303]
    until(desk.texts)
    assert model.requests[0].media == [("image/png", PNG)] and owners_words(desk) == ["Grüße"]
    picture, other = (owner.get(link) for link in links(owner.get("/").text)[:2])
    assert (picture.headers["Content-Type"], picture.body) == ("image/png", PNG)
    assert other.body == files[1][3]
    until(lambda: not list((desk / "spool/uploads").iterdir()))


def test_a_download_cannot_run_script_or_leave_its_folders(desk, model, owner):
    desk.write("work/make", SCRIPT)
    make = Call("shell", command="cp ../../make page.png; cp page.png page.html", shared=True)
    model.say(make, Call("send", text="Here.", files=["page.png", "page.html"]))
    say(owner, "Send it.")
    until(desk.texts)
    files = links(owner.get("/").text)
    for link in files:
        got = owner.get(link)
        assert (got.body, got.headers["Content-Type"]) == (SCRIPT, "application/octet-stream")
        assert got.headers["Content-Disposition"].startswith("attachment")
        assert "sandbox" in got.headers["Content-Security-Policy"]
    assert len(files) == 2 and owner.site.get(files[0]).status == 401
    (desk / "work/kept").mkdir(exist_ok=True)
    (desk / "work/kept/link").symlink_to(desk / "secrets/HOOK")
    for path in ("secrets/HOOK", "work/kept/../../secrets/HOOK", "work/kept/link", "work/kept"):
        assert owner.get(f"/file?path={path}").status == 404


def test_only_the_owner_may_send_a_large_body(desk, owner):
    large = {"Content-Length": str(1 << 20), "Content-Type": "multipart/form-data; boundary=cut"}
    assert owner.site.request("POST", "/send", None, large).status == 413
    refused = owner.site.request(
        "POST", "/send", None, owner.cookie | {"Content-Length": str(60 << 20)}
    )
    assert refused.status == 413 and "larger than 52428800 bytes" in refused.text


def test_a_recording_is_the_owners_words_but_an_audio_file_is_not(desk, ears, owner):
    upload(owner, "", ("voice", "voice.webm", "audio/webm", SPEECH))
    until(lambda: inputs(desk))
    assert owners_words(desk) == ["Buy milk."] and not inputs(desk)[0].get("tainted")
    assert ears.taken[0].form["file"].name == "audio.webm" and "Buy milk." in owner.get("/").text
    upload(owner, "", ("file", "call.mp3", "audio/mpeg", SPEECH))
    until(lambda: any("Transcript of call.mp3" in each["text"] for each in inputs(desk)))
    assert owners_words(desk) == ["Buy milk."]


def test_the_stop_button_and_the_verbs_need_no_model(desk, model, owner):
    assert "Nothing is running here." in say(owner, "/stop")
    model.say(Call("shell", command="touch began; sleep 600"))
    say(owner, "Go on for ever")
    until((desk / "work/threads/main/began").exists)
    assert 'value="/stop">Stop' in owner.get("/").text and "main: running" in say(owner, "/status")
    assert "Stopped." in say(owner, "/stop")
    until(lambda: "cancelled: by the owner" in owner.get("/").text)
    assert "Today: $0.00 of $5.00" in say(owner, "/cost") and len(model.requests) == 1
    assert "fresh conversation" in say(owner, "/new")
    say(owner, "Hello")
    until(lambda: len(model.requests) == 2)
    assert "for ever" not in model.requests[1].text


def test_a_thread_shows_its_own_requests(desk, owner):
    request = ask_to_publish(desk, thread="post")
    assert request.stem in owner.get("/thread?name=post").text
    assert request.stem not in owner.get("/thread?name=main").text


def test_timers_say_what_they_are_for(desk, owner):
    desk.write("timers/pills.md", "---\ncron: 0 8 * * *\n---\nRemind me of <the pills>.\n")
    text = until(lambda: (text := owner.get("/timers").text).count("pills") == 2 and text)
    assert "at 08:00" in text and "&lt;the pills&gt;" in text


def test_a_note_is_shown_with_its_changes(desk, owner):
    for colour in ("blue", "<teal>"):
        desk.write("memory/notes/owner.md", f"Likes tea.\nLikes {colour}.\n")
        until(lambda colour=colour: colour in desk.git("log", "-p", "memory/notes"))
    assert "memory?path=memory/notes/owner.md" in owner.get("/memory?path=memory/notes").text
    text = owner.get("/memory?path=memory/notes/owner.md").text
    assert (
        text.index("-Likes blue.") < text.index("+Likes &lt;teal&gt;.") < text.index("+Likes blue.")
    )
    for path in ("secrets/HOOK", "memory/../secrets/HOOK", "memory/none.md"):
        assert owner.get(f"/memory?path={path}").status == 404


def test_a_private_note_has_its_earlier_versions(desk, owner):
    desk.write("memory/private/pin.md", "It is 2.\n")
    desk.write("memory/private/.versions/pin.md/2027-01-01-120000-a", "It is 1.\n")
    assert "-It is 1." in owner.get("/memory?path=memory/private/pin.md").text


def test_an_approver_sees_none_of_it(desk, owner):
    desk.configure(approvers={"alice": {"page": True}})
    alice = Visitor(owner.site, "alice")
    for path in ("/timers", "/memory", "/file?path=work/kept/a"):
        assert alice.get(path).status == 403
    assert upload(alice, "/stop").status == 403


def test_the_pages_own_files_are_served_and_signing_out_clears_the_cookie(owner):
    assert "nightdesk-changed" in owner.site.get("/page.js").text
    assert "Max-Age=0" in owner.post("/leave", {}).headers["Set-Cookie"]
