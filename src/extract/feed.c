#include "extract/feed.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define MAX_LINE 2000

/* A feed with more text than this has summaries first, of about so many characters. */
#define LONG_FEED (8 * KIB)
#define SUMMARY 400

/* An entry has so many texts that are compared; any more are kept without a look. */
#define COMPARED_TEXTS 8

static void
entry_free(void *data)
{
	FeedEntry *entry = data;
	g_free(entry->title);
	g_free(entry->link);
	g_free(entry->id);
	json_decref(entry->details);
	g_ptr_array_unref(entry->texts);
	g_free(entry);
}

FeedEntry *
feed_add_entry(Feed *feed)
{
	FeedEntry *entry = g_new(FeedEntry, 1);
	*entry = (FeedEntry){ .details = json_object(),
		.texts = g_ptr_array_new_with_free_func(g_free) };
	g_ptr_array_add(feed->entries, entry);
	return entry;
}

void
feed_add_detail(FeedEntry *entry, const char *label, const char *value)
{
	if (text_is_blank(value))
		return;
	g_autofree char *line = text_line(value, MAX_LINE);
	if (!json_object_get(entry->details, label))
		json_object_set_new(entry->details, label, json_object());
	json_object_set_new(json_object_get(entry->details, label), line, json_true());
}

void
feed_add_link(FeedEntry *entry, const char *label, const char *url, const char *type)
{
	if (!url || g_strcmp0(url, entry->link) == 0)
		return;
	bool typed = type && strchr(type, '/') && !strstr(type, "html");
	g_autofree char *line =
	    g_strconcat("<", url, ">", typed ? " (" : NULL, type, ")", NULL);
	feed_add_detail(entry, label, line);
}

void
feed_add_text(FeedEntry *entry, char *text)
{
	g_autofree char *given = text;
	if (text_is_blank(given))
		return;
	for (guint i = 0; i < MIN(entry->texts->len, COMPARED_TEXTS); i++)
		if (strstr(entry->texts->pdata[i], given))
			return;
	g_ptr_array_add(entry->texts, g_steal_pointer(&given));
}

static void
write_heading(GString *out, const char *marks, const FeedEntry *entry)
{
	g_autofree char *title = text_line(entry->title ?: "", MAX_LINE);
	g_string_append_printf(out, "%s %s\n", marks, *title ? title : "(no title)");
}

static void
write_details(GString *out, const FeedEntry *entry)
{
	if (entry->link)
		g_string_append_printf(out, "<%s>\n", entry->link);
	const char *label;
	json_t *values;
	json_object_foreach(entry->details, label, values) {
		bool updated = g_str_equal(label, "Updated");
		const json_t *date = json_object_get(entry->details, "Date");
		if (updated && json_equal(values, date))
			continue;
		g_autofree char *line = json_join_keys(values, ", ");
		g_string_append_printf(
		    out, "%s: %s\n", updated && !date ? "Date" : label, line);
	}
}

/* The texts from first on, but for a summary that only repeats the start of the next. */
static void
write_texts(GString *out, const FeedEntry *entry, guint first)
{
	char **texts = (char **)entry->texts->pdata;
	for (guint i = first; i < entry->texts->len; i++)
		if (i + 1 == entry->texts->len || !strstr(texts[i + 1], texts[i]))
			g_string_append_printf(out, "%s\n", texts[i]);
}

/* Writes an entry's summary to out, and what does not fit there to later. */
static void
write_summary(GString *out, GString *later, const FeedEntry *entry)
{
	if (!entry->texts->len)
		return;
	const char *summary = entry->texts->pdata[0];
	bool whole = g_utf8_strlen(summary, -1) <= SUMMARY;
	g_autofree char *start = whole ? g_strdup(summary) : text_line(summary, SUMMARY);
	g_string_append_printf(out, "%s\n", start);
	if (whole && entry->texts->len == 1)
		return;
	write_heading(later, "##", entry);
	write_texts(later, entry, whole);
	g_string_append_c(later, '\n');
}

static char *
render(const Feed *feed)
{
	FeedEntry **entries = (FeedEntry **)feed->entries->pdata;
	size_t size = 0;
	for (guint i = 0; i < feed->entries->len; i++)
		for (guint j = 0; j < entries[i]->texts->len; j++)
			size += strlen(entries[i]->texts->pdata[j]);

	GString *out = g_string_new(feed->malformed
	        ? "[This feed is malformed, so parts of it may be missing.]\n"
	        : "");
	g_autoptr(GString) later = g_string_new(NULL);
	for (guint i = 0; i < feed->entries->len; i++) {
		write_heading(out, i ? "##" : "#", entries[i]);
		write_details(out, entries[i]);
		if (size > LONG_FEED && feed->entries->len > 2)
			write_summary(out, later, entries[i]);
		else
			write_texts(out, entries[i], 0);
		g_string_append_c(out, '\n');
	}
	if (later->len)
		g_string_append(
		    g_string_append(out, "# The entries in full\n\n"), later->str);
	return g_strchomp(g_string_free(out, FALSE));
}

static bool
read_feed(Feed *feed, const char *text)
{
	/* Templates leave blank lines before an XML declaration, which XML forbids. */
	text += strspn(text, " \t\n");
	bool html = g_ascii_strncasecmp(text, "<!doctype html", 14) == 0 ||
	    g_ascii_strncasecmp(text, "<html", 5) == 0;
	return *text == '{' ? feed_read_json(feed, text)
	                    : *text == '<' && !html && feed_read_xml(feed, text);
}

char *
feed_to_text(const char *text, const char *base, LinkList *links)
{
	g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(entry_free);
	Feed feed = { .base = base, .links = links, .entries = entries };
	return read_feed(&feed, text) ? render(&feed) : NULL;
}

/* Without an id of its own, a link is not enough: some feeds give all entries the same.
 */
static char *
identity(const FeedEntry *entry)
{
	if (!text_is_blank(entry->id))
		return g_strstrip(g_strdup(entry->id));
	const char *first = entry->texts->len ? entry->texts->pdata[0] : "";
	return g_strjoin("\n", entry->link ?: "", entry->title ?: "",
	    entry->link && entry->title ? "" : first, NULL);
}

json_t *
feed_to_entries(const char *text, const char *base)
{
	g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(entry_free);
	if (!read_feed(&(Feed){ .base = base, .entries = entries }, text))
		return NULL;
	json_t *list = json_array();
	for (guint i = 1; i < entries->len; i++) {
		g_autoptr(GString) out = g_string_new(NULL), later = g_string_new(NULL);
		const FeedEntry *entry = entries->pdata[i];
		write_heading(out, "##", entry);
		write_details(out, entry);
		if (entry->link)
			write_summary(out, later, entry);
		else
			write_texts(out, entry, 0);
		g_autofree char *id = identity(entry), *plain = text_plain(out->str);
		json_array_append_new(
		    list, json_pack("{ss ss}", "id", id, "text", plain));
	}
	return list;
}
