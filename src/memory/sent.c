#include "memory/sent.h"

#include <string.h>

#include "base/embeds.h"
#include "base/fact.h"
#include "base/file.h"
#include "base/front.h"
#include "base/id.h"
#include "base/keys.h"
#include "base/lines.h"
#include "base/text.h"
#include "memory/place.h"

#define LATEST 5
#define MAX_TEXT (16 * KIB)
#define MAX_TOPIC 32
#define SHOWN_CHARACTERS 120

#define WITHHELD "(Not logged: it may quote a private note. Its thread has it.)"
#define PERSONAL "\n(Its thread had read mail, or the like.)\n"

/* A heading: time, kind, id, thread and topic, none of them with a space. */
enum {
	HEAD_MARK,
	HEAD_TIME,
	HEAD_KIND,
	HEAD_ID,
	HEAD_THREAD,
	HEAD_TOPIC
};

json_t *
sent_entry(const Message *message)
{
	g_autofree char *whole = keys_redact(message->private ? WITHHELD : message->text);
	g_autofree char *text = text_clip(whole, MAX_TEXT, NULL);
	g_autofree char *topic = message->private ? NULL : keys_redact(message->topic);
	g_autofree char *thread = keys_redact(message->thread);
	return json_pack("{ss sI ss ss* ss* ss sb sb}", "id", message->id, "at",
	    (json_int_t)message->time, "kind", message_kind_name(message->kind), "thread",
	    thread, "topic", topic, "text", text, "tainted", message->tainted, "personal",
	    message->personal && !message->private);
}

char *
sent_path(const json_t *entry, int part, GTimeZone *zone)
{
	g_autofree char *day = time_format_as(field_int(entry, "at"), zone, "%Y-%m/%F");
	const char *trust = field_bool(entry, "tainted") ? ".external" : "";
	return part == 1 ? g_strdup_printf(SENT_DIR "/%s%s.md", day, trust)
	                 : g_strdup_printf(SENT_DIR "/%s%s.%d.md", day, trust, part);
}

/* A heading is not quoted, so a tainted thread's topic is cut down to a name. */
static char *
topic_of(const json_t *entry)
{
	const char *topic = field_str(entry, "topic");
	if (!topic)
		return g_strdup("");
	return field_bool(entry, "tainted") ? place_shorten(topic, MAX_TOPIC)
	                                    : text_line(topic, MAX_TOPIC);
}

void
sent_append(GString *file, const json_t *entry, GTimeZone *zone)
{
	if (!file->len && field_bool(entry, "tainted"))
		g_string_append(file, "---\n" FACT_STAMP "---\n");

	const char *name = field_str(entry, "thread");
	g_autofree char *time = time_format(field_int(entry, "at"), zone);
	g_autofree char *thread = id_escape(name ? name : "-"), *topic = topic_of(entry);
	g_string_append_printf(file, "%s## %s %s %s %s%s%s\n", file->len ? "\n" : "",
	    time, field_str(entry, "kind"), field_str(entry, "id"), thread,
	    *topic ? " " : "", topic);

	const char *raw = field_str(entry, "text");
	g_autofree char *decoded = text_decode(raw, strlen(raw), NULL);
	g_autofree char *plain = text_plain(decoded);
	g_autofree char *text =
	    field_bool(entry, "tainted") ? embeds_disarm(plain) : g_strdup(plain);
	for (const char *line = text; *line; line = lines_next(line))
		g_string_append_printf(file, ">%s%.*s\n", *line == '\n' ? "" : " ",
		    (int)strcspn(line, "\n"), line);
	if (field_bool(entry, "personal"))
		g_string_append(file, PERSONAL);
}

void
sent_keep_latest(json_t *latest, json_t *entry)
{
	size_t at = json_array_size(latest);
	while (at &&
	    strcmp(field_str(json_array_get(latest, at - 1), "id"),
	        field_str(entry, "id")) > 0)
		at--;
	json_array_insert(latest, at, entry);
	if (json_array_size(latest) > LATEST)
		json_array_remove(latest, 0);
}

