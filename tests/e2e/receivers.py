"""The far ends of the channels, on loopback. What a real service would refuse fails a test."""

import email
import email.policy
import json
import re
import socketserver
import sys
import threading
import time
import traceback
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

import yaml
from harness import PATIENCE
from scripted import Call


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.faults = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert self.faults == []

    def handle_error(self, *_):
        error = sys.exc_info()[1]
        if not isinstance(error, ConnectionError):
            self.faults.append(traceback.format_exc())


@dataclass
class Upload:
    name: str
    bytes: bytes


@dataclass
class Post:
    path: str
    headers: Message
    raw: bytes
    method: str

    @property
    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.raw)

    @property
    def form(self):
        """A multipart body: each field is text, or an Upload."""
        assert self.headers.get_content_type() == "multipart/form-data"
        fields = {}
        for part in self.raw.split(b"--" + self.headers.get_boundary().encode())[1:-1]:
            head, body = part[2:-2].split(b"\r\n\r\n", 1)
            names = dict(re.findall(r'(\w+)="(.*?)"', head.decode()))
            is_file = "filename" in names
            fields[names["name"]] = Upload(names["filename"], body) if is_file else body.decode()
        return fields


class PostHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        size = int(self.headers["Content-Length"] or 0)
        if len(raw := self.rfile.read(size)) < size:
            return  # the sender died halfway
        status, body = self.server.answer(Post(self.path, self.headers, raw, self.command))
        if status:
            payload = body if isinstance(body, str | bytes) else json.dumps(body)
            payload = payload.encode() if isinstance(payload, str) else payload
            self.send_response(status)
            self.send_header("Content-Length", str(len(payload)))
            self.end_headers()
            self.wfile.write(payload)

    do_GET = do_PUT = do_POST

    def log_message(self, *_):
        pass


class Receiver(Server):
    """Answers as `script` says, then as `otherwise` does. A status of 0 hangs up."""

    def __init__(self):
        super().__init__(PostHandler)
        self.url = f"http://{self.address}"
        self.tries, self.taken, self.script = [], [], []
        self.otherwise = lambda post: 200

    def answer(self, post):
        self.tries.append(post)
        step = self.script.pop(0) if self.script else self.otherwise
        outcome = step(post) if callable(step) else step
        status, body = outcome if isinstance(outcome, tuple) else (outcome, "")
        if status == 200:
            self.taken.append(post)
        return status, body

    def texts(self, key="text", path=None):
        return [post.json[key] for post in self.taken if path in (None, post.path)]


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


class Refusal(Exception):
    """Raised with a status and a body, to answer with those."""


