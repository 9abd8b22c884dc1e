"""Matrix against a real Synapse, with matrix-nio as the owner's client; and the Telegram
mock against python-telegram-bot. Needs tests/peers/install-chats."""

import asyncio
import importlib
import io
import json
import subprocess
import sys
import uuid
from urllib.parse import parse_qsl

import pytest
import yaml
from gated import ask_to_publish, published
from harness import SOURCE, until
from receivers import Receiver, Telegram, Upload, held, post
from scripted import Call
from test_channel_servers import free_address, get
from test_fetch import PNG
from test_telegram import inputs, owners_words

PEER = SOURCE / "build/peers/chats"
VOICE = {"org.matrix.msc3245.voice": {}}


@pytest.fixture(scope="module")
def peer():
    """Imports a module of the peers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(next(PEER.glob("lib/*/site-packages")))
        # pytest has loaded Debian's attrs, which is too old for them.
        for name in [name for name in sys.modules if name.split(".")[0] in ("attr", "attrs")]:
            patch.delitem(sys.modules, name)
        yield importlib.import_module


@pytest.fixture(scope="module")
def synapse(tmp_path_factory):
    """On loopback, and without federation."""
    home, address = tmp_path_factory.mktemp("synapse"), free_address()
    listener = {"port": int(address.split(":")[1]), "bind_addresses": ["127.0.0.1"], "type": "http"}
    generous = {"per_second": 1000, "burst_count": 1000}
    config = {
        "server_name": "home.test",
        "listeners": [listener | {"resources": [{"names": ["client"]}]}],
        "database": {"name": "sqlite3", "args": {"database": str(home / "db")}},
        "media_store_path": str(home / "media"),
        "signing_key_path": str(home / "key"),
        "macaroon_secret_key": "of-the-test",
        "report_stats": False,
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "max_upload_size": "1M",
        "rc_message": generous,
        "rc_registration": generous,
    }
    (home / "config.yaml").write_text(yaml.safe_dump(config))
    command = [PEER / "bin/synapse_homeserver", "-c", home / "config.yaml"]
    options = {"env": {"HOME": home}, "cwd": home, "stderr": (home / "log").open("w")}
    subprocess.run([*command, "--generate-keys"], check=True, **options)
    with subprocess.Popen(command, **options) as server:
        try:
            until(lambda: get(f"http://{address}/_matrix/client/versions"), "Synapse")
            yield f"http://{address}"
        finally:
            server.terminate()


class Person:
    """A new account, whose client's methods are called without await."""

    def __init__(self, nio, url, runner):
        self.client, self.runner, self.nio = nio.AsyncClient(url), runner, nio
        self.register(f"u{uuid.uuid4().hex[:8]}", "a password")
        self.id, self.events = self.client.user_id, []

    def __getattr__(self, name):
        def call(*args, **options):
            result = self.runner.run(getattr(self.client, name)(*args, **options))
            assert not isinstance(result, self.nio.ErrorResponse), result
            return result

        return call

    def accept(self):
        [self.room] = until(lambda: self.sync().rooms.invite)
        self.join(self.room)

    def say(self, body, kind="m.room.message", **content):
        self.room_send(self.room, kind, {"msgtype": "m.text", "body": body} | content)

    def send_file(self, name, content, msgtype, **more):
        url = self.upload(io.BytesIO(content), filename=name, filesize=len(content))[0].content_uri
        self.say(name, msgtype=msgtype, url=url, **more)

    def hears(self, words):
        """The desk's first event with these words, as nio has parsed it."""

        def look():
            room = self.sync(timeout=500).rooms.join.get(self.room)
            self.events += room.timeline.events if room else []
            theirs = [event for event in self.events if event.sender != self.id]
            return [event for event in theirs if words in getattr(event, "body", "")]

        return until(look, words)[0]


@pytest.fixture
def owner(desk, peer, synapse):
    with asyncio.Runner() as runner:
        bot, person = (Person(peer("nio"), synapse, runner) for _ in "12")
        person.bot = bot.id
        desk.write("secrets/MATRIX", bot.client.access_token)
        desk.configure(channels={"matrix": {"url": synapse, "token": "MATRIX", "owner": person.id}})
        desk.run()
        person.accept()
        yield person
        bot.close()
        person.close()


def test_text_markdown_typing_and_verbs(desk, model, owner):
    model.say("Good **morning**.", Call("shell", command="sleep 600"))
    desk.start()
    owner.say("Hello")
    assert owner.hears("Good morning.").formatted_body == "Good <strong>morning</strong>."
    owner.say("Go on for ever")
    room = owner.client.rooms[owner.room]
    until(lambda: owner.sync(timeout=500) and room.typing_users == [owner.bot])
    owner.say("!stop")
    owner.hears("Stopped.")
    until(lambda: owner.sync(timeout=500) and not room.typing_users)
    owner.say("/cost")
    owner.hears("Today: $0.00")
    assert owners_words(desk) == ["Hello", "Go on for ever"] and not room.encrypted
    assert not room.power_levels.can_user_invite(owner.id)


