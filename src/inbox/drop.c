#include "inbox/drop.h"

#include <string.h>

#include "base/charset.h"
#include "base/doctype.h"
#include "base/error.h"
#include "base/note.h"
#include "base/text.h"

static const char fields_schema[] = "{\"properties\": {" EVENT_PROPERTIES "}}";
static const char *const field_names[] = { "id", "thread", "key", "kind", "batch",
	"priority", "trust", NULL };

static bool
has_extension(const char *name, const char *extensions)
{
	const char *dot = strrchr(name, '.');
	return dot && text_is_among(dot + 1, extensions);
}

/* A mail program's file has no extension, but begins with headers that no note has. */
static bool
looks_like_mail(const char *text)
{
	const char *blank = strstr(text, "\n\n");
	g_autofree char *head =
	    g_strdup_printf("\n%.*s", (int)MIN(blank ? blank - text : 0, 65536), text);
	bool header_first = text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z "-")] == ':' ||
	    g_str_has_prefix(text, "From ");
	return header_first && strcasestr(head, "\nFrom:") &&
	    (strcasestr(head, "\nMessage-ID:") || strcasestr(head, "\nReceived:") ||
	        strcasestr(head, "\nMIME-Version:"));
}

/* The text is NULL if so many bytes are bad that their replacements would not fit in
 * room. */
static Decoded
decode(GBytes *bytes, size_t room)
{
	Decoded decoded = charset_decode_bytes(bytes, NULL);
	if (decoded.remark && strlen(decoded.text) > room)
		decoded_clear(&decoded);
	return decoded;
}

static void
append_remark(GString *out, const Decoded *decoded)
{
	if (decoded->remark)
		g_string_append(g_string_append_c(out, '\n'), decoded->remark);
}

static bool
check_fields(Yaml *yaml, GError **err)
{
	static GOnce parsed = G_ONCE_INIT;
	return yaml_check_whole(yaml, json_constant(&parsed, fields_schema), err);
}

bool
drop_check_fields(json_t *fields, const char *name, GError **err)
{
	for (const char *const *field = field_names; *field; field++) {
		const json_t *value = json_object_get(fields, *field);
		g_autofree char *typed = json_is_number(value)
		    ? json_to_text(value)
		    : g_strdup(json_string_value(value));
		if (typed)
			field_set_str(fields, *field, g_strstrip(typed));
	}
	g_autoptr(Yaml) yaml = yaml_parse("", name, 1, NULL);
	json_decref(yaml->root);
	yaml->root = json_incref(fields);
	return check_fields(yaml, err);
}

/*
 * Whether key is field with one letter added, dropped or changed, or two swapped.
 * The first letter must match: "patch" is not a typo of "batch".
 */
static bool
is_typo_of(const char *key, const char *field)
{
	size_t same = 0;
	while (key[same] && g_ascii_tolower(key[same]) == field[same])
		same++;
	const char *a = key + same, *b = field + same;
	if (!same || !*a || !*b)
		return same && strlen(a) + strlen(b) == 1;
	return g_str_equal(a + 1, b) || g_str_equal(a, b + 1) ||
	    g_str_equal(a + 1, b + 1) ||
	    (a[0] == b[1] && a[1] == b[0] && g_str_equal(a + 2, b + 2));
}

const char *
drop_slip(const Drop *drop, const char **meant)
{
	const char *key;
	json_t *value;
	json_object_foreach(drop->fields, key, value)
		for (const char *const *field = field_names; *field; field++)
			if (strlen(*field) > strlen("key") && is_typo_of(key, *field) &&
			    !json_object_get(drop->fields, *field)) {
				*meant = *field;
				return key;
			}
	return NULL;
}

/* Keys that are not ours may still matter to the reader. */
static void
append_other_keys(GString *out, json_t *fields)
{
	g_autoptr(json_t) others = json_copy(fields);
	for (const char *const *field = field_names; *field; field++)
		json_object_del(others, *field);
	/* Large values stay JSON: YAML's escapes can make them six times as long. */
	if (json_dumpb(others, NULL, 0, JSON_COMPACT) > 512 * KIB) {
		json_append_text(out, others);
		g_string_append_c(out, '\n');
		return;
	}
	const char *key;
	json_t *value;
	json_object_foreach(others, key, value)
		note_append_field(out, key, value);
}

static void
set_text(Drop *drop, const char *body)
{
	append_other_keys(drop->text, drop->fields);
	g_string_append(drop->text, drop->text->len ? "\n" : "");
	g_string_append(drop->text, body);
	drop->event.message = !text_is_blank(drop->text->str);

	/* A key alone is no empty file: a thread may be waiting for it. */
	if (!drop->event.message && field_str(drop->fields, "key"))
		note_append_field(
		    drop->text, "key", json_object_get(drop->fields, "key"));
}

static bool
read_note(Drop *drop, const char *name, const char *text, GError **err)
{
	g_autoptr(Note) note = note_parse(text, name, err);
	if (!note || !check_fields(note->front, err))
		return false;
	drop->fields = json_incref(note->front->root);
	set_text(drop, note->body);
	return true;
}

static bool
read_json(Drop *drop, const char *name, const char *text, json_t *value, GError **err)
{
	const char *words = field_str(value, "text");
	if (!words) {
		g_string_append(drop->data, text);
		return true;
	}
	g_autofree char *body = text_decode(words, strlen(words), NULL);
	drop->fields = json_incref(value);
	json_object_del(value, "text");
	if (!drop_check_fields(value, name, err))
		return false;
	set_text(drop, body);
	return true;
}

