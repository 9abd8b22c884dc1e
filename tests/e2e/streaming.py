"""A model whose reply, and a tool whose output, come in pieces at a test's pace."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import PATIENCE


def events(api, text):
    """The events that open a reply, that carry text, and that end a reply of text."""
    usage = {"input_tokens": 1000, "output_tokens": 10}
    if api == "openai":
        choice = {"index": 0, "delta": {}, "finish_reason": "stop"}
        counts = {"prompt_tokens": 1000, "completion_tokens": 10}
        return (
            [],
            [{"choices": [{"index": 0, "delta": {"content": text}}]}],
            [{"choices": [choice], "usage": counts}],
        )
    if api == "anthropic":
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
        return (
            [
                {"type": "message_start", "message": {"usage": usage}},
                {"type": "content_block_start", "index": 0, "content_block": block},
            ],
            [{"type": "content_block_delta", "index": 0, "delta": delta}],
            [
                {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
                {"type": "message_stop"},
            ],
        )
    item = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }
    return (
        [],
        [{"type": "response.output_text.delta", "delta": text}],
        [{"type": "response.completed", "response": {"output": [item], "usage": usage}}],
    )


class StreamingModel:
    """Each request gets what write() is given, up to the next end()."""

    def __init__(self, desk, api="openai"):
        self.pieces, self.asked = queue.Queue(), threading.Semaphore(0)
        model = self

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def emit(self, items):
                for item in items:
                    name = f"event: {item['type']}\n" if "type" in item else ""
                    self.wfile.write(f"{name}data: {json.dumps(item)}\n\n".encode())

            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
                self.emit(events(api, "")[0])
                model.asked.release()
                whole = ""
                while (piece := model.pieces.get(timeout=PATIENCE)) is not None:
                    whole += piece
                    self.emit(events(api, piece)[1])
                self.emit(events(api, whole)[2])

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()
        url = f"http://127.0.0.1:{self.server.server_port}/v1"
        desk.configure(
            model={"api": api, "url": url, "name": "scripted", "price": {"input": 10, "output": 10}}
        )

    def await_request(self):
        assert self.asked.acquire(timeout=PATIENCE)

    def write(self, text):
        self.pieces.put(text)

    def end(self):
        self.pieces.put(None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


def paced_tool(desk, *steps, **front):
    """A tool `paced`, which after its Nth step waits for the file work/goN."""
    waits = (f"{step}; until [ -e go{n} ]; do sleep 0.01; done" for n, step in enumerate(steps, 1))
    desk.tool("paced", "\n".join(waits), risk="L0", **front)