class Telegram(Server):
    """The Bot API: the methods and fields that the desk has reason to use, and no others."""

    TOKEN = "4242:AAE-a_token_of_the_test"

    def __init__(self):
        super().__init__(PostHandler)
        self.url = f"http://{self.address}"
        self.changed = threading.Condition()
        self.updates, self.sent, self.answers = [], [], []
        self.unanswered = set()
        self.last_update, self.last_message, self.polls = 7000, 0, 0
        self.on_confirm = lambda: None
        self.files, self.actions, self.menu = {}, [], []
        self.refuses, self.deleted_topics = set(), set()

    def answer(self, post):
        if unquote(post.path).startswith(f"/file/bot{self.TOKEN}/stored/"):
            return 200, self.files[post.path.rsplit("/", 1)[1]]
        bot, method = post.path[1:].split("/")
        if bot != f"bot{self.TOKEN}":
            return 401, {"ok": False, "error_code": 401, "description": "Unauthorized"}
        try:
            fields = self.fields_of(post)
            if method in self.refuses or fields.get("message_thread_id") in self.deleted_topics:
                raise Refusal(400, "Bad Request: refused")
            with self.changed:
                return 200, {"ok": True, "result": getattr(self, method)(**fields)}
        except Refusal as refusal:
            status, words = refusal.args
            return status, {"ok": False, "error_code": status, "description": words}

    def fields_of(self, post):
        if post.headers.get_content_type() == "application/json":
            return post.json
        return {k: json.loads(v) if isinstance(v, str) else v for k, v in post.form.items()}

    def getUpdates(self, timeout, allowed_updates, offset=0):
        assert set(allowed_updates) == {"message", "callback_query"}
        if self.updates and self.updates[0]["update_id"] < offset:
            self.on_confirm()
        self.updates = [update for update in self.updates if update["update_id"] >= offset]
        self.polls += 1
        self.changed.wait_for(lambda: self.updates, min(timeout, PATIENCE))
        return self.updates[:100]

    def sendMessage(
        self,
        chat_id,
        text,
        link_preview_options,
        disable_notification,
        reply_markup=None,
        entities=(),
        message_thread_id=None,
    ):
        assert isinstance(chat_id, int) and isinstance(disable_notification, bool)
        assert text.strip() and utf16_length(text) <= 4096
        assert link_preview_options == {"is_disabled": True}
        rows = reply_markup["inline_keyboard"] if reply_markup else []
        buttons = {key["text"]: key["callback_data"] for row in rows for key in row}
        assert all(1 <= len(data.encode()) <= 64 for data in buttons.values())
        units, styled = text.encode("utf-16-le"), []
        for entity in entities:
            assert entity["type"] in ("bold", "italic", "strikethrough", "code", "pre")
            start, end = entity["offset"], entity["offset"] + entity["length"]
            assert 0 <= start < end <= utf16_length(text) and len(entities) <= 100
            styled.append((entity["type"], units[2 * start : 2 * end].decode("utf-16-le")))
        message = self.message(chat_id, text=text)
        self.sent.append(
            message | {"buttons": buttons, "styled": styled, "topic": message_thread_id}
        )
        return message

    def sendDocument(self, chat_id, document, disable_notification=False, message_thread_id=None):
        assert 0 < len(document.bytes) <= 50 * 2**20
        message = self.message(chat_id)
        self.sent.append(message | {"document": document})
        return message

    def sendPhoto(self, chat_id, photo, disable_notification=False, message_thread_id=None):
        assert photo.bytes.startswith((b"\x89PNG", b"\xff\xd8")) and len(photo.bytes) <= 10 * 2**20
        message = self.message(chat_id)
        self.sent.append(message | {"photo": photo})
        return message

    def sendChatAction(self, chat_id, action, message_thread_id=None):
        self.actions.append((chat_id, action))
        return True

    def setMyCommands(self, commands):
        assert all(re.fullmatch("[a-z]{1,32}", each["command"]) for each in commands)
        assert all(1 <= len(each["description"]) <= 256 for each in commands)
        self.menu = [each["command"] for each in commands]
        return True

    def getFile(self, file_id):
        if file_id not in self.files:
            raise Refusal(400, "Bad Request: invalid file_id")
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": f"stored/{file_id}"}

    def file(self, content, **fields):
        """Keep a file, and describe it as a message does."""
        name = f"f{len(self.files)}"
        self.files[name] = content
        return {"file_id": name, "file_unique_id": name, "file_size": len(content)} | fields

    def answerCallbackQuery(self, callback_query_id, text, show_alert):
        assert utf16_length(text) <= 200
        self.unanswered.remove(callback_query_id)
        self.answers.append(text)
        return True

    def editMessageReplyMarkup(self, chat_id, message_id, reply_markup):
        assert reply_markup == {"inline_keyboard": []}
        [message] = [sent for sent in self.to(chat_id) if sent["message_id"] == message_id]
        message["buttons"] = {}
        return True

    def message(self, user, **fields):
        self.last_message += 1
        chat = {"id": user, "type": "private"}
        return {"message_id": self.last_message, "date": 1, "chat": chat} | fields

    def announce(self, **update):
        self.last_update += 1
        self.updates.append({"update_id": self.last_update} | update)
        self.changed.notify_all()

    def say(self, user, text=None, **fields):
        with self.changed:
            fields |= {"from": {"id": user}} | ({"text": text} if text else {})
            self.announce(message=self.message(user, **fields))

    def press(self, user, message, data):
        with self.changed:
            query = f"q{self.last_update}"
            self.unanswered.add(query)
            press = {"id": query, "from": {"id": user}, "message": message, "data": data}
            self.announce(callback_query=press)

    def to(self, user):
        return [message for message in self.sent if message["chat"]["id"] == user]


class MailHandler(socketserver.StreamRequestHandler):
    def handle(self):
        self.reply("220 ready")
        for line in self.rfile:
            verb = line[:4].upper()
            if verb == b"RCPT":
                self.server.recipients.append(line.decode().strip().split(":")[1])
                self.reply(self.server.script.pop(0) if self.server.script else "250 ok")
            elif verb == b"DATA":
                self.reply("354 go on")
                self.take(list(iter(self.rfile.readline, b".\r\n")))
            else:
                self.reply("221 bye" if verb == b"QUIT" else "250 ok")

    def take(self, lines):
        assert all(line.endswith(b"\r\n") and line.isascii() and len(line) < 999 for line in lines)
        mail = email.message_from_bytes(b"".join(lines), policy=email.policy.SMTP)
        self.server.mails.append(mail)
        self.reply("250 taken")

    def reply(self, line):
        self.wfile.write(f"{line}\r\n".encode())


class MailServer(Server):
    """Without TLS. `script` holds the answers to RCPT."""

    def __init__(self):
        super().__init__(MailHandler)
        self.url = f"smtp://{self.address}"
        self.mails, self.recipients, self.script = [], [], []


def tell(desk, text, thread="main", **arguments):
    """Have the agent speak unasked."""
    desk.model.say(Call("send", text=text, **arguments))
    desk.drop("Something happened.", kind="event", thread=thread)


def post(desk, text, name=None, **front):
    """Drop a message in queue/, as a person may."""
    fields = f"---\n{yaml.safe_dump(front)}---\n" if front else ""
    desk.write(f"spool/outbox/queue/{name or f'{time.time_ns()}.md'}", fields + text)


def held(desk, folder):
    return [note.text for note in desk.notes(f"spool/outbox/{folder}")]


def sent_log(desk):
    return "".join(path.read_text() for path in (desk / "memory/sent").rglob("*.md"))
