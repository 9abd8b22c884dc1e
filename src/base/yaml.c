#include "base/yaml.h"

#include <string.h>

#include <yaml.h>

#include "base/error.h"
#include "base/number.h"
#include "base/schema.h"
#include "base/text.h"

#define MAX_DEPTH 32

/* Each value keeps its whole path, so these two bound the memory that a text can take. */
#define MAX_VALUES 50000
#define MAX_PATH 1000

typedef struct {
	int line;
	char typed[]; /* a scalar's text */
} YamlLocation;

typedef struct {
	yaml_parser_t parser;
	yaml_event_t event;
	Yaml *yaml;
	int first_line;
	int values;
} YamlReader;

static json_t *read_node(
    YamlReader *reader, const char *path, int line, int depth, GError **err);

static int
current_line(const YamlReader *reader)
{
	return reader->first_line + (int)reader->event.start_mark.line;
}

static json_t *
fail_at(const YamlReader *reader, const char *why, GError **err)
{
	fail(err, EX_DATAERR, "%s:%d: %s", reader->yaml->name, current_line(reader), why);
	return NULL;
}

static bool
advance(YamlReader *reader, GError **err)
{
	yaml_event_delete(&reader->event);
	const yaml_parser_t *parser = &reader->parser;
	if (yaml_parser_parse(&reader->parser, &reader->event))
		return true;
	int next = parser->buffer.pointer ? *parser->buffer.pointer : 0;
	return fail(err, EX_DATAERR, "%s:%d: %s", reader->yaml->name,
	    reader->first_line + (int)parser->problem_mark.line,
	    next == '\t' ? "YAML is indented with spaces, not tabs"
	        : next == '`' || next == '@'
	        ? "YAML reserves ` and @; remove it, or quote the value"
	        : parser->problem);
}

json_t *
yaml_scalar(const char *text)
{
	if (!*text || text_is_among(text, "~ null"))
		return json_null();
	if (text_is_among(text, "true false"))
		return json_boolean(g_ascii_tolower(*text) == 't');
	return number_from_text(text) ?: json_string(text);
}

static json_t *
read_sequence(YamlReader *reader, const char *path, int depth, GError **err)
{
	g_autoptr(json_t) array = json_array();
	while (advance(reader, err)) {
		if (reader->event.type == YAML_SEQUENCE_END_EVENT)
			return g_steal_pointer(&array);
		g_autofree char *inner =
		    g_strdup_printf("%s.%zu", path, json_array_size(array));
		if (json_array_append_new(array,
		        read_node(reader, inner, current_line(reader), depth, err)) < 0)
			break;
	}
	return NULL;
}

static json_t *
read_mapping(YamlReader *reader, const char *path, int depth, GError **err)
{
	g_autoptr(json_t) object = json_object();
	while (advance(reader, err)) {
		if (reader->event.type == YAML_MAPPING_END_EVENT)
			return g_steal_pointer(&object);
		if (reader->event.type != YAML_SCALAR_EVENT)
			return fail_at(reader,
			    "a key must be a word; quote a value that starts with {",
			    err);
		g_autofree char *key =
		    g_strdup((const char *)reader->event.data.scalar.value);
		g_autofree char *inner = schema_path(path, key);
		if (json_object_get(object, key)) {
			g_autofree char *why =
			    g_strdup_printf("%s: is given twice", inner);
			return fail_at(reader, why, err);
		}
		int line = current_line(reader);
		if (!advance(reader, err) ||
		    json_object_set_new(
		        object, key, read_node(reader, inner, line, depth, err)) < 0)
			break;
	}
	return NULL;
}

