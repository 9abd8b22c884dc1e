"""`send` with files, and the model's Markdown, on each channel."""

# ruff: noqa: F811 (the fixtures are imported)

import json
from pathlib import Path

import pytest
from receivers import Upload, held, post, tell
from scripted import Call
from terminal import Terminal
from test_channels import service, smtp, use  # noqa: F401
from test_chats import chat, texts  # noqa: F401
from test_fetch import PNG
from test_forget import days_later

FOLDER = "work/threads/main"
TABLE = b"a,b\n1,2\n"


def send_files(desk, *names, text="Here."):
    """Returns what the model was told of it."""
    desk.write(f"{FOLDER}/chart.png", PNG)
    desk.write(f"{FOLDER}/out/Größen 1.csv", TABLE)
    desk.model.say(Call("send", text=text, files=list(names or ["chart.png", "out/Größen 1.csv"])))
    desk.drop("Send it.")
    desk.run()
    return next(each["text"] for each in reversed(desk.transcript()) if each["type"] == "result")


@pytest.fixture(autouse=True)
def begun(desk):
    """A fresh session would move the folder's files aside."""
    desk.model.say(Call("silent"))
    desk.drop("Hello.")
    desk.run()


def test_files_are_copied_when_the_message_is_queued(desk):
    assert send_files(desk) == "Sent."
    desk.write(f"{FOLDER}/chart.png", "changed")
    chart, table = desk.messages()[0]["files"]
    assert (desk / chart).read_bytes() == PNG and Path(table).name == "Größen 1.csv"
    assert f"file: {desk / chart}\n" in desk.cli("read").stdout


@pytest.mark.parametrize(
    "name, words",
    [
        ("key.txt", "holds the secret KEY"),
        ("../../../secrets/KEY", "not in your folder"),
        ("../other/a.txt", "not in your folder"),
        ("link", "link"),
        ("missing.txt", "missing.txt"),
        ("out", "out"),
        ("./chart.png", "two of the files"),
    ],
)
def test_one_bad_file_stops_the_whole_message(desk, name, words):
    desk.write("secrets/KEY", "a-secret-value")
    desk.write(f"{FOLDER}/key.txt", b"\0 a-secret-value")
    desk.write("work/threads/other/a.txt", "Another's.")
    (desk / FOLDER / "link").symlink_to(desk / "nightdesk.yaml")
    result = send_files(desk, "chart.png", name)
    assert result.startswith("Nothing was sent") and words in result
    assert "Here." not in desk.texts() and not (desk / "spool/outbox/files").exists()


def test_a_note_in_the_queue_can_name_no_other_file(desk):
    post(desk, "Here.", files=["spool/outbox/files/../../../nightdesk.yaml"])
    desk.run()
    assert "could not be read" in desk.texts("notice")[0]


def test_a_chat_gets_the_text_and_then_each_file(desk, chat):
    send_files(desk)
    text, chart, table = chat.seen()[:3]
    assert text.text == "Here." and chart.file == Upload("chart.png", PNG)
    assert table.file == Upload("Größen 1.csv", TABLE)
    assert "photo" in chart.raw or chart.raw["content"]["msgtype"] == "m.image"


def test_a_file_past_the_limit_is_said_to_both(desk, chat):
    with desk.write(f"{FOLDER}/big.bin", "").open("w") as big:
        big.truncate(50_000_001)
    result = send_files(desk, "big.bin", "chart.png")
    assert "big.bin is not attached" in result and "too large" in result
    path = texts(chat)[0].split("It is at ")[1].removesuffix(")")
    assert Path(path).stat().st_size == 50_000_001 and chat.seen()[1].file.bytes == PNG


def test_a_file_that_the_service_refuses_is_said_to_both(desk, model, chat):
    chat.refuse_files()
    send_files(desk, "chart.png")
    [told] = [text for text in texts(chat) if text.startswith("chart.png could not be sent")]
    assert Path(told.split("It is at ")[1]).read_bytes() == PNG and held(desk, "dead") == []
    assert "refused a file" in model.requests[-1].text


