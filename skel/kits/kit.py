"""What the kits' setup programs share. src/kits/kit.h has their contract.

A setup asks on stderr, since its stdout is the plan.
"""

import base64
import getpass
import ipaddress
import json
import os
import re
import shutil
import ssl
import sys
import urllib.error
import urllib.request
from collections.abc import Callable
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import NoReturn
from urllib.parse import SplitResult, urljoin, urlsplit

KIT = Path(sys.argv[0]).parent
DESK = Path(os.environ["NIGHTDESK_DIR"])
PATIENCE = 30
LARGEST_ANSWER = 16 << 20  # as for the proxy
Files = dict[str, str | None]


def fail(status: int, why: str) -> NoReturn:
    why = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", why).strip()
    print(f"nightdesk: {KIT.name} was not added: {why}", file=sys.stderr)
    sys.exit(status)


def given(name: str) -> list[str]:
    """Each value of an option."""
    return [a.split("=", 1)[1].strip() for a in sys.argv[1:] if a.startswith(f"--{name}=")]


def option(name: str, question: str = "", default: str | None = None) -> str:
    """The option's value; else the answer to the question, at a terminal; else the default."""
    if values := given(name):
        return values[-1]
    if question and sys.stdin.isatty():
        print(question + (f" [{default}]: " if default else ": "), end="", file=sys.stderr)
        sys.stderr.flush()
        if answer := sys.stdin.readline().strip():
            return answer
    if default is None:
        fail(os.EX_USAGE, f"it needs --{name}: {question}")
    return default


def secret(what: str) -> str:
    """Never an option, where ps and the shell's history would have it."""
    if sys.stdin.isatty():
        value = getpass.getpass(f"Your {what}: ")
    else:
        value = sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
    return value or fail(os.EX_USAGE, f"it needs your {what}; type it, or give it on stdin")


def base64_of(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def need(**packages: str) -> None:
    """Takes program=package."""
    missing = [package for program, package in packages.items() if not shutil.which(program)]
    if missing:
        fail(os.EX_UNAVAILABLE, f"first: sudo apt install {' '.join(missing)}")


def address(text: str, *schemes: str) -> SplitResult:
    """An address as people type it. The first scheme is the default."""
    try:
        url = urlsplit(text if "://" in text else f"{schemes[0]}://{text}")
        if url.username:
            fail(os.EX_USAGE, "leave the login out of the address, which goes into git")
        if url.scheme in schemes and url.hostname and url.port != 0:
            if re.fullmatch(r"[\w.:\[\]-]+", url.netloc) and not re.search(r"\s", text):
                return url._replace(fragment="")
    except ValueError:
        pass
    fail(os.EX_USAGE, f"'{text}' is no address like {schemes[0]}://example.com")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def authority() -> str:
    """The file of --ca, or ''."""
    return os.path.abspath(os.path.expanduser(option("ca"))) if given("ca") else ""


def tls() -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=authority() or None)
    except OSError as error:
        fail(os.EX_NOINPUT, f"cannot read a certificate from {authority()}: {error.strerror}")


def unreachable(host: str, error: object) -> NoReturn:
    hint = "; --ca names a private CA" if isinstance(error, ssl.SSLCertVerificationError) else ""
    fail(os.EX_UNAVAILABLE, f"cannot reach {host}: {getattr(error, 'strerror', '') or error}{hint}")


class NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        return None


def request(
    url: str, method: str = "GET", body: str = "", headers: dict[str, str] | None = None
) -> tuple[int, bytes, str]:
    """The status, the body, and the address after redirects, since the proxy follows none."""
    opener = urllib.request.build_opener(NoRedirects, urllib.request.HTTPSHandler(context=tls()))
    headers = {"User-Agent": "nightdesk"} | (headers or {})
    for _ in range(10):
        answer: HTTPResponse | urllib.error.HTTPError
        try:
            asked = urllib.request.Request(url, body.encode() or None, headers, method=method)
            try:
                answer = opener.open(asked, timeout=PATIENCE)
            except urllib.error.HTTPError as error:
                answer = error
            content = answer.read(LARGEST_ANSWER + 1)
        except (OSError, HTTPException) as error:
            unreachable(urlsplit(url).netloc, getattr(error, "reason", error))
        if len(content) > LARGEST_ANSWER:
            fail(os.EX_DATAERR, f"the answer of {urlsplit(url).netloc} has over 16 MiB")
        if answer.status not in (301, 302, 303, 307, 308):
            return answer.status, content, url
        target = address(urljoin(url, answer.headers["Location"]), "https", "http").geturl()
        if {"Authorization", "X-Subscription-Token"} & set(headers):
            check_same_site(url, target)
        url = target
    fail(os.EX_UNAVAILABLE, f"{urlsplit(url).netloc} redirects in a circle")


def check_same_site(url: str, target: str) -> None:
    """A login goes only to the domain that the owner named, and never from HTTPS to HTTP."""
    old, new = urlsplit(url), urlsplit(target)
    host, other = old.hostname or "", new.hostname or ""
    # iCloud keeps each account on a numbered host.
    within = f".{other}".endswith(f".{host}") or all(
        name.endswith(".icloud.com") for name in (host, other)
    )
    if not within or (old.scheme, new.scheme) == ("https", "http"):
        fail(os.EX_UNAVAILABLE, f"{host} points to {target}; if you trust it, give that as --url")


def hosts(url: str, header: str = "") -> dict[str, dict[str, str]]:
    """A tool's hosts:, for the server at url."""
    parts = urlsplit(url)
    name = parts.netloc if parts.scheme == "https" else f"http://{parts.netloc}"
    return {name: {key: value for key, value in (("header", header), ("ca", authority())) if value}}


def through_proxy(url: str) -> str:
    return re.sub("^https:", "http:", url)


def fill(path: str, **fields: object) -> Files:
    """A file of the kit, with these values for its keys. As JSON, a value stays one value."""
    text = (KIT / path).read_text()
    for key, value in fields.items():
        line = re.search(rf"^ *{key}:(.*)", text, re.MULTILINE)
        assert line, f"{path} has no {key}"
        shown = json.dumps(value, ensure_ascii=False)
        text = f"{text[: line.start(1)]} {shown}{text[line.end(1) :]}"
    return {path: text}


def run(setup: Callable[[], tuple[Files, str]], *options: str) -> None:
    for argument in sys.argv[1:]:
        if (name := argument[2:].split("=")[0]) not in options:
            fail(os.EX_USAGE, f"it takes --{', --'.join(options)}, but no --{name}")
    try:
        files, say = setup()
    except (KeyboardInterrupt, EOFError):
        fail(os.EX_TEMPFAIL, "interrupted")
    except UnicodeError:
        fail(os.EX_DATAERR, "an answer is not UTF-8, or has a letter that the server cannot take")
    json.dump({"files": files, "say": say}, sys.stdout)
