"""The newsroom desk, against Debian's WordPress."""

import base64
import json
import re
import subprocess
import threading
import time
import urllib.error
import urllib.request
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from examples import install
from harness import PATIENCE, SOURCE, until
from scripted import Call, Reply

from web import free_port

SECRET = "whsec_" + base64.b64encode(b"an example review secret").decode()
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class WordPress:
    def __init__(self, folder, port):
        self.folder, self.host = folder, f"127.0.0.1:{port}"
        self.logins = json.loads((folder / "logins.json").read_text())

    def api(self, route, fields=None):
        """As the editor."""
        request = urllib.request.Request(
            f"http://{self.host}/?rest_route=/wp/v2/{route}",
            fields and json.dumps(fields).encode(),
            {"Authorization": f"Basic {self.logins['editor']}", "Content-Type": "application/json"},
        )
        return json.load(DIRECT.open(request, timeout=PATIENCE))

    def posts(self, slug):
        return self.api(f"posts&slug={slug}&status=any&context=edit")

    def plug_in(self, name, code):
        (self.folder / f"site/wp-content/mu-plugins/{name}.php").write_text(code)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("wp"), free_port()
    command = [SOURCE / "tests/peers/serve-wordpress", folder, str(port)]
    with subprocess.Popen(command, env={"PATH": "/usr/bin:/bin"}) as server:
        try:
            while not (folder / "logins.json").exists():
                assert server.poll() is None
                time.sleep(0.1)
            yield WordPress(folder, port)
        finally:
            server.terminate()


@pytest.fixture
def wordpress(served):
    yield served
    for plugin in served.folder.glob("site/wp-content/mu-plugins/*"):
        plugin.unlink()


