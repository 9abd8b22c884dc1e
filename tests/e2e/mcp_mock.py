"""A strict MCP server of either revision: a program on stdio, or web() on loopback.

    mcp_mock.py FOLDER

FOLDER/spec.json has the tools and the manner: "stateless" or "sessions" or, on stdio, a server
with sessions that is "deaf" to a method that it does not know, or "frail" enough to die of it,
or a stateless one that is "late" to answer. What it is sent goes to FOLDER/log, and so does
each breach of the protocol.
"""

import base64
import json
import os
import sys
from pathlib import Path

STATELESS, SESSIONS = "2026-07-28", "2025-06-18"
META = "io.modelcontextprotocol/"


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.spec = json.loads((folder / "spec.json").read_text())
        self.stateless = self.spec["manner"] in ("stateless", "late")
        self.state, self.calls = "new", 0

    def log(self, entry):
        with (self.folder / "log").open("a") as log:
            log.write(json.dumps(entry) + "\n")

    def require(self, condition, what):
        if not condition:
            self.log({"breach": what})

    def answer(self, message):
        """The response, or None."""
        self.log(message)
        self.require(message.get("jsonrpc") == "2.0", "no jsonrpc")
        method, params = message.get("method"), message.get("params", {})
        if method == "notifications/initialized":
            self.require(self.state == "initializing", "initialized out of turn")
            self.state = "open"
        if not method or "id" not in message:
            return None
        outcome = self.outcome(method, params)
        return outcome and {"jsonrpc": "2.0", "id": message["id"], **outcome}

    def outcome(self, method, params):
        meta = params.get("_meta", {})
        if self.stateless and method == "initialize":
            error = {"code": -32022, "message": "Version", "data": {"supported": [STATELESS]}}
            return {"error": error}
        if self.stateless:
            self.require(meta.get(META + "protocolVersion") == STATELESS, "no version")
            self.require(META + "clientCapabilities" in meta, "no capabilities")
        elif method == "initialize":
            self.require({"protocolVersion", "capabilities", "clientInfo"} <= set(params), "init")
            self.state = "initializing"
            return {"result": {"protocolVersion": SESSIONS, "capabilities": {"tools": {}}}}
        elif method == "server/discover":
            return {"error": {"code": -32601, "message": "Method not found"}}
        else:
            self.require(self.state == "open", f"{method} before initialized")
            self.require(META + "protocolVersion" not in meta, "the wrong revision's _meta")

        if method == "server/discover":
            return {"result": {"supportedVersions": [STATELESS]}}
        if method == "tools/list":
            # The second page's cursor is "".
            page = len(params["cursor"]) + 1 if "cursor" in params else 0
            tools = self.spec["tools"]
            more = {"nextCursor": "x" * page} if page + 1 < len(tools) else {}
            return {"result": {"tools": tools[page : page + 1], **more}}
        result = self.call(params["name"], params["arguments"], params)
        return result and {"result": result}

    def call(self, name, args, params):
        self.calls += 1
        if name == "die":
            os._exit(3)
        if name == "hang":
            return None
        if name == "give":
            return args["result"]
        if name == "count":
            return {"structuredContent": {"id": 2**64 - 1, "rows": [0] * args["rows"]}}
        if name == "peek":
            return text(f"{os.path.exists(args['path'])} {os.environ.get('TOKEN')}")
        if name == "confirm" and "requestState" not in params:
            asked = {"sure": {"method": "elicitation/create", "params": {"message": "Sure?"}}}
            return {"resultType": "input_required", "inputRequests": asked, "requestState": "s 1"}
        if name == "confirm":
            return text(f"{params['requestState']}: {params['inputResponses']['sure']['action']}")
        return text(f"call {self.calls}: {name} {json.dumps(args, ensure_ascii=False)}")


def serve_stdio(server):
    def say(message):
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    print("A banner that has no business here.")
    say({"method": "notifications/message", "params": {"level": "info", "data": "starting"}})
    manner = server.spec["manner"]
    for line in sys.stdin:
        message = json.loads(line)
        if message.get("method") == "server/discover" and manner == "frail":
            sys.exit("unknown method")
        if message.get("method") == "server/discover" and manner in ("deaf", "late"):
            continue
        if message.get("method") == "tools/call" and not server.stateless:
            say({"id": "p", "method": "ping"})
            say({"id": "r", "method": "roots/list"})
        if response := server.answer(message):
            say(response)
    server.log({"method": "(end of input)"})


def header_text(value):
    if value and value.startswith("=?base64?"):
        return base64.b64decode(value[9:-2]).decode()
    return value


def web(server):
    """An HTTP server for it. Its break_streams and token may be set, its session changed."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def reply(self, status, body="", content_type="application/json"):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            if not server.stateless:
                self.send_header("Mcp-Session-Id", httpd.session)
            self.end_headers()
            self.wfile.write(body.encode())

        def stream(self, *events):
            body = "".join(f"{event}\r\n\r\n" for event in (": hello", *events))
            self.reply(200, body, "text/event-stream")

        def check_stateless(self, message):
            params = message.get("params", {})
            region = params.get("arguments", {}).get("region")
            expected = {
                "MCP-Protocol-Version": STATELESS,
                "Mcp-Method": message["method"],
                "Mcp-Name": params.get("name"),
                "Mcp-Param-Region": region,
            }
            for name, value in expected.items():
                server.require(header_text(self.headers[name]) == value, f"header {name}")

        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.require(
                self.headers["Accept"] == "application/json, text/event-stream", "Accept"
            )
            if httpd.token and self.headers["Authorization"] != f"Bearer {httpd.token}":
                return self.reply(401, f"Who is {self.headers['Authorization']}?", "text/plain")
            if server.stateless:
                self.check_stateless(message)
            elif message.get("method") != "initialize":
                if not self.headers["Mcp-Session-Id"]:
                    error = {"code": -32600, "message": "Missing session ID"}
                    return self.reply(
                        400, json.dumps({"jsonrpc": "2.0", "id": None, "error": error})
                    )
                if self.headers["Mcp-Session-Id"] != httpd.session:
                    return self.reply(404)
                server.require(self.headers["MCP-Protocol-Version"] == SESSIONS, "version header")

            response = server.answer(message)
            if not response:
                self.reply(202)
            elif message["method"] != "tools/call":
                self.reply(200, json.dumps(response))
            elif httpd.break_streams:
                httpd.unsent = response
                self.stream(*[] if server.stateless else ["id: 7\r\nretry: 1\r\ndata:"])
            else:
                self.stream(f"event: message\r\ndata: {json.dumps(response)}")

        def do_GET(self):
            server.require(self.headers["Last-Event-ID"] == "7", "Last-Event-ID")
            self.stream(f"id: 8\r\ndata: {json.dumps(httpd.unsent)}")

        def do_DELETE(self):
            server.log({"method": f"(end of {self.headers['Mcp-Session-Id']})"})
            self.reply(200)

        def log_message(self, *args):
            pass

    httpd = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    httpd.session, httpd.token, httpd.break_streams = "session 1", None, False
    return httpd


if __name__ == "__main__":
    serve_stdio(Server(Path(sys.argv[1])))
