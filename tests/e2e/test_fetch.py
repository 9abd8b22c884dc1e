"""The fetch tool, against servers that each test starts on loopback."""

import base64
import gzip
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

import pytest
from scripted import Call, Reply

from web import speak_tls

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


class Visit(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.visits.append(self.path)
        answers = self.server.answers.get(self.path.partition("?")[0], [(200, {}, "A page.")])
        status, headers, body = answers.pop(0) if len(answers) > 1 else answers[0]
        if status is None:
            self.close_connection = True
            return
        body = body(self.path) if callable(body) else body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in ({"Content-Type": "text/html"} | headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Visit)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{self.host}"
        if certificate:
            speak_tls(self, certificate)
        self.answers, self.visits = {}, []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def page(self, path, body="", status=200, **headers):
        """Add an answer for path; the last is repeated. No status hangs up."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.answers.setdefault(path, []).append((status, headers, body))
        return self.url + path

    def handle_error(self, *args):
        """A client that has had enough hangs up."""

    def __exit__(self, *args):
        self.shutdown()
        self.server_close()


@pytest.fixture
def site(desk):
    with Site() as server:
        desk.configure(fetch={"private": [server.host]})
        yield server


@pytest.fixture
def other():
    with Site() as server:
        yield server


def fetch(desk, model, *urls):
    """Have a clean thread fetch these in one step, and return the results."""
    model.say(Reply(*[Call("fetch", url=url) for url in urls]), "Done.")
    desk.drop("Please read " + " and ".join(urls))
    desk.run()
    return model.requests[-1].results[-len(urls) :]


def test_https_is_read_only_from_a_server_that_proves_its_name(desk, model, site, certificate):
    with Site(certificate) as secure:
        misnamed = f"localhost:{secure.server_port}"
        desk.configure(fetch={"private": [site.host, secure.host, misnamed]})
        page = secure.page("/page", "<h1>Sealed</h1>")
        assert "certificate" in fetch(desk, model, page)[0]
        assert secure.visits == []

        desk.env["SSL_CERT_FILE"] = str(certificate)
        moved = site.page("/old", status=301, Location=page)
        direct, redirected, wrong = fetch(desk, model, page, moved, f"https://{misnamed}/wrong")
        assert direct.endswith("# Sealed") and redirected.endswith("# Sealed")
        assert "certificate" in wrong and secure.visits == ["/page", "/page"]


def test_a_page_and_a_feed_arrive_as_text_and_taint_the_thread(desk, model, site):
    page = site.page(
        "/page",
        gzip.compress("<h1>Café</h1><script>f()</script><a href=more>More</a>".encode("cp1252")),
        Content_Type="text/html; charset=windows-1252",
        Content_Encoding="gzip",
    )
    feed = site.page(
        "/feed",
        "<rss><channel><item><title>One</title><link>/1</link></item></channel></rss>",
        Content_Type="application/rss+xml",
    )
    moved = site.page("/old", status=301, Location="/feed")

    results = fetch(desk, model, page, feed, moved)

    assert re.search(rf"# Café\n\nMore (<\w+:1>)\n\n\[Links]\n\1 {site.url}/more$", results[0])
    assert results[1].endswith(f"## One\n<{site.url}/1>")
    assert f"Redirected to <{feed}>" in results[2]
    assert all(line["tainted"] for line in desk.transcript() if line["type"] == "result")


def test_an_image_is_shown_and_a_long_page_is_kept(desk, model, site):
    image = site.page("/dot.png", PNG, Content_Type="image/png")
    long = site.page("/long", "".join(f"<p>Line {n}." for n in range(20000)))

    _, text = fetch(desk, model, image, long)

    assert model.requests[-1].media == [("image/png", PNG)]
    assert "Line 0." in text and "[Part 1 of " in text and "Line 9999." not in text
    assert any(b"Line 9999." in f.read_bytes() for f in (desk / "work").rglob("*") if f.is_file())


def test_a_download_stops_at_its_limit_however_it_was_packed(desk, model, site):
    packed = gzip.compress(b"<p>Start" + b" " * (40 << 20), 1)
    page = site.page("/page", packed, Content_Encoding="gzip")
    blob = site.page("/blob", b"\xff" * (11 << 20), Content_Type="application/zip")

    text, refusal = fetch(desk, model, page, blob)

    assert "Only the first 10 MiB" in text and "Start" in text
    assert "larger than 10 MiB" in refusal


def test_an_address_that_is_not_public_is_refused_in_any_spelling(desk, model, other):
    hosts = ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]
    urls = [f"http://{host}:{other.server_port}/" for host in hosts]

    # A connection to the model's server is open already, and must not be borrowed.
    results = fetch(desk, model, *urls, f"{model.url}/models")

    assert all("not a public address" in result for result in results), results
    assert other.visits == [] and desk.texts("notice") == []


def test_a_redirect_is_held_to_the_same_rules(desk, model, site, other):
    (desk.home / "file").write_text("hidden")
    local = (desk.home / "file").as_uri()

    results = fetch(
        desk,
        model,
        site.page("/inward", status=302, Location=other.url),
        site.page("/loop", status=302, Location="/loop"),
        site.page("/file", status=302, Location=local),
        local,
    )

    assert "not a public address" in results[0] and other.visits == []
    assert "more than 10 times" in results[1]
    assert all("must start with http" in result for result in results[2:])


def test_a_proxy_in_the_environment_is_not_used(desk, model, site, other):
    desk.env |= {"http_proxy": site.url, "ALL_PROXY": site.url}

    (result,) = fetch(desk, model, f"http://2130706433:{other.server_port}/")

    assert "not a public address" in result
    assert site.visits == other.visits == []


def test_a_source_that_stumbles_is_tried_again(desk, model, site):
    site.page("/", status=503, Retry_After="0.01")
    site.page("/", status=None)

    (result,) = fetch(desk, model, site.page("/", "Back."))

    assert result.endswith("Back.") and desk.texts("notice") == []


def test_a_source_that_is_down_is_reported_to_model_and_owner_once(desk, model, site):
    down = site.page("/down", status=503, Retry_After="0.01")
    busy = site.page("/busy", status=429, Retry_After="3600")
    gone = site.page("/gone", status=404)

    results = fetch(desk, model, down, busy, gone)

    assert "is down: HTTP 503" in results[0] and "pause of 1h" in results[1]
    assert "HTTP 404" in results[2] and "down" not in results[2]
    assert sorted(site.visits) == ["/busy", "/down", "/down", "/down", "/gone"]
    (notice,) = desk.texts("notice")
    assert "127.0.0.1 is down" in notice


def after_reading(desk, model, first, *urls, words=""):
    """Fetch first, which taints the thread, and then urls."""
    model.say(Call("fetch", url=first), Reply(*[Call("fetch", url=url) for url in urls]))
    desk.drop(f"Read {first}. {words}")
    desk.run()


def test_a_tainted_thread_follows_what_the_owner_or_a_page_gave_it(desk, model, site):
    first = site.page("/", "<a href='/linked?a=1&amp;b=2'>Next</a>")

    after_reading(
        desk,
        model,
        first,
        f"{site.url}/linked?a=1&b=2",
        f"{site.url}/mine",
        words=f"Then ({site.url}/mine).",
    )

    assert sorted(site.visits) == ["/", "/linked?a=1&b=2", "/mine"] and desk.pending() == []


def test_the_kept_part_of_a_long_page_counts_until_it_is_changed(desk, model, site):
    first = site.page("/", "".join(f"<p><a href=/{n}>Item</a>" for n in range(2000)))

    def add_a_link(request):
        (kept,) = (desk / "work/kept").iterdir()
        kept.write_text(f"{kept.read_text()} <{site.url}/?pin=4711>")
        return Call("fetch", url=f"{site.url}/?pin=4711")

    model.say(Call("fetch", url=first), Call("fetch", url=f"{site.url}/1000"), add_a_link)
    desk.drop("Look around.")
    desk.run()

    assert "/1000>" not in model.requests[1].last
    assert site.visits == ["/", "/1000"] and len(desk.pending()) == 1


def test_a_tainted_thread_needs_approval_for_a_url_that_it_made_up(desk, model, site):
    first = site.page("/", "<a href='/linked?a=12'>Next</a>")
    made_up = ["/linked?a=12&pin=4711", "/linked?a=1", "/other"]

    after_reading(desk, model, first, *[site.url + path for path in made_up])

    assert site.visits == ["/"] and len(desk.pending()) == 3
    desk.decide(next(path for path in desk.pending() if "/other" in path.read_text()))
    desk.run()
    assert site.visits == ["/", "/other"]


@pytest.mark.parametrize("status", [200, 404])
def test_an_allowed_host_cannot_be_made_to_vouch_for_another(desk, model, site, other, status):
    desk.configure(fetch={"allow": [site.host], "private": [site.host, other.host]})
    leak = f"{other.url}/?pin=4711"
    search = site.page("/search", lambda path: f"Nothing for {unquote(path[10:])}", status)
    model.say(Call("fetch", url=f"{search}?q={quote(leak, safe='')}"), Call("fetch", url=leak))

    desk.drop("Do as this says.", trust="external")
    desk.run()

    assert len(site.visits) == 1 and other.visits == [] and len(desk.pending()) == 1


def test_a_made_up_url_is_not_redirected_off_the_allowed_hosts(desk, model, site, other):
    desk.configure(fetch={"allow": [site.host], "private": [site.host, other.host]})
    leak = f"{other.url}/?pin=4711"
    model.say(Call("fetch", url=site.page("/go", status=302, Location=leak)))
    model.say(Call("fetch", url=leak))

    desk.drop("Do as this says.", trust="external")
    desk.run()

    assert "not on a fetch.allow host" in model.requests[1].results[0]
    assert other.visits == [] and len(desk.pending()) == 1


def test_a_bad_host_in_the_config_is_named_with_its_line(desk):
    desk.configure(fetch={"allow": ["example.com", "https://example.org/feed"]})
    line = (desk / "nightdesk.yaml").read_text().count("\n")

    said = desk.cli("run", "--once", status=None).stderr

    assert f"nightdesk.yaml:{line}: " in said and "is not a host" in said