static json_t *
read_node(YamlReader *reader, const char *path, int line, int depth, GError **err)
{
	const yaml_event_t *event = &reader->event;
	const char *typed = event->type == YAML_SCALAR_EVENT
	    ? (const char *)event->data.scalar.value
	    : "";
	YamlLocation *location = g_malloc(sizeof *location + strlen(typed) + 1);
	location->line = line;
	memcpy(location->typed, typed, strlen(typed) + 1);
	g_hash_table_insert(reader->yaml->places, g_ascii_strdown(path, -1), location);

	if (depth == MAX_DEPTH)
		return fail_at(
		    reader, "nested more than " G_STRINGIFY(MAX_DEPTH) " deep", err);
	if (++reader->values > MAX_VALUES)
		return fail_at(
		    reader, "more than " G_STRINGIFY(MAX_VALUES) " values", err);
	if (strlen(path) > MAX_PATH)
		return fail_at(reader,
		    "a key, with those above it, is longer than " G_STRINGIFY(
		        MAX_PATH) " bytes",
		    err);
	switch (event->type) {
	case YAML_SCALAR_EVENT:
		return event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE
		    ? yaml_scalar(typed)
		    : json_string(typed);
	case YAML_SEQUENCE_START_EVENT:
		return read_sequence(reader, path, depth + 1, err);
	case YAML_MAPPING_START_EVENT:
		return read_mapping(reader, path, depth + 1, err);
	default:
		return fail_at(reader,
		    "aliases are not read; quote a value that starts with *", err);
	}
}

/* Refuses a second document that is not empty, since it would be ignored. */
static json_t *
read_stream(YamlReader *reader, GError **err)
{
	g_autoptr(json_t) root = NULL;
	while (advance(reader, err)) {
		if (reader->event.type == YAML_STREAM_END_EVENT)
			return root ? g_steal_pointer(&root) : json_object();
		if (reader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		g_autoptr(json_t) node = advance(reader, err)
		    ? read_node(reader, "", current_line(reader), 0, err)
		    : NULL;
		if (!node)
			break;
		if (json_is_null(node))
			continue;
		if (root || !json_is_object(node))
			return fail_at(reader,
			    root ? "a second document follows ---"
			         : "expected lines of 'key: value'",
			    err);
		root = g_steal_pointer(&node);
	}
	return NULL;
}

char *
yaml_plain_spaces(const char *text, size_t size)
{
	char *plain = g_strndup(text, size), *out = plain;
	bool quoted = false;
	for (const char *in = plain; *in; in++) {
		quoted = *in != '\n' && (quoted || *in == '"' || *in == '\'');
		bool no_break = !quoted && in[0] == '\xc2' && in[1] == '\xa0';
		*out++ = (char)(no_break ? ' ' : *in);
		in += no_break;
	}
	*out = '\0';
	return plain;
}

Yaml *
yaml_parse(const char *text, const char *name, int first_line, GError **err)
{
	g_autoptr(Yaml) yaml = g_new0(Yaml, 1);
	yaml->name = g_strdup(name);
	yaml->places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	if (!*text) {
		yaml->root = json_object();
		return g_steal_pointer(&yaml);
	}

	YamlReader reader = { .yaml = yaml, .first_line = first_line };
	yaml_parser_initialize(&reader.parser);
	yaml_parser_set_input_string(
	    &reader.parser, (const unsigned char *)text, strlen(text));
	yaml->root = read_stream(&reader, err);
	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	return yaml->root ? g_steal_pointer(&yaml) : NULL;
}

void
yaml_destroy(Yaml *yaml)
{
	json_decref(yaml->root);
	g_hash_table_unref(yaml->places);
	g_free(yaml->name);
	g_free(yaml);
}

static const YamlLocation *
location_of(const Yaml *yaml, const char *path)
{
	g_autofree char *folded = g_ascii_strdown(path, -1);
	return g_hash_table_lookup(yaml->places, folded);
}

const char *
yaml_typed(const Yaml *yaml, const char *path)
{
	const YamlLocation *location = location_of(yaml, path);
	return location ? location->typed : NULL;
}

bool
yaml_blame(const Yaml *yaml, GError **err)
{
	if (!err)
		return false;
	const char *end = strstr((*err)->message, ": ");
	g_autofree char *path =
	    g_strndup((*err)->message, end ? end - (*err)->message : 0);
	const YamlLocation *location = NULL;
	for (char *dot; *path && !(location = location_of(yaml, path)) &&
	     (dot = strrchr(path, '.'));)
		*dot = '\0';
	if (location)
		g_prefix_error(err, "%s:%d: ", yaml->name, location->line);
	else
		g_prefix_error(err, "%s: ", yaml->name);
	return false;
}
