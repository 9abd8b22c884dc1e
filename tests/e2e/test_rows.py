"""src/state/README.md lists every kind of row in the store."""

import re

from harness import SOURCE

PAGE = (SOURCE / "src/state/README.md").read_text()
ROWS = re.findall(r"^\| (`.*?`) \|.*\| `(\S+\.c)` \|$", PAGE, re.MULTILINE)


def keys_in(code):
    """The fixed beginnings of the keys that a C file spells."""
    code = re.sub(r"/\*.*?\*/|^#include.*?$", "", code, flags=re.DOTALL | re.MULTILINE)
    macros = dict(re.findall(r'#define (\w+) "([a-z-]+)"', code))
    keys = set(re.findall(r'(?<![A-Z_] )"([a-z][a-z-]*/[a-z/-]*)(?:%[^"]*)?"', code))
    keys |= set(re.findall(r'#define \w+ "([a-z][a-z-]*/[a-z/-]*)"', code))
    for key in re.findall(r'(?:store_put|table_get|table_has)\(\s*[^,]+,\s*([\w"-]+)[,)]', code):
        if key.startswith('"') or key in macros:
            keys.add(macros.get(key, key.strip('"')))
    return keys


def is_listed(key):
    return f"`{key}" in PAGE if key.endswith("/") else f"`{key}`" in PAGE


def test_keys_are_found_however_they_are_spelt():
    code = """
        #define ROW "one"
        #define ROWS "two/"
        store_put(store, ROW, x); store_put(store, "three", x);
        id_key("four/", name); g_strdup_printf("five/sub/%s", name);
    """
    assert keys_in(code) == {"one", "two/", "three", "four/", "five/sub/"}
    assert not any(map(is_listed, keys_in(code)))


def test_every_kind_of_row_is_on_the_page():
    not_rows = ("spool", "work", "memory", "text")  # paths
    owners = {SOURCE / "src" / owner for _, owner in ROWS}
    missing = [
        f"{path.relative_to(SOURCE)}: {key}"
        for path in sorted((SOURCE / "src").rglob("*.c"))
        if path in owners or "store_put(" in path.read_text()
        for key in keys_in(path.read_text())
        if not is_listed(key) and key.split("/")[0] not in not_rows
    ]
    assert missing == []


def test_every_owner_on_the_page_exists():
    assert len(ROWS) > 50
    assert [owner for _, owner in ROWS if not (SOURCE / "src" / owner).exists()] == []