def test_a_reaction_decides_and_a_reply_answers(desk, model, owner):
    desk.start()
    ask_to_publish(desk)
    model.say(Call("ask", question="Which colour?"))
    relation = {
        "rel_type": "m.annotation",
        "event_id": owner.hears("React with").event_id,
        "key": "👍️",
    }
    owner.room_send(owner.room, "m.reaction", {"m.relates_to": relation})
    question = owner.hears("Which colour?")
    assert len(published(desk)) == 1
    owner.say("Teal", **{"m.relates_to": {"m.in_reply_to": {"event_id": question.event_id}}})
    until(lambda: "Teal" in model.requests[-1].last)
    assert desk.pending() == []


def test_files_and_voice_both_ways(desk, model, owner):
    with Receiver() as ears:
        ears.otherwise = lambda post: (200, {"text": "Send the chart."})
        desk.configure(transcription={"url": ears.url})
        owner.send_file("receipt.png", PNG, "m.image")
        desk.run()
        assert model.requests[0].media == [("image/png", PNG)]

        desk.write("work/threads/main/Größe.png", PNG)
        desk.write("work/threads/main/big.bin", bytes(2 << 20))
        model.say(Call("send", text="Here.", files=["big.bin", "Größe.png"]))
        owner.send_file("Voice message.ogg", b"OggS\0", "m.audio", **VOICE)
        desk.run()
        assert ears.taken[0].form["file"].bytes == b"OggS\0"
    owner.hears("Heard: Send the chart.")
    assert owner.download(owner.hears("Größe.png").url).body == PNG
    assert "HTTP 413" in owner.hears("big.bin could not be sent").body
    assert owners_words(desk) == ["Send the chart."] and held(desk, "dead") == []


def test_all_that_was_said_while_the_desk_was_down_is_read_in_order(desk, owner):
    said = [f"message {number}" for number in range(160)]
    for text in said:
        owner.say(text)
    desk.run()
    desk.run()
    assert owners_words(desk) == said


def test_an_encrypted_room_is_declined_and_a_left_one_offered_again(desk, owner):
    encryption = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}
    owner.room_create(invite=[owner.bot], is_direct=True, initial_state=[encryption])
    desk.run()
    owner.hears("cannot read an encrypted room")
    first = owner.room
    owner.room_leave(first)
    post(desk, "长" * 30_000 + " The end.")
    desk.run()
    owner.accept()
    assert owner.room == first and held(desk, "dead") == [] and inputs(desk) == []
    owner.hears("The end.")


def test_python_telegram_bot_takes_the_mock_for_telegram(peer):
    """It sends forms where the desk sends JSON, so only their decoding is added."""
    telegram = peer("telegram")

    def fields_of(post):
        multipart = "multipart" in (post.headers["Content-Type"] or "")
        fields = post.form if multipart else dict(parse_qsl(post.raw.decode()))
        words = ("text", "action", "file_id")
        return {
            k: v if k in words or isinstance(v, Upload) else json.loads(v)
            for k, v in fields.items()
        }

    async def talk(server):
        urls = {"base_url": f"{server.url}/bot", "base_file_url": f"{server.url}/file/bot"}
        bot = telegram.Bot(server.TOKEN, **urls)
        sender = {"from": {"id": 7, "is_bot": False, "first_name": "O"}}
        with server.changed:
            server.announce(
                message=server.message(7, voice=server.file(b"OggS", duration=3), **sender)
            )
        [update] = await bot.get_updates(timeout=0, allowed_updates=["message", "callback_query"])
        file = await bot.get_file(update.message.voice.file_id)
        assert await file.download_as_bytearray() == b"OggS"
        await bot.send_chat_action(7, "typing")
        await bot.set_my_commands([("stop", "End the run")])
        await bot.send_photo(7, PNG, filename="a.png")
        await bot.send_document(7, b"a,b", filename="a.csv")
        bold = telegram.MessageEntity.adjust_message_entities_to_utf_16(
            "😀 Pay", [telegram.MessageEntity("bold", 2, 3)]
        )
        preview = telegram.LinkPreviewOptions(is_disabled=True)
        await bot.send_message(
            7, "😀 Pay", entities=bold, link_preview_options=preview, disable_notification=False
        )

    with Telegram() as server:
        server.fields_of = fields_of
        asyncio.run(talk(server))
        photo, document, text = server.sent
        assert (photo["photo"], document["document"]) == (
            Upload("a.png", PNG),
            Upload("a.csv", b"a,b"),
        )
        assert text["styled"] == [("bold", "Pay")] and server.menu == ["stop"]