def test_mail_has_attachments(desk, smtp):
    send_files(desk)
    mail = smtp.mails[0]
    attached = {part.get_filename(): part.get_content() for part in mail.iter_attachments()}
    assert attached == {"chart.png": PNG, "Größen 1.csv": TABLE}
    assert mail.get_body().get_content() == "Here."


def test_ntfy_and_discord_get_uploads(desk, service):
    desk.write("secrets/HOOK", f"{service.url}/hook")
    desk.configure(channels={"ntfy": {"url": f"{service.url}/desk"}, "discord": {"url": "HOOK"}})
    send_files(desk, "out/Größen 1.csv")
    [put] = [got for got in service.taken if got.method == "PUT"]
    assert put.path.endswith("filename=Gr%C3%B6%C3%9Fen%201.csv") and put.raw == TABLE
    [form] = [got.form for got in service.taken if "multipart" in got.headers["Content-Type"]]
    assert form["files[0]"] == Upload("Größen 1.csv", TABLE)
    assert json.loads(form["payload_json"]) == {"allowed_mentions": {"parse": []}}


def test_the_other_channels_say_where_the_files_are(desk, service):
    use(desk, service, "slack")
    command = {"run": '[ -z "$NIGHTDESK_FILES" ] || cp "$NIGHTDESK_FILES" work/got'}
    others = {"http": {"url": f"{service.url}/http"}, "command": command}
    desk.configure(channels=desk.config["channels"] | others)
    assert "not attached on slack" in send_files(desk, "chart.png")
    [file] = next(got.json["files"] for got in service.taken if got.path == "/http")
    assert Path(file["path"]).read_bytes() == (desk / "work/got").read_bytes() == PNG
    assert file["path"] in service.texts(path="/hooks/t0ken-in-path")[0]


def test_files_wait_with_their_message_and_expire_after_it(desk):
    desk.never_dream()
    send_files(desk, "chart.png")
    [copy] = desk.messages()[0]["files"]
    days_later(desk, 40)
    assert (desk / copy).exists()
    desk.cli("read")
    days_later(desk, 80)
    assert not (desk / copy).exists()


def test_forgetting_a_thread_removes_the_files_that_it_sent(desk):
    send_files(desk, "chart.png")
    [copy] = desk.messages()[0]["files"]
    desk.cli("forget", "--yes", "spool/threads/main.jsonl")
    assert not (desk / copy).exists()


MARKDOWN = "**Pay** @everyone <!here> `a_b` [bank](http://a.example/_x_)"


def test_slack_and_discord_get_styles_and_no_mention(desk, service):
    desk.write("secrets/SLACK", f"{service.url}/slack")
    desk.write("secrets/DISCORD", f"{service.url}/discord")
    desk.configure(channels={"slack": {"url": "SLACK"}, "discord": {"url": "DISCORD"}})
    tell(desk, MARKDOWN)
    desk.run()
    assert service.texts("content", "/discord?wait=true") == [
        r"**Pay** \@everyone \<!here\> `a_b` bank (<http://a.example/_x_>)"
    ]
    [[block]] = service.texts("blocks", "/slack")
    bold, words, code, _, link, _ = block["elements"][0]["elements"]
    assert bold["style"]["bold"] and code["style"]["code"]
    assert words["text"] == " @everyone <!here> "
    assert (link["type"], link["url"]) == ("link", "http://a.example/_x_")


def test_read_renders_for_a_terminal_and_not_for_a_pipe(desk):
    tell(desk, MARKDOWN)
    desk.run()
    assert MARKDOWN in desk.cli("read", "--keep").stdout
    shown = Terminal(desk, "nightdesk read").finish()
    assert "\x1b[1mPay\x1b[0m" in shown and "bank (\x1b[4mhttp://a.example/_x_" in shown


def test_a_file_that_was_kept_needs_no_copy_unless_it_is_private(desk):
    assert send_files(desk, str(desk.write("work/kept/1-receipt.png", PNG))) == "Sent."
    assert "not in your folder" in send_files(desk, str(desk.write("work/private/kept/2.png", PNG)))
