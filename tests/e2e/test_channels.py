"""What each type of channel sends. Text stays text."""

import base64
import hmac
import re

import pytest
from receivers import MailServer, Receiver, held, post, utf16_length

HOSTILE = "<!channel> @everyone **bold** [x](http://localhost/) $(touch pwned) & `id`"


@pytest.fixture
def service():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def smtp(desk):
    with MailServer() as server:
        settings = {"url": server.url, "from": "desk@example.com", "to": "me@example.com"}
        desk.configure(channels={"smtp": settings})
        yield server


def use(desk, service, kind):
    desk.write("secrets/HOOK_URL", f"{service.url}/hooks/t0ken-in-path\n")
    desk.configure(channels={kind: {"url": "HOOK_URL"}})


def send(desk, text, **front):
    post(desk, text, **front)
    return desk.run()


def test_http_is_signed_as_standard_webhooks_are(desk, service):
    key = b"twenty-four random bytes"
    desk.write("secrets/SIGNING", "whsec_" + base64.b64encode(key).decode())
    desk.configure(channels={"http": {"url": service.url, "secret": "SIGNING"}})
    send(desk, HOSTILE, thread="t", topic="news")
    [got] = service.taken
    signed = f"{got.headers['webhook-id']}.{got.headers['webhook-timestamp']}.".encode() + got.raw
    digest = base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    assert got.headers["webhook-signature"] == f"v1,{digest}"
    assert got.json.items() >= {"text": HOSTILE, "thread": "t", "topic": "news"}.items()


def test_ntfy_gets_json_at_its_root(desk, service):
    desk.write("secrets/TOKEN", "tk_123456")
    desk.configure(channels={"ntfy": {"url": f"{service.url}/ntfy/desk", "token": "TOKEN"}})
    send(desk, "Hello", priority="high", topic="a\nClick: x")
    [got] = service.taken
    assert (got.path, got.headers["Authorization"]) == ("/ntfy/", "Bearer tk_123456")
    title = "nightdesk: a Click: x"
    assert got.json == {"topic": "desk", "title": title, "message": "Hello", "priority": 5}