static ParcelPart *
add_part(Drop *drop, const char *name, GBytes *bytes)
{
	ParcelPart *part = parcel_part_new(name, bytes);
	g_ptr_array_add(drop->parts, part);
	return part;
}

/* Adds the file as a part to convert, if it is one. */
static bool
add_if_convertible(Drop *drop, const char *name, GBytes *bytes)
{
	bool convertible = doctype_is_convertible(drop->converters, bytes, "", name);
	if (convertible)
		add_part(drop, name, bytes)->convertible = true;
	return convertible;
}

static void
read_parcel_part(Drop *drop, const ParcelPart *part)
{
	if (add_if_convertible(drop, part->name ?: "stdin", part->bytes))
		return;
	size_t room = DROP_LIMIT - MIN(drop->data->len, DROP_LIMIT);
	g_auto(Decoded) decoded =
	    charset_is_text(part->bytes) ? decode(part->bytes, room) : (Decoded){ 0 };
	if (part->name || !decoded.text || decoded.remark)
		add_part(drop, part->name ?: "stdin", part->bytes);
	if (!decoded.text)
		return;
	if (part->name)
		drop_add_data(drop, part->name, decoded.text);
	else
		g_string_append(drop->data, decoded.text);
	append_remark(drop->data, &decoded);
}

void
drop_add_data(Drop *drop, const char *name, const char *text)
{
	g_string_append_printf(
	    drop->data, "%s==> %s <==\n%s", drop->data->len ? "\n" : "", name, text);
}

static bool
read_parcel(Drop *drop, const char *name, GBytes *bytes, GError **err)
{
	g_autoptr(GPtrArray) parts = parcel_unpack(bytes, &drop->fields, err);
	if (!parts) {
		g_prefix_error(err, "%s: ", name);
		return false;
	}
	g_string_append(drop->text,
	    field_str(drop->fields, "text") ? field_str(drop->fields, "text") : "");
	drop->event.message = drop->text->len > 0;
	drop->event.source = field_str(drop->fields, "source");
	drop->event.replies_to = field_str(drop->fields, "replies_to");
	for (guint i = 0; i < parts->len; i++)
		read_parcel_part(drop, parts->pdata[i]);
	return drop_check_fields(drop->fields, name, err);
}

static bool
read_text(Drop *drop, const char *name, const char *text, GError **err)
{
	if (has_extension(name, "md markdown"))
		return read_note(drop, name, text, err);
	if (has_extension(name, "log csv tsv html htm xml rss atom ics jsonl ndjson")) {
		g_string_append(drop->data, text);
		return true;
	}

	drop->event.tainted = true;
	bool must = has_extension(name, "json") && !text_is_blank(text);
	if (must || strchr("{[", text[strspn(text, " \t\n")])) {
		/* JSON of this size is an export, not an event with fields. */
		if (!json_fits(text, strlen(text))) {
			g_string_append(drop->data, text);
			return true;
		}
		g_autoptr(json_t) value =
		    json_from_outside(text, strlen(text), must ? err : NULL);
		if (value)
			return read_json(drop, name, text, value, err);
		if (must) {
			g_prefix_error(err, "%s: ", name);
			return false;
		}
	}
	drop->is_mail = looks_like_mail(text);
	return drop->is_mail || read_note(drop, name, text, err);
}

static bool
read_any(Drop *drop, const char *name, GBytes *bytes, GError **err)
{
	if (has_extension(name, "parcel"))
		return read_parcel(drop, name, bytes, err);
	drop->is_mail = has_extension(name, "eml");
	if (drop->is_mail)
		return true;
	if (!has_extension(name, "md markdown") && add_if_convertible(drop, name, bytes))
		return true;
	bool text =
	    charset_is_text(bytes) || has_extension(name, "md markdown txt json log csv");
	g_auto(Decoded) decoded = text ? decode(bytes, DROP_LIMIT) : (Decoded){ 0 };
	if (!decoded.text) {
		add_part(drop, name, bytes);
		return true;
	}
	if (!read_text(drop, name, decoded.text, decoded.remark ? NULL : err)) {
		/* Bad bytes are the likely cause of whatever else is wrong. */
		if (decoded.remark)
			g_free(text_decode_strict(bytes, name, err));
		return false;
	}
	append_remark(drop->data->len ? drop->data : drop->text, &decoded);
	if (decoded.remark)
		add_part(drop, name, bytes)->original = true;
	return true;
}

Drop *
drop_parse(const char *name, GBytes *bytes, const json_t *converters, GError **err)
{
	g_autoptr(Drop) drop = g_new0(Drop, 1);
	drop->parts = g_ptr_array_new_with_free_func(parcel_part_free);
	drop->converters = converters;
	drop->text = g_string_new(NULL);
	drop->data = g_string_new(NULL);
	if (!read_any(drop, name, bytes, err))
		return NULL;

	if (field_is(drop->fields, "trust", "external")) {
		g_string_prepend(drop->data, drop->text->str);
		g_string_truncate(drop->text, 0);
	}
	Event *event = &drop->event;
	event_set_fields(event, drop->fields);
	/* A file that the owner sends from a chat is their message, even without words.
	 */
	bool from_owner = event->source && field_str(drop->fields, "text");
	event->text =
	    text_is_blank(drop->text->str) && !from_owner ? NULL : drop->text->str;
	event->data = text_is_blank(drop->data->str) ? NULL : drop->data->str;
	return g_steal_pointer(&drop);
}

void
drop_free(Drop *drop)
{
	g_ptr_array_unref(drop->parts);
	json_decref(drop->fields);
	g_string_free(drop->text, TRUE);
	g_string_free(drop->data, TRUE);
	g_free(drop);
}
