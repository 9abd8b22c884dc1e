"""A strict Matrix homeserver, and the owner's side of each chat in the same terms."""

import json
import threading
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from harness import PATIENCE
from receivers import PostHandler, Refusal, Server, Telegram, Upload


class Matrix(Server):
    """The calls that the desk has reason to make. A token is a place in `events`."""

    TOKEN, BOT = "syt_a_token_of_the_test", "@desk:home.test"

    def __init__(self):
        super().__init__(PostHandler)
        self.url = f"http://{self.address}"
        self.changed = threading.Condition()
        self.events, self.rooms, self.media, self.transactions = [], {}, {}, {}
        self.typing, self.invited, self.declined, self.unknown_users = [], [], [], set()
        self.largest_upload, self.polls = 50 * 2**20, 0

    def answer(self, post):
        if post.headers["Authorization"] != f"Bearer {self.TOKEN}":
            return 401, {"errcode": "M_UNKNOWN_TOKEN", "error": "Invalid access token passed."}
        url = urlsplit(post.path)
        path = [unquote(word) for word in url.path.removeprefix("/_matrix/").split("/")]
        try:
            with self.changed:
                return 200, self.route(post, [post.method, *path], dict(parse_qsl(url.query)))
        except Refusal as refusal:
            return refusal.args[0], {"errcode": "M_UNKNOWN", "error": refusal.args[1]}

    def route(self, post, path, query):
        match path:
            case ["GET", "client", "v3", "account", "whoami"]:
                return {"user_id": self.BOT}
            case ["POST", "client", "v3", "createRoom"]:
                assert post.json["preset"] == "private_chat"
                self.rooms[room := f"!r{len(self.rooms)}:home.test"] = None
                return {"room_id": room}
            case ["GET", "client", "v3", "sync"]:
                return self.sync(**query)
            case [method, "client", "v3", "rooms", room, *rest]:
                return self.route_in_room(post, room, [method, *rest], query)
            case ["POST", "media", "v3", "upload"]:
                if len(post.raw) > self.largest_upload:
                    raise Refusal(413, "Upload request body is too large")
                return {"content_uri": self.keep(post.raw)}
            case ["GET", "client", "v1", "media", "download", server, name]:
                if f"mxc://{server}/{name}" not in self.media:
                    raise Refusal(404, "Not found")
                return self.media[f"mxc://{server}/{name}"]
        raise AssertionError(path)

    def route_in_room(self, post, room, path, query):
        match path:
            case ["PUT", "state", "m.room.member", user]:
                if user in self.unknown_users:
                    raise Refusal(400, "No such user")
                self.rooms[room] = user
                self.invited.append(user)
                return {"event_id": "$invite"}
            case ["PUT", "send", "m.room.message", transaction]:
                assert len(post.raw) < 64_000 and post.json["m.mentions"] == {}
                if transaction not in self.transactions.setdefault(room, {}):
                    event = self.add(room, self.BOT, "m.room.message", post.json)
                    self.transactions[room][transaction] = event["event_id"]
                return {"event_id": self.transactions[room][transaction]}
            case ["PUT", "typing", self.BOT]:
                self.typing.append(post.json["typing"])
                return {}
            case ["GET", "messages"]:
                assert query["dir"] == "f"
                start = int(query.get("from", 0))
                end = min(int(query["to"]), start + int(query["limit"]))
                chunk = [event for event in self.events[start:end] if event["room_id"] == room]
                return {"chunk": chunk} | ({"end": str(end)} if end < int(query["to"]) else {})
            case ["POST", "leave"]:
                self.declined.append(room)
                return {}
        raise AssertionError(path)

    def sync(self, filter, timeout, set_presence, since=0):
        self.polls += 1
        limit = json.loads(filter)["room"]["timeline"]["limit"]
        wait = min(int(timeout) / 1000, PATIENCE) if since else 0
        self.changed.wait_for(lambda: self.events[int(since) :], wait)
        rooms = {"join": {}, "invite": {}}
        for room in {event["room_id"] for event in self.events[int(since) :]}:
            events = [event for event in self.events[int(since) :] if event["room_id"] == room]
            if room in self.rooms:
                timeline = {"events": events[-limit:], "limited": len(events) > limit}
                rooms["join"][room] = {"timeline": timeline}
            else:
                rooms["invite"][room] = {"invite_state": {"events": events}}
        return {"next_batch": str(len(self.events)), "rooms": rooms}

    def keep(self, content, server="home.test"):
        self.media[uri := f"mxc://{server}/m{len(self.media)}"] = content
        return uri

    def add(self, room, sender, kind, content, **fields):
        with self.changed:
            event = {"room_id": room, "sender": sender, "type": kind, "content": content}
            self.events.append(event | fields | {"event_id": f"$e{len(self.events)}"})
            self.changed.notify_all()
            return self.events[-1]

    def room_of(self, user):
        return next(room for room, member in self.rooms.items() if member == user)

    def say(self, user, body, msgtype="m.text", **content):
        content |= {"msgtype": msgtype, "body": body}
        return self.add(self.room_of(user), user, "m.room.message", content)

    def react(self, user, event, key):
        relation = {"rel_type": "m.annotation", "event_id": event["event_id"], "key": key}
        self.add(self.room_of(user), user, "m.reaction", {"m.relates_to": relation})

    def to(self, user):
        rooms = [room for room, member in self.rooms.items() if member == user]
        return [e for e in self.events if e["sender"] == self.BOT and e["room_id"] in rooms]


