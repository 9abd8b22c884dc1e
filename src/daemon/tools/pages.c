#include "daemon/tools/pages.h"

#include <string.h>

#include "base/file.h"
#include "base/layout.h"
#include "base/text.h"
#include "base/workdir.h"
#include "daemon/events/spill.h"
#include "daemon/tools/urls.h"
#include "extract/extract.h"
#include "extract/links.h"

#define PART_BYTES (16 * KIB)

/* A list of links that is longer than this starts a part of its own. */
#define SHORT_LIST KIB

#define NAME_LENGTH 4
#define REFERENCE "[a-f][0-9a-f]{3}(?:[0-9a-f]{4})?:[0-9]+"

/* Each costs a search of its page's links. */
#define MAX_EXPANDED 500

/* Keys in Outcome.seen: a page's name to its file, and a URL's digest to that name. */
#define FILE_OF "page-file/"
#define NAME_OF "page-name/"

static const char *
seen_under(const Thread *thread, const char *prefix, const char *name)
{
	g_autofree char *key = g_strconcat(prefix, name, NULL);
	return thread && name ? thread_seen(thread, key) : NULL;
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
	/* A name starts with a letter, so that "2027:1" in prose is never taken for a
	 * link. */
	*name = (char)('a' + g_ascii_xdigit_value(*name) % 6);
	g_autofree char *brief = g_strndup(name, NAME_LENGTH);
	bool taken = seen_under(call->context, FILE_OF, brief) &&
	    g_strcmp0(seen_under(call->context, NAME_OF, url), brief) != 0;
	name[taken ? 2 * NAME_LENGTH : NAME_LENGTH] = '\0';
	return name;
}

/* NULL if the session has no such page, or its file has been changed. */
static char *
read_kept(Desk *desk, const Thread *thread, const char *name)
{
	const char *absolute = seen_under(thread, FILE_OF, name) ?: "";
	g_autofree char *work = workdir_root(desk->path);
	const char *file = strrchr(absolute, '/');
	g_autofree char *hidden = g_build_filename(work, WORK_PRIVATE, NULL);
	const char *dir = path_within(absolute, hidden) ? PRIVATE_KEPT_DIR : KEPT_DIR;
	g_autofree char *path = file ? g_strconcat(dir, file, NULL) : NULL;
	g_autoptr(GBytes) bytes =
	    path ? store_read(desk->store, path, 2 * EXTRACT_LIMIT, NULL) : NULL;
	g_autofree char *text = bytes ? text_decode_bytes(bytes, NULL) : NULL;
	g_autofree char *key = text ? urls_page_key(text) : NULL;
	return seen_under(thread, "", key) ? g_steal_pointer(&text) : NULL;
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
		    "<%s:N> is a link: fetch or cite it as it is. Its URL is ", name);
	if (list_part && count > 1)
		g_string_append_printf(out, "in part %" G_GINT64_FORMAT ". ", list_part);
	else if (list_part)
		g_string_append(out, "at the end. ");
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
	g_autofree char *path = spill_whole(call->desk, text, call->private);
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
	const char *name = field_int(call->args, "part") > 1
	    ? seen_under(call->context, NAME_OF, url)
	    : NULL;
	g_autofree char *text = read_kept(call->desk, call->context, name);
	return text
	    ? show_part(call, name, text, seen_under(call->context, FILE_OF, name))
	    : NULL;
}

bool
pages_has_fetched(const Call *call, GBytes *bytes)
{
	g_autofree char *text = text_decode_bytes(bytes, NULL);
	g_autofree char *key = urls_page_key(text);
	return seen_under(call->context, "", key) != NULL;
}

bool
pages_is_reference(const char *text)
{
	return g_regex_match_simple("^ *<?" REFERENCE ">? *\\z", text, 0, 0);
}

typedef struct {
	Desk *desk;
	const Thread *thread;
	GHashTable *pages; /* name to text, or to NULL: each file is read once */
	bool alone;        /* the text is one reference, and becomes a bare URL */
	int count;
} Expansion;

static gboolean
expand_reference(const GMatchInfo *match, GString *out, void *data)
{
	Expansion *expansion = data;
	g_autofree char *whole = g_match_info_fetch(match, 0),
	                *reference = g_match_info_fetch(match, 1);
	g_autofree char *name = g_strndup(reference, strcspn(reference, ":"));
	if (!g_hash_table_contains(expansion->pages, name))
		g_hash_table_insert(expansion->pages, g_strdup(name),
		    read_kept(expansion->desk, expansion->thread, name));
	const char *page = g_hash_table_lookup(expansion->pages, name);
	g_autofree char *url = page ? link_find(page, reference) : NULL;
	bool bracketed = url && !expansion->alone && *whole == '<';
	g_string_append_printf(out, bracketed ? "<%s>" : "%s", url ?: whole);
	return ++expansion->count >= MAX_EXPANDED;
}

static char *
expand_text(Expansion *expansion, const char *text)
{
	g_autoptr(GRegex) regex =
	    g_regex_new("(?|<(" REFERENCE ")>|(?<![\\w:.-])(" REFERENCE ")(?![\\w:]))",
	        G_REGEX_RAW, 0, NULL);
	expansion->alone = pages_is_reference(text);
	return g_regex_replace_eval(
	           regex, text, -1, 0, 0, expand_reference, expansion, NULL)
	    ?: g_strdup(text);
}

/* Whether text has the name of one of the session's pages, and a colon. */
static bool
names_a_page(const Thread *thread, const char *text)
{
	for (const char *colon = text; (colon = strchr(colon, ':')); colon++)
		for (ptrdiff_t length = NAME_LENGTH; length <= 2 * (ptrdiff_t)NAME_LENGTH;
		     length += NAME_LENGTH) {
			g_autofree char *name =
			    colon - text >= length && g_ascii_isdigit(colon[1])
			    ? g_strndup(colon - length, length)
			    : NULL;
			if (name && g_utf8_validate(name, -1, NULL) &&
			    seen_under(thread, FILE_OF, name))
				return true;
		}
	return false;
}

static json_t *
expand_value(Expansion *expansion, json_t *value)
{
	if (json_is_string(value) &&
	    names_a_page(expansion->thread, json_string_value(value))) {
		g_autofree char *text = expand_text(expansion, json_string_value(value));
		return json_string(text);
	}
	if (!json_is_array(value) && !json_is_object(value))
		return json_incref(value);
	json_t *copy = json_copy(value), *member;
	for (size_t i = 0; i < json_array_size(value); i++)
		json_array_set_new(
		    copy, i, expand_value(expansion, json_array_get(value, i)));
	const char *key;
	json_object_foreach(value, key, member)
		json_object_set_new(copy, key, expand_value(expansion, member));
	return copy;
}

json_t *
pages_expand(Desk *desk, const Thread *thread, json_t *value)
{
	g_autoptr(GHashTable) pages =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return expand_value(
	    &(Expansion){ .desk = desk, .thread = thread, .pages = pages }, value);
}

char *
pages_expand_text(Desk *desk, const Thread *thread, const char *text)
{
	g_autoptr(json_t) given = json_string(text);
	g_autoptr(json_t) expanded = pages_expand(desk, thread, given);
	return g_strdup(json_string_value(expanded) ?: text);
}
