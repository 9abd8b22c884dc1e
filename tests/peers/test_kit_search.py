"""The search kit, against searx, whose only engine is a mock."""

from pathlib import Path

import pytest
import yaml
from adding import add, use
from kit_servers import serving
from receivers import Receiver

from web import free_port

SEARX = Path("/usr/bin/searx-run")
SHARE = "/usr/share/python3-searx"


@pytest.mark.skipif(not SEARX.exists(), reason="this release has no searx")
def test_a_search_gives_searxs_results(desk):
    port, path = free_port(), desk.home / "searx.yml"
    with Receiver() as engine:
        engine.otherwise = 200, [{"t": "Grüner Tee", "u": "https://example.com/", "c": "Its gist."}]
        only = {"name": "mock", "shortcut": "m", "engine": "json_engine", "enable_http": True}
        only |= {"search_url": engine.url + "/?q={query}", "categories": "general", "timeout": 30}
        only |= {"title_query": "t", "url_query": "u", "content_query": "c"}
        server = {"port": port, "bind_address": "127.0.0.1", "secret_key": "of the test"}
        server |= {"base_url": False, "image_proxy": False, "default_http_headers": {}}
        settings = {
            "general": {"debug": False, "instance_name": "test"},
            "brand": {},
            "search": {"safe_search": 0, "autocomplete": "", "default_lang": "en"}
            | {"ban_time_on_fail": 5, "max_ban_time_on_fail": 5},
            "server": server,
            "ui": {
                "static_path": f"{SHARE}/static",
                "templates_path": f"{SHARE}/templates",
                "default_theme": "oscar",
            }
            | {"default_locale": ""},
            "outgoing": {"request_timeout": 30},
            "engines": [only],
            "locales": {"en": "English"},
            "doi_resolvers": {"none": engine.url},
            "default_doi_resolver": "none",
        }
        path.write_text(yaml.safe_dump(settings))
        desk.env["SEARX_SETTINGS_PATH"] = str(path)
        with serving(desk, port, SEARX):
            add(desk, "search", "--url", f"http://127.0.0.1:{port}")
            found = use(desk, "web_search", query="tea & café")
    assert "Grüner Tee\nhttps://example.com/\nIts gist." in found
    assert engine.tries[-1].path == "/?q=tea+%26+caf%C3%A9"
