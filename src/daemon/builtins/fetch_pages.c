#include "daemon/builtins/fetch_pages.h"

#include <string.h>

#include "base/layout.h"
#include "base/text.h"
#include "daemon/events/spill.h"
#include "daemon/tools/urls.h"
#include "extract/extract.h"
#include "extract/links.h"

#define PART_BYTES (16 * KIB)

/* A list of links that is longer than this starts a part of its own. */
#define SHORT_LIST KIB

#define NAME_LENGTH 4

/* Keys in Outcome.seen: a page's name to its file, and a URL's digest to that name. */
#define FILE_OF "page-file/"
#define NAME_OF "page-name/"

static const char *
seen_under(const Call *call, const char *prefix, const char *name)
{
	g_autofree char *key = g_strconcat(prefix, name, NULL);
	return call->context && name ? thread_seen(call->context, key) : NULL;
}

static char *
url_digest(const Call *call)
{
	const char *url = field_str(call->args, "url");
	return text_digest(url, strlen(url));
}

char *
pages_new_name(const Call *call, GBytes *body)
{
	g_autofree char *url = url_digest(call);
	g_autofree char *both =
	    g_strdup_printf("%s %x %zu", url, g_bytes_hash(body), g_bytes_get_size(body));
	char *name = text_digest(both, strlen(both));
	g_autofree char *brief = g_strndup(name, NAME_LENGTH);
	bool taken = seen_under(call, FILE_OF, brief) &&
	    g_strcmp0(seen_under(call, NAME_OF, url), brief) != 0;
	name[taken ? 2 * NAME_LENGTH : NAME_LENGTH] = '\0';
	return name;
}

/* NULL if the session has no such page, or its file has been changed. */
static char *
read_kept(const Call *call, const char *name)
{
	const char *file = strrchr(seen_under(call, FILE_OF, name) ?: "", '/');
	g_autofree char *path = file ? g_strconcat(KEPT_DIR, file, NULL) : NULL;
	g_autoptr(GBytes) bytes =
	    path ? store_read(call->desk->store, path, 2 * EXTRACT_LIMIT, NULL) : NULL;
	g_autofree char *text = bytes ? text_decode_bytes(bytes, NULL) : NULL;
	g_autofree char *key = text ? urls_page_key(text) : NULL;
	return seen_under(call, "", key) ? g_steal_pointer(&text) : NULL;
}

/* Where the part that begins at start ends: at the end of a line, if one is near. */
static const char *
part_end(const char *start, const char *list, const char *end)
{
	if (start < list &&
	    ((size_t)(end - list) > SHORT_LIST || (size_t)(end - start) > PART_BYTES))
		end = list;
	if ((size_t)(end - start) <= PART_BYTES)
		return end;
	const char *earliest = start + PART_BYTES - PART_BYTES / 8;
	const char *gap = memrchr(earliest, '\n', PART_BYTES / 8)
	    ?: memrchr(earliest, ' ', PART_BYTES / 8);
	return gap ? gap + 1 : g_utf8_prev_char(start + PART_BYTES + 1);
}

static char *
show_part(const Call *call, const char *name, const char *text, const char *path)
{
	const char *end = text + strlen(text),
	           *list = g_strrstr(text, LINKS_HEADING) ?: end;
	gint64 wanted = MAX(field_int(call->args, "part"), 1), count = 0, list_part = 0;
	g_autofree char *part = NULL;
	for (const char *start = text, *next; start < end; start = next) {
		next = part_end(start, list, end);
		if (++count == wanted)
			part = g_strndup(start, next - start);
		if (!list_part && next > list)
			list_part = count;
	}

	GString *out = g_string_new(NULL);
	if (!part)
		g_string_printf(out,
		    "[There is no such part: the last is %" G_GINT64_FORMAT ". ", count);
	else if (count > 1)
		g_string_printf(out,
		    "[Part %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT "%s. ", wanted,
		    count,
		    wanted < count ? "; to read on, fetch it with the next part" : "");
	else
		g_string_assign(out, "[");
	if (list_part)
		g_string_append_printf(out,
		    "To follow the link <%s:N>, fetch %s:N; to cite it, take its URL from ",
		    name, name);
	if (list_part && count > 1)
		g_string_append_printf(out, "part %" G_GINT64_FORMAT ". ", list_part);
	else if (list_part)
		g_string_append(out, "the end. ");
	g_string_append_printf(out, "The whole is %s%s]\n%s",
	    path ? "in " : "not kept, so references do not work", path ?: "",
	    part ? g_strchomp(part) + strspn(part, "\n") : "");
	return g_string_free(out, FALSE);
}

char *
pages_show(const Call *call, const char *name, const char *text, json_t *seen)
{
	if (strlen(text) <= PART_BYTES && !strstr(text, LINKS_HEADING) &&
	    field_int(call->args, "part") <= 1)
		return g_strdup(text);
	g_autofree char *path = spill_whole(call->desk, text, false);
	g_autofree char *url = url_digest(call), *page_key = urls_page_key(text);
	g_autofree char *file_key = g_strconcat(FILE_OF, name, NULL),
	                *name_key = g_strconcat(NAME_OF, url, NULL);
	field_set_str(seen, page_key, field_str(call->args, "url"));
	field_set_str(seen, file_key, path);
	field_set_str(seen, name_key, name);
	return show_part(call, name, text, path);
}

char *
pages_show_kept(const Call *call)
{
	g_autofree char *url = url_digest(call);
	const char *name =
	    field_int(call->args, "part") > 1 ? seen_under(call, NAME_OF, url) : NULL;
	g_autofree char *text = read_kept(call, name);
	return text ? show_part(call, name, text, seen_under(call, FILE_OF, name)) : NULL;
}

bool
pages_is_reference(const char *text)
{
	return g_regex_match_simple("^ *<?([0-9a-f]{4}){1,2}:[0-9]+>? *\\z", text, 0, 0);
}

char *
pages_resolve(const Call *call, const char *reference)
{
	g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(reference), "<>", ' '));
	g_autofree char *name = g_strndup(bare, strcspn(bare, ":"));
	g_autofree char *text = read_kept(call, name);
	return text ? link_find(text, bare) : NULL;
}
