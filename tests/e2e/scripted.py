"""A model server on loopback that says what a test tells it to.

It speaks Anthropic Messages, OpenAI Chat Completions and OpenAI Responses, streamed, and
lists one model, "scripted". Whatever the real API would reject gets the real error, and is
added to model.rejected (dialects.py has the rules).

    model.say("prose", Call("memory", command="view", path="/memories"))
    model.say(lambda request: "computed when it is asked for; may block")
    model.otherwise = lambda request: ...   # once the script is used up; else the prose "ok"

Each item of the script answers one request, in order:

    "prose", Call(name, **args)     short for a Reply of that alone
    Call.garbled(name, '{"a": ')    a call whose arguments are this very text
    Reply("text", Call(..), ..)     takes usage=(input, output), cut_off=True, refused=True;
                                    Reply() has no text and no call
    Fail(429)                       takes message=, code=, retry_after= (seconds)
    TooLong(), BadMedia()           those errors, in the API's own words
    Stall(keepalive=False)          headers, then nothing, until the client leaves
    Raw(b"data: ...")               this very body; vendors.py has the providers' real ones

    model.url           http://127.0.0.1:PORT/v1
    model.requests      a Request for each that came, rejected or not
    model.rejected      why each rejected one was
    model.connections   how many were opened
    model.window        if set, a request of more tokens gets TooLong(), uses no item of the
                        script and does not count as rejected
    model.key           if set, a request without it gets a 401, likewise
    model.pages         JSON to serve at other paths, or functions of the JSON that is posted
    model.nudges        the requests that ask again after an event ended in bare text. They are
                        answered with `silent` and kept out of the script and of model.requests,
                        unless this is set to None

A token is four bytes of the request. When a request extends an earlier one, the earlier
one's tokens are reported as cached, unless the reply gives its own usage.
"""

import contextlib
import itertools
import json
import select
import socket
import threading
import traceback
from collections import deque
from dataclasses import dataclass
from http import HTTPStatus

from dialects import DIALECTS, Fail, Rejected, Usage

__all__ = ["BadMedia", "Call", "Fail", "Raw", "Reply", "ScriptedModel", "Stall", "TooLong"]


NUDGE = "Call `send` with what the owner should be told, or else `silent`."

DOCTOR = "Use the search tool to search for: doctor"


class Call:
    def __init__(self, name, /, **args):
        self.name, self.arguments = name, json.dumps(args)

    @classmethod
    def garbled(cls, name, arguments):
        call = cls(name)
        call.arguments = arguments
        return call


class Reply:
    def __init__(self, *parts, usage=None, cut_off=False, refused=False):
        self.text = "".join(part for part in parts if isinstance(part, str))
        self.calls = [part for part in parts if isinstance(part, Call)]
        self.usage, self.cut_off, self.refused = usage, cut_off, refused


class TooLong:
    pass


class BadMedia:
    pass


@dataclass
class Stall:
    keepalive: bool = False


@dataclass
class Raw:
    body: bytes
    content_type: str = "text/event-stream"
    status: int = 200


