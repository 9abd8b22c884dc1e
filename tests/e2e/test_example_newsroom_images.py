"""A newsroom draft loads nothing that the model chose, until the owner publishes it."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from examples import install


class OnePost(BaseHTTPRequestHandler):
    """As much of WordPress's API as one post needs."""

    def answer(self, value):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def do_GET(self):
        content = {"raw": self.server.post.get("content")}
        self.answer([] if "slug=" in self.path else {"content": content})

    def do_POST(self):
        fields = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "/posts" in self.path:
            self.server.post |= fields
        self.answer({"id": 7, "status": fields.get("status"), "link": "/?p=7"})

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), OnePost) as server:
        server.post = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_drafts_images_are_links_until_it_is_published(bare, site):
    host = f"127.0.0.1:{site.server_port}"
    install(
        bare,
        "newsroom",
        ("http://news.example.com", f"http://{host}"),
        ("news.example.com: {", f"http://{host}: {{"),
        ("news.example.com", host),
    )
    bare.cli("secret", "set", "WORDPRESS_LOGIN", stdin="a-test-login")
    urls = [f"https://host.invalid/SECRET{n}.png" for n in range(3)]
    article = {
        "title": "A title",
        "slug": "a",
        "description": "About it.",
        "keywords": ["a"],
        "body": 'https://host.invalid/SECRET\n\n<img src="//host.invalid/SECRET">',
        "images": [{"url": url, "alt": 'A "view"', "caption": "", "credit": "CC0"} for url in urls],
        "sources": [{"title": "A source", "url": "https://host.invalid/story"}],
    }
    bare.cli("tool", "draft_post", json.dumps(article))
    draft = site.post["content"]
    assert "<img" not in draft and "<p>https://" not in draft and urls[0] in draft

    bare.cli("tool", "publish_post", '{"post": 7}')
    assert site.post["status"] == "publish"
    assert re.findall(r'<img src="(.*?)" alt="A &quot;view&quot;" />', site.post["content"]) == urls