/* The entry whose heading is line, or NULL if a person wrote that heading. */
static json_t *
parse_entry(const char *line, bool stamped, GTimeZone *zone)
{
	g_autofree char *heading = g_strndup(line, strcspn(line, "\n"));
	g_auto(GStrv) head = g_strsplit(heading, " ", HEAD_TOPIC + 1);
	Time time = 0;
	if (g_strv_length(head) < HEAD_TOPIC ||
	    !time_parse(head[HEAD_TIME], zone, &time, NULL))
		return NULL;

	g_autoptr(GString) text = g_string_new(NULL);
	while (*(line = lines_next(line)) == '>')
		g_string_append_len(text, line + 1, (gssize)strcspn(line + 1, "\n"));
	return json_pack("{ss sI ss ss* ss sb sb}", "id", head[HEAD_ID], "at",
	    (json_int_t)time, "kind", head[HEAD_KIND], "topic", head[HEAD_TOPIC], "text",
	    text->str, "tainted", stamped, "personal", g_str_has_prefix(line, PERSONAL));
}

static void
read_file(json_t *latest, int root, const char *path, GTimeZone *zone)
{
	g_autoptr(GBytes) bytes = file_read_beneath(root, path, MIB, NULL);
	if (!bytes)
		return;
	g_autofree char *text = text_decode_bytes(bytes, NULL);
	g_autofree char *body = g_strconcat("\n", front_body(text), NULL);
	bool stamped = fact_is_stamped(text);
	char *heading = NULL;
	for (int i = 0; i < LATEST && (heading = g_strrstr(body, "\n## ")); i++) {
		g_autoptr(json_t) entry = parse_entry(heading + 1, stamped, zone);
		if (entry)
			sent_keep_latest(latest, entry);
		*heading = '\0';
	}
}

/* Orders file names by day, then by part: a name without a number is the first. */
static int
by_age(const void *left, const void *right)
{
	const char *a = *(char *const *)left, *b = *(char *const *)right;
	int order = strncmp(a, b, strcspn(a, "."));
	if (!order)
		order = (int)strlen(a) - (int)strlen(b);
	return order ? order : strcmp(a, b);
}

json_t *
sent_read_latest(int root, GTimeZone *zone)
{
	json_t *latest = json_array();
	int files[2] = { 0 }; /* read so far, by whether they are for tainted threads */
	g_autoptr(GPtrArray) months = file_list(root, SENT_DIR);
	for (guint m = months->len, seen = 0; m-- && seen < 2;) {
		g_autofree char *month =
		    g_build_filename(SENT_DIR, months->pdata[m], NULL);
		g_autoptr(GPtrArray) names = file_list(root, month);
		g_ptr_array_sort(names, by_age);
		seen += names->len > 0;
		for (guint n = names->len; n--;) {
			const char *name = names->pdata[n];
			g_autofree char *path = g_build_filename(month, name, NULL);
			if (g_str_has_suffix(name, ".md") &&
			    files[strstr(name, ".external") != NULL]++ < LATEST)
				read_file(latest, root, path, zone);
		}
	}
	return latest;
}

char *
sent_render(const json_t *latest, Labels labels, const json_t *known, GTimeZone *zone,
    bool *personal)
{
	GString *out = g_string_new(NULL);
	Withheld withheld = { 0 };
	g_autofree char *last = NULL;
	labels.private = false; /* the log does not have their words */
	for (size_t i = 0; i < json_array_size(latest); i++) {
		const json_t *entry = json_array_get(latest, i);
		Labels own = { field_bool(entry, "tainted"),
			strstr(field_str(entry, "text"), WITHHELD) };
		/* An open request is told of elsewhere, and a closed one is no news. */
		if (strings_have(known, field_str(entry, "id")) ||
		    field_is(entry, "kind", "request"))
			continue;
		g_autofree char *time =
		    time_format_as(field_int(entry, "at"), zone, "%F %R");
		if (!labels_admit(labels, own, &withheld)) {
			g_free(last);
			last = g_steal_pointer(&time);
			continue;
		}
		*personal |= field_bool(entry, "personal");
		g_autofree char *topic = topic_of(entry);
		g_autofree char *text =
		    text_line(field_str(entry, "text"), SHOWN_CHARACTERS);
		g_string_append_printf(out, "- %s%s%s%s: %s\n", time, *topic ? " " : "",
		    topic, own.tainted ? " (external)" : "", text);
	}
	g_autofree char *how =
	    g_strconcat("view /memories/sent (up to ", last, ")", NULL);
	withheld_append(out, withheld, "message", how, "search with private: true");
	return g_string_free(out, FALSE);
}