def test_slack_gets_no_mention_markup_or_preview(desk, service):
    use(desk, service, "slack")
    send(desk, HOSTILE)
    body = service.taken[0].json
    assert body.pop("text").startswith("&lt;!channel&gt; ")
    assert body == {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def test_discord_gets_no_mention_markup_or_preview(desk, service):
    use(desk, service, "discord")
    send(desk, "@everyone **b** [x](y) (http://localhost/a_b,@c*d) e_f")
    [got] = service.taken
    assert got.path.endswith("?wait=true")
    content = r"\@everyone \*\*b\*\* \[x\](y) (http://localhost/a_b,@c*d) e\_f"
    assert got.json == {"content": content, "allowed_mentions": {"parse": []}, "flags": 4}


@pytest.mark.parametrize(
    "kind, key, length, limit",
    [
        ("ntfy", "message", lambda text: len(text.encode()), 4095),
        ("slack", "text", utf16_length, 4000),
        ("discord", "content", utf16_length, 2000),
    ],
)
def test_a_long_message_is_split_and_resumes_at_its_part(desk, service, kind, key, length, limit):
    use(desk, service, kind)
    service.script = [200, 503]
    send(desk, " ".join(f"w{number}&*😀" for number in range(1500)))
    assert held(desk, "cur") == []
    desk.cli("retry")
    desk.run()
    parts = service.texts(key)
    assert all(length(part) <= limit for part in parts)
    assert parts[1].startswith(f"(2/{len(parts)})")
    assert re.findall(r"w(\d+)", "".join(parts)) == [str(number) for number in range(1500)]


def test_a_service_that_asks_for_a_pause_gets_it(desk, service):
    use(desk, service, "discord")
    desk.never_dream()
    service.script = [(429, {"retry_after": 3600.5})]
    post(desk, "Hello")
    for hour, tries in [("12:00", 1), ("12:50", 1), ("13:05", 2)]:
        desk.travel(f"2031-03-01T{hour}:00+00:00")
        desk.run()
        assert len(service.tries) == tries


def test_a_url_that_holds_a_token_is_written_nowhere(desk, service):
    use(desk, service, "slack")
    service.otherwise = lambda got: (404, f"Cannot POST {got.path}")
    said = send(desk, "Hello").stderr
    assert "HTTP 404" in said and "t0ken" not in said
    files = [path for path in desk.path.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"t0ken" in path.read_bytes()] == ["HOOK_URL"]


def test_a_commands_long_complaint_is_not_cut_within_a_secret(desk):
    desk.write("secrets/PAGER_KEY", "t0ken" * 80)
    run = 'echo "bad key $PAGER_KEY" >&2; exit 65'
    desk.configure(channels={"command": {"run": run, "secrets": "PAGER_KEY"}})
    said = send(desk, "Hello").stderr
    assert "bad key [secret PAGER_KEY]" in said and "t0ken" not in said


def test_a_missing_secret_is_named(desk):
    desk.configure(channels={"slack": {"url": "HOOK_URL"}})
    send(desk, "Hello")
    assert "nightdesk secret set HOOK_URL" in desk.texts("notice")[0]


def test_a_command_gets_the_message_as_data_and_only_its_own_secrets(desk):
    desk.write("secrets/PAGER_KEY", "abc123")
    desk.env["OTHER_KEY"] = "other"
    run = '{ echo "$NIGHTDESK_KEY $NIGHTDESK_TOPIC $PAGER_KEY$OTHER_KEY"; cat; } >>work/got'
    desk.configure(channels={"command": {"run": run, "secrets": "PAGER_KEY"}})
    send(desk, HOSTILE, topic="$(touch pwned)")
    [message] = desk.notes("spool/outbox/cur")
    assert (desk / "work/got").read_text() == f"{message['id']} $(touch pwned) abc123\n{HOSTILE}\n"
    assert not (desk / "pwned").exists()


@pytest.mark.parametrize(
    "run, folder", [("exit 75", "queue"), ("exit 1", "queue"), ("exit 65", "dead"), ("nil", "dead")]
)
def test_a_commands_status_says_whether_to_try_again(desk, run, folder):
    desk.configure(channels={"command": {"run": run}})
    send(desk, "Hello")
    assert held(desk, folder) == ["Hello"]


def test_no_text_becomes_a_header_of_a_mail(desk, smtp):
    text = "Grüße =?x?= " + "长" * 400 + "\nBcc: other@example.com\n.\nThe end"
    send(desk, text, topic="x\r\nBcc: other@example.com")
    [mail], [message] = smtp.mails, desk.notes("spool/outbox/cur")
    assert smtp.recipients == ["<me@example.com>"] and mail["Bcc"] is None
    assert mail.get_content().replace("\r\n", "\n") == text
    assert "Grüße =?x?= 长长长" in mail["Subject"]
    assert mail["Message-ID"] == f"<{message['id']}.nightdesk@example.com>"
    assert mail["Auto-Submitted"] == "auto-generated" and mail["Date"].datetime


@pytest.mark.parametrize("answer, folder", [("451 later", "queue"), ("550 no such user", "dead")])
def test_mail_is_tried_again_only_if_the_server_says_so(desk, smtp, answer, folder):
    smtp.script = [answer] * 9
    send(desk, "Hello")
    assert held(desk, folder) == ["Hello"]


def test_mail_does_not_go_in_the_clear_where_tls_is_wanted(desk, smtp):
    desk.configure(channels={"smtp": desk.config["channels"]["smtp"] | {"tls": True}})
    send(desk, "Hello")
    assert (smtp.recipients, held(desk, "dead")) == ([], ["Hello"])


def test_an_answer_to_our_mail_joins_its_thread_and_our_own_is_no_event(desk, smtp, model):
    send(desk, "Shall I go on?", thread="report")
    [mail] = smtp.mails
    desk.drop(mail.as_bytes(), name="own.eml")
    head = f"From: me@example.com\nMessage-ID: <1@example.com>\nIn-Reply-To: {mail['Message-ID']}"
    desk.drop(f"{head}\nSubject: Re\n\nYes, go on.\n", name="answer.eml")
    desk.run()
    [heard] = desk.inputs("report")
    assert "Yes, go on." in heard["text"] and heard["tainted"] and len(model.requests) == 1