class Sources(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        kind, body = self.server.pages.get(self.path, ("text/plain", ""))
        self.send_response(503 if self.path == "/down" else 200 if body else 404)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def sources():
    with ThreadingHTTPServer(("127.0.0.1", 0), Sources) as server:
        server.seen, server.url = [], f"http://localhost:{server.server_port}"
        item = f"<item><title>Zlib mended</title><link>{server.url}/story</link></item>"
        server.pages = {
            "/feed": ("application/rss+xml", f"<rss><channel>{item}</channel></rss>"),
            "/story": ("text/html", "<p>A flaw in zlib was mended.</p>"),
        } | {f"/{n}.svg": ("image/svg+xml", "<svg/>") for n in (1, 2, 3)}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def newsroom(bare, wordpress, sources):
    install(
        bare,
        "newsroom",
        ("http://news.example.com", f"http://{wordpress.host}"),
        ("news.example.com: {", f"http://{wordpress.host}: {{"),
        ("news.example.com", wordpress.host),
    )
    timer = bare / "timers/edition.md"
    feeds = f"- {sources.url}/feed\n- {sources.url}/down\n"
    timer.write_text(timer.read_text().partition("- https:")[0] + feeds)
    private = [wordpress.host, sources.url.removeprefix("http://")]
    bare.configure(
        listen=f"127.0.0.1:{free_port()}", fetch={"allow": [wordpress.host], "private": private}
    )
    bare.cli("secret", "set", "WORDPRESS_LOGIN", stdin=wordpress.logins["desk"])
    bare.cli("secret", "set", "REVIEW_SECRET", stdin=SECRET)
    return bare


def article(slug, url="https://example.com", **changes):
    return {
        "title": "Zlib mends a flaw",
        "slug": slug,
        "description": "What was wrong with zlib.",
        "keywords": ["zlib", "安全"],
        "body": "A flaw was mended.\n## What to do\nUpgrade today.\n\nThen restart.",
        "images": [
            {"url": f"{url}/{n}.svg", "alt": f"View {n}", "caption": "A chart", "credit": "CC0"}
            for n in (1, 2, 3)
        ],
        "sources": [{"title": "The report", "url": f"{url}/story"}],
    } | changes


def story(url, keywords, event, published=None):
    times = {"event_time": event, "published_time": published or event}
    return {"url": url, "headline": url, "keywords": keywords} | times


def tool(desk, name, arguments, status=0):
    return desk.cli("tool", name, json.dumps(arguments), status=status)


class Journalist:
    """Follows the skill, in the edition's thread and in those of its images."""

    def __init__(self, url):
        self.url = url

    def __call__(self, request):
        last, text, url = request.last, request.text, self.url
        if image := re.search(r"from schedule]\nFind image (.)", text):
            return f"Found {url}/{image[1]}.svg."
        if "\nMake today's article" in last:
            return Reply(*[Call("fetch", url=feed) for feed in re.findall(r"- (http\S+)", last)])
        if "Zlib mended" in last:
            found = story(f"{url}/story", ["zlib"], "unknown", datetime.now(UTC).isoformat())
            return Reply(Call("ledger", stories=[found]), Call("fetch", url=f"{url}/story"))
        if '"score":100' in last:
            images = [Call("schedule", text=f"Find image {n}.", tools=["fetch"]) for n in (1, 2, 3)]
            return Reply(*images)
        if "Found http" in last and text.count("Found http") == 3:
            return Call("draft_post", **article("edition", url))
        if key := re.search(r"has the key (\S+)", last):
            return Reply(
                Call("send", text="A draft is ready."), Call("wait", until="7d", key=key[1])
            )
        if "An editor has reviewed" in last:
            return Call("publish_post", post=int(re.search(r"Post (\d+) is a draft", text)[1]))
        if "has the status publish" in last:
            return Call("wait", until="24h")
        if "Your wait is over" in last:
            return Call("fetch", url=re.search(r"status publish: (\S+)", text)[1])
        if "[image: View 1]" in last:
            links = dict.fromkeys(re.findall(r"<\w+:\d+>", last))
            return Reply(*[Call("fetch", url=link) for link in links])
        return Call("send", text="An image is gone.") if "HTTP 404" in last else Call("silent")


def states(desk):
    lines = (desk.transcript(path.stem) for path in desk.path.glob("spool/threads/*.jsonl"))
    return sorted([line["to"] for line in thread if "to" in line][-1] for thread in lines)


def test_an_edition_goes_from_the_feeds_to_a_checked_post(newsroom, wordpress, sources, model):
    desk, model.otherwise = newsroom, Journalist(sources.url)

    def run_at(when):
        desk.travel(when.isoformat())
        desk.run()

    # The latest 08:00 in Shanghai, since WordPress signs with the real time.
    eight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    run_at(eight - timedelta(minutes=2))
    assert model.requests == []
    run_at(eight)
    assert sources.seen.count("/down") == 3
    assert any("down" in text for text in desk.texts("notice"))
    assert states(desk) == ["completed"] * 3 + ["waiting_event"]
    assert sum(set(r.tools) <= {"fetch", "send", "silent", "wait"} for r in model.requests) == 3
    (post,) = wordpress.posts("edition")
    assert (post["status"], post["excerpt"]["raw"]) == ("draft", "What was wrong with zlib.")
    assert {wordpress.api(f"tags/{tag}")["name"] for tag in post["tags"]} == {"zlib", "安全"}
    assert "<h2>What to do</h2>\n\n" in post["content"]["raw"]
    assert "<img" not in post["content"]["rendered"]

    hook = f"http://{desk.config['listen']}/hooks/reviewed"
    wordpress.plug_in("a", f"<?php const NIGHTDESK_HOOK = '{hook}', NIGHTDESK_SECRET = '{SECRET}';")
    wordpress.plug_in("reviewed", (desk / "wordpress/reviewed.php").read_text())
    desk.travel(datetime.now(UTC).isoformat())
    desk.start()
    with pytest.raises(urllib.error.HTTPError, match="401"):
        DIRECT.open(hook, json.dumps({"post": post["id"]}).encode())
    edited = post["content"]["raw"].replace("today", "this week")
    wordpress.api(f"posts/{post['id']}", {"status": "pending", "content": edited})
    (request,) = until(desk.pending)
    assert "Upgrade this week." in request.read_text()
    assert wordpress.posts("edition")[0]["status"] == "pending"
    desk.decide(request)
    until(lambda: "has the status publish" in model.requests[-1].last)
    until(lambda: states(desk)[-1] == "waiting_event")
    desk.stop()
    (post,) = wordpress.posts("edition")
    assert post["status"] == "publish"
    assert re.findall(r'alt="(.*?)"', post["content"]["raw"]) == ["View 1", "View 2", "View 3"]

    del sources.pages["/2.svg"]
    run_at(datetime.now(UTC) + timedelta(hours=23, minutes=50))
    assert "/1.svg" not in sources.seen
    run_at(datetime.now(UTC) + timedelta(hours=24, minutes=5))
    assert {"/1.svg", "/2.svg", "/3.svg"} <= set(sources.seen)
    assert "An image is gone." in desk.texts()
    assert sources.seen.count("/feed") >= 2, "the next edition is not held up by this one"
    assert (desk / "work/ledger.jsonl").read_text().count("\n") == 1
    assert desk.pending() == []
    assert not any(wordpress.logins["desk"].encode() in r.raw for r in model.requests)


def test_a_retry_after_a_lost_answer_makes_no_second_draft(newsroom, wordpress, model):
    wordpress.plug_in(
        "lose",
        "<?php add_action('rest_after_insert_post', function ($post, $request, $new) {"
        "if ($new) { http_response_code(504); exit; } }, 10, 3);",
    )
    model.say(Call("draft_post", **article("retried")))
    newsroom.drop("Draft it.")
    newsroom.run()
    (post,) = wordpress.posts("retried")
    assert f"Post {post['id']} is a draft" in model.requests[1].last


def test_a_retry_that_looked_too_early_makes_no_second_draft(newsroom, wordpress, model):
    tool(newsroom, "draft_post", article("slow"))
    wordpress.plug_in("reviewed", (newsroom / "wordpress/reviewed.php").read_text())
    wordpress.plug_in(
        "miss",
        "<?php add_filter('rest_post_query', fn($query) =>"
        "add_option('looked', 1) ? ['post__in' => [0]] + $query : $query);",
    )
    model.say(Call("draft_post", **article("slow", title="Second try")))
    newsroom.drop("Draft it.")
    newsroom.run()
    assert [post["title"]["raw"] for post in wordpress.posts("slow")] == ["Second try"]


def test_a_review_that_the_desk_missed_is_sent_again(newsroom, wordpress, model):
    tool(newsroom, "draft_post", article("missed"))
    hook = f"http://{newsroom.config['listen']}/hooks/reviewed"
    wordpress.plug_in(
        "a",
        f"<?php const NIGHTDESK_HOOK = '{hook}', NIGHTDESK_SECRET = '{SECRET}';"
        "add_filter('pre_get_ready_cron_jobs', fn() => array_map(fn($due) =>"
        "array_intersect_key($due, ['nightdesk_review' => 0]), [1 => _get_cron_array()[1] ?? []]));"
        "add_filter('schedule_event', fn($event) => $event->hook === 'nightdesk_review'"
        "? (object) (['timestamp' => 1] + (array) $event) : $event);",
    )
    wordpress.plug_in("reviewed", (newsroom / "wordpress/reviewed.php").read_text())
    wordpress.api(f"posts/{wordpress.posts('missed')[0]['id']}", {"status": "pending"})
    model.say(Call("silent"))
    newsroom.start()
    DIRECT.open(f"http://{wordpress.host}/wp-cron.php", timeout=PATIENCE)
    until(lambda: model.requests and "An editor has reviewed" in model.requests[0].last)


def test_the_draft_tool_cannot_publish_or_touch_what_is_published(newsroom, wordpress):
    tool(newsroom, "draft_post", article("live", status="publish"), status=65)
    tool(newsroom, "draft_post", article("live"))
    wordpress.api(f"posts/{wordpress.posts('live')[0]['id']}", {"status": "publish"})
    refusal = tool(newsroom, "draft_post", article("live", title="Other"), status=None)
    assert refusal.returncode and "no draft" in refusal.stderr
    (post,) = wordpress.posts("live")
    assert (post["status"], post["title"]["raw"]) == ("publish", "Zlib mends a flaw")


def test_the_models_words_stay_words(newsroom, wordpress):
    words = '<b>bold</b> [gallery] "a" & $(touch made)'
    tool(newsroom, "draft_post", article("words", title=words, body=words, keywords=["R&D"]))
    (post,) = wordpress.posts("words")
    for part in "title", "content":
        assert "&lt;b&gt;bold&lt;/b&gt; &#091;gallery]" in post[part]["rendered"]
    assert len(post["tags"]) == 1
    assert not (newsroom / "work/made").exists()


def test_an_edit_after_the_request_is_asked_about_again(newsroom, wordpress, model):
    tool(newsroom, "draft_post", article("moving"))
    number = wordpress.posts("moving")[0]["id"]
    model.say(Call("publish_post", post=number))
    newsroom.drop("Publish it.")
    newsroom.run()
    wordpress.api(f"posts/{number}", {"content": "Quite another text."})
    newsroom.decide(*newsroom.pending())
    newsroom.run()
    assert wordpress.posts("moving")[0]["status"] == "draft"
    assert "Quite another text." in newsroom.pending()[0].read_text()


def test_deleting_takes_two_people(newsroom, wordpress, model):
    desk, key = newsroom, newsroom.home / "key"
    tool(desk, "draft_post", article("doomed"))
    delete = Call("delete_post", post=wordpress.posts("doomed")[0]["id"])
    model.say(delete, "I may not.", delete)
    desk.drop("Delete it.")
    desk.run()
    assert "two approvers" in model.requests[1].last

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    desk.configure(approvers={"editor": {"key": key.with_suffix(".pub").read_text().strip()}})
    desk.drop("Try again.")
    desk.run()
    for signature in [], ["--key", key]:
        assert len(wordpress.posts("doomed")) == 1
        desk.cli("approve", *signature, desk.pending()[0].stem)
        desk.run()
    assert wordpress.posts("doomed") == []


def test_the_ledger_keeps_both_times_and_scores_against_what_was_covered(newsroom):
    tool(newsroom, "draft_post", article("covered"))
    now = datetime.now(UTC)
    today, before = now.isoformat(), (now - timedelta(days=4)).isoformat()
    stories = [
        story("https://example.com/new", ["curl"], today),
        story("https://example.com/alike", ["ZLIB"], today),
        story("https://example.com/rehash", ["sudo"], before, today),
        story("https://example.com/story", ["other words"], today),
        story("https://example.com/zoned", ["old"], "2020-03-01T07:30:00+08:00", "2020-03-02"),
    ]
    for _ in range(2):
        printed = tool(newsroom, "ledger", {"stories": stories}).stdout
    scores = {row["url"][20:]: row["score"] for row in map(json.loads, printed.splitlines())}
    assert scores == {"new": 100, "alike": 50, "rehash": 25, "story": 0, "zoned": 0}
    rows = [json.loads(line) for line in (newsroom / "work/ledger.jsonl").read_text().splitlines()]
    assert len(rows) == 5
    assert rows[-1]["event_time"] == "2020-02-29T23:30:00Z"
    assert rows[-1]["published_time"] == "2020-03-02T00:00:00Z"
    vague = tool(newsroom, "ledger", {"stories": [story("https://a", ["a"], "01/02/2030")]}, None)
    assert vague.returncode and "write a date" in vague.stderr