class Request:
    """What the model was asked, in the same terms for every API.

    api, model  "anthropic", "openai" or "responses"; the model's name
    raw, body   the bytes, and their JSON
    headers     by lower-case name
    system      the system prompt
    tools       the tools' names; schemas has their parameters, by name
    text        all turns, the calls' names and arguments included
    last        the text since the last reply, results included
    results     the texts of all tool results
    media       (type, bytes) for each image and document
    """

    def __init__(self, api, headers, raw):
        self.api, self.headers, self.raw = api, headers, raw
        self.body, self.model, self.system = {}, None, ""
        self.schemas, self.media = {}, []
        self.turns = []  # (kind, text), where kind is input, reply or result
        self.prefixes = []  # a digest of all up to each message

    @property
    def tools(self):
        return list(self.schemas)

    @property
    def text(self):
        return "\n".join(text for _, text in self.turns)

    @property
    def last(self):
        recent = itertools.takewhile(lambda turn: turn[0] != "reply", reversed(self.turns))
        return "\n".join(reversed([text for _, text in recent]))

    @property
    def results(self):
        return [text for kind, text in self.turns if kind == "result"]

    @property
    def tokens(self):
        encoded = sum(len(data) * 4 // 3 for _, data in self.media)
        return (len(self.raw) - encoded) // 4 + 500 * len(self.media)

    def __repr__(self):
        return f"Request({self.api}, last={self.last!r})"


def response(status, body, content_type="application/json", headers=()):
    phrase = "Overloaded" if status == 529 else HTTPStatus(status).phrase
    lines = [f"HTTP/1.1 {status} {phrase}", f"Content-Type: {content_type}", *headers]
    return "\r\n".join([*lines, f"Content-Length: {len(body)}", "", ""]).encode() + body


class ScriptedModel:
    def __init__(self, host="127.0.0.1"):
        self.requests, self.rejected = [], []
        self.otherwise = "ok"
        self.nudges = []
        self.window = self.key = None
        self.pages = {}
        self.connections = 0
        self._script = deque()
        self._cache = {}
        self._serials = itertools.count(1)
        self._lock = threading.Lock()
        self._clients = set()
        self._listener = socket.create_server((host, 0), backlog=512)
        self.url = f"http://{host}:{self._listener.getsockname()[1]}/v1"

    def say(self, *items):
        self._script.extend(items)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for end in [self._listener, *self._clients]:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connections += 1
                self._clients.add(client)
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, client.makefile("rb") as reader, contextlib.suppress(ConnectionError):
            while (line := reader.readline()).endswith(b"\n"):
                method, path, _ = line.decode().split()
                headers = {}
                while header := reader.readline().decode().strip():
                    name, _, value = header.partition(":")
                    headers[name.lower()] = value.strip()
                size = int(headers.get("content-length", 0))
                if len(raw := reader.read(size)) < size:
                    break
                if not (answer := self._route(client, method, path.split("?")[0], headers, raw)):
                    break
                client.sendall(answer)
        self._clients.discard(client)

    def _route(self, client, method, path, headers, raw):
        if page := self.pages.get(path):
            body = page(json.loads(raw)) if callable(page) else page
            return response(200, json.dumps(body).encode())
        if (method, path) == ("GET", "/v1/models"):
            listed = {"id": "scripted", "object": "model", "created": 0, "owned_by": "tests"}
            return response(200, json.dumps({"object": "list", "data": [listed]}).encode())
        if method != "POST" or path not in DIALECTS:
            return response(404, b"404 page not found", "text/plain")

        dialect = DIALECTS[path](Request(DIALECTS[path].api, headers, raw), next(self._serials))
        item = self._choose(dialect)
        try:
            while callable(item):
                item = item(dialect.request)
            if isinstance(item, Stall):
                return self._stall(client, dialect, item)
            return self._render(dialect, item)
        except ConnectionError:
            raise
        except Exception:
            self.rejected.append(f"the script failed: {traceback.format_exc()}")
            return self._render(dialect, Fail(400, "the script failed"))

    def _choose(self, dialect):
        request, item = dialect.request, None
        try:
            dialect.read()
        except Rejected as rejection:
            item = Fail(400, str(rejection), rejection.code)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            item = Fail(400, f"the request is not well formed: {error!r}")

        with self._lock:
            if not item and self.nudges is not None and request.last.endswith(NUDGE):
                self.nudges.append(request)
                return Call("silent")
            self.requests.append(request)
            if item:
                self.rejected.append(item.message)
                return item
            if self.key and dialect.key() != self.key:
                return Fail(401, "Incorrect API key provided", "invalid_api_key")
            if self.window and request.tokens > self.window:
                return TooLong()
            if not self._script and self.otherwise == "ok" and request.last == DOCTOR:
                return Call("search", query="doctor")
            return self._script.popleft() if self._script else self.otherwise

    def _usage(self, request, reply):
        if reply.usage:
            return Usage(*reply.usage, cached=0)
        cached = max(self._cache.get(prefix, 0) for prefix in request.prefixes)
        self._cache[request.prefixes[-1]] = request.tokens
        said = len(reply.text) + sum(len(call.arguments) for call in reply.calls)
        return Usage(request.tokens, said // 4 + 1, min(cached, request.tokens))

    def _render(self, dialect, item):
        if isinstance(item, Raw):
            return response(item.status, item.body, item.content_type)
        if isinstance(item, TooLong):
            item = dialect.too_long(self.window or dialect.request.tokens - 1)
        if isinstance(item, BadMedia):
            item = dialect.bad_media()
        if isinstance(item, Fail):
            wait = [] if item.retry_after is None else [f"Retry-After: {item.retry_after}"]
            return response(item.status, json.dumps(dialect.error(item)).encode(), headers=wait)

        reply = Reply(item) if isinstance(item, str | Call) else item
        events = dialect.stream(reply, self._usage(dialect.request, reply))
        return response(200, "".join(events).encode(), "text/event-stream")

    def _stall(self, client, dialect, stall):
        client.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        watch = select.poll()
        watch.register(client, select.POLLIN)
        while not watch.poll(50 if stall.keepalive else None):
            client.sendall(dialect.keepalive.encode())
