/*
 * headers.c - the headers of a request to a model: the API's, its key and the owner's.
 */
#include <string.h>

#include "base/error.h"
#include "model/api.h"

static bool
matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, 0, 0);
}

bool
model_check_headers(json_t *headers, const char *path, GError **err)
{
	const char *name;
	json_t *value;
	json_object_foreach(headers, name, value) {
		if (!matches("\\A[A-Za-z0-9_-]+\\z", name))
			return fail(err, EX_CONFIG,
			    "%s.headers.%s: a header's name has only letters, digits, - and _",
			    path, name);
		if (matches("(?i)(authorization|key|token|secret|password)$", name) &&
		    !matches(
		        "\\{[\\w.-]+\\}|\\A[A-Z][A-Z0-9_]*\\z", json_string_value(value)))
			return fail(err, EX_CONFIG,
			    "%s.headers.%s: this would be committed; run 'nightdesk secret set "
			    "NAME', and write \"{NAME}\" in place of the value",
			    path, name);
	}
	return true;
}

/* As in a tool's headers, {NAME} is a secret. As with key:, so is a name alone. */
static char *
header_value(const char *typed, Secrets *secrets, GError **err)
{
	if (matches("\\A[A-Z][A-Z0-9]*(_[A-Z0-9]+)+\\z", typed) ||
	    (matches("\\A[A-Z][A-Z0-9_]*\\z", typed) &&
	        secrets_get(secrets, typed, NULL)))
		return g_strdup(secrets_get(secrets, typed, err));
	return secrets_fill(secrets, typed, err);
}

/* Takes line, and adds it unless there is a header of its name already. */
static void
add_header(GPtrArray *lines, char *line)
{
	size_t length = strcspn(line, ":") + 1;
	for (guint i = 0; i < lines->len; i++)
		if (g_ascii_strncasecmp(lines->pdata[i], line, length) == 0) {
			g_free(line);
			return;
		}
	g_ptr_array_add(lines, line);
}

GStrv
model_headers(const Model *model, Secrets *secrets, GError **err)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	const char *name;
	json_t *typed;
	json_object_foreach(json_object_get(model->options, "headers"), name, typed) {
		g_autofree char *start = g_strconcat(name, ": ", NULL);
		g_autofree char *value =
		    header_value(json_string_value(typed), secrets, err);
		if (!value)
			return NULL;
		add_header(lines, http_header_line(start, value));
	}

	const char *key = model->key ? secrets_get(secrets, model->key, err) : NULL;
	if (model->key && !key)
		return NULL;
	add_header(lines, g_strdup("Content-Type: application/json"));
	if (model->api->header)
		add_header(lines, g_strdup(model->api->header));
	if (key)
		add_header(lines, http_header_line(model->api->key_header, key));
	g_ptr_array_add(lines, NULL);
	return (GStrv)g_ptr_array_free(g_steal_pointer(&lines), FALSE);
}