@dataclass
class Seen:
    """A message as the owner sees it."""

    text: str
    file: Upload | None
    raw: dict


class OnTelegram:
    OWNER = 77

    def __init__(self, desk):
        self.server = Telegram()
        desk.write("secrets/BOT", Telegram.TOKEN)
        settings = {"token": "BOT", "owner": self.OWNER, "url": self.server.url}
        desk.configure(channels={"telegram": settings})

    def say(self, text=None, reply_to=None, forwarded=False, **fields):
        fields |= (
            {"reply_to_message": {"message_id": reply_to.raw["message_id"]}} if reply_to else {}
        )
        fields |= {"forward_origin": {"type": "hidden_user"}} if forwarded else {}
        self.server.say(self.OWNER, text, **fields)

    def send_file(self, name, content, caption=None, size=None, lost=False):
        file = self.server.file(content, file_name=name) | ({"file_size": size} if size else {})
        file |= {"file_id": "lost"} if lost else {}
        self.say(document=file, **({"caption": caption} if caption else {}))

    def speak(self, content, **options):
        self.say(voice=self.server.file(content, mime_type="audio/ogg", duration=30), **options)

    def choose(self, message, label):
        [data] = [data for text, data in message.raw["buttons"].items() if text.startswith(label)]
        self.server.press(self.OWNER, message.raw, data)

    def seen(self):
        return [
            Seen(each.get("text", ""), each.get("photo") or each.get("document"), each)
            for each in self.server.to(self.OWNER)
        ]

    def is_typing(self):
        return (self.OWNER, "typing") in self.server.actions

    def refuse_files(self):
        self.server.refuses = {"sendPhoto", "sendDocument"}


class OnMatrix:
    OWNER = "@owner:home.test"

    def __init__(self, desk):
        self.server = Matrix()
        desk.write("secrets/BOT", Matrix.TOKEN)
        settings = {"token": "BOT", "owner": self.OWNER, "url": self.server.url}
        desk.configure(channels={"matrix": settings})
        desk.run()

    def say(self, text, reply_to=None, forwarded=False, **content):
        if reply_to:
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": reply_to.raw["event_id"]}}
        self.server.say(self.OWNER, text, **content | ({"m.forwarded": {}} if forwarded else {}))

    def send_file(self, name, content, caption=None, size=None, lost=False):
        url = "mxc://home.test/lost" if lost else self.server.keep(content)
        info = {"size": size or len(content)}
        self.say(caption or name, msgtype="m.file", filename=name, url=url, info=info)

    def speak(self, content, **options):
        info = {"size": len(content), "mimetype": "audio/ogg", "duration": 30_000}
        voice = {"org.matrix.msc3245.voice": {}, "url": self.server.keep(content), "info": info}
        self.say("Voice message", msgtype="m.audio", **voice, **options)

    def choose(self, message, label):
        """React with what the message says stands for this label."""
        hints = message.text.rsplit("React with ", 1)[1].split(", or ")
        [key] = [hint.split()[0] for hint in hints if hint.split()[1] == label]
        self.server.react(self.OWNER, message.raw, key)

    def seen(self):
        return [self.shown(event, event["content"]) for event in self.server.to(self.OWNER)]

    def shown(self, event, content):
        if "url" not in content:
            return Seen(content["body"], None, event)
        return Seen("", Upload(content["filename"], self.server.media[content["url"]]), event)

    def is_typing(self):
        return self.server.typing[-1:] == [True]

    def refuse_files(self):
        self.server.largest_upload = 0
