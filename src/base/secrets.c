#include "base/secrets.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

/* A shorter secret is not redacted: it would turn up in ordinary text. */
#define MIN_REDACTED 6

typedef struct {
	char *text;
	char *name;
} SecretForm;

struct Secrets {
	int root;
	GHashTable *current; /* name to value */
	GArray *forms;       /* of every value so far, longest first */
	GStringChunk *strings;
};

static void
form_clear(void *form)
{
	g_free(((SecretForm *)form)->text);
}

static void
add_form(Secrets *secrets, const char *name, const char *text)
{
	if (strlen(text) < MIN_REDACTED)
		return;
	guint at = 0;
	for (; at < secrets->forms->len; at++) {
		const char *known = g_array_index(secrets->forms, SecretForm, at).text;
		if (g_str_equal(known, text))
			return;
		if (strlen(known) < strlen(text))
			break;
	}
	SecretForm form = { g_strdup(text),
		g_string_chunk_insert_const(secrets->strings, name) };
	g_array_insert_val(secrets->forms, at, form);
}

/* Base64 spells a value in three ways, by where it starts; its ends vary too. */
static void
add_base64(Secrets *secrets, const char *name, const char *value)
{
	for (size_t skip = 0; skip < 3 && strlen(value) >= 12; skip++) {
		g_autofree char *middle = g_base64_encode(
		    (const guchar *)value + skip, (strlen(value) - skip) / 3 * 3);
		add_form(secrets, name, middle);
	}
}

/* Adds the secret as in a JSON string, with and without escaped slashes. */
static void
add_json(Secrets *secrets, const char *name, const char *value)
{
	g_autoptr(json_t) string = json_string(value);
	if (!string)
		return;
	g_autofree char *quoted = json_to_text(string);
	g_autoptr(GString) inner =
	    g_string_new_len(quoted + 1, (gssize)strlen(quoted) - 2);
	add_form(secrets, name, inner->str);
	g_string_replace(inner, "/", "\\/", 0);
	add_form(secrets, name, inner->str);
}

static void
add_forms(Secrets *secrets, const char *name, const char *value)
{
	/* Blanks pasted around a secret get lost, as in a header: redact it bare too. */
	g_autofree char *bare = g_strstrip(g_strdup(value));
	g_autofree char *in_url = g_uri_escape_string(bare, NULL, FALSE);
	add_form(secrets, name, value);
	add_form(secrets, name, bare);
	add_form(secrets, name, in_url);
	add_json(secrets, name, bare);
	add_base64(secrets, name, bare);
}

/* Tokens change by the hour, so the older ones, long expired, are not kept. */
static void
remember_login(Secrets *secrets, const char *name, const char *text)
{
	static const char *const members[] = { "access_token", "previous_token",
		"refresh_token", "client_secret" };
	g_autoptr(json_t) login = json_from_text(text, strlen(text), NULL);
	for (guint i = secrets->forms->len; login && i-- > 0;)
		if (g_str_equal(g_array_index(secrets->forms, SecretForm, i).name, name))
			g_array_remove_index(secrets->forms, i);
	for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
		if (field_str(login, members[i]))
			add_forms(secrets, name, field_str(login, members[i]));
}

static const char *
remember(Secrets *secrets, const char *name, const char *value)
{
	add_forms(secrets, name, value);
	char *kept = g_string_chunk_insert_const(secrets->strings, value);
	g_hash_table_insert(
	    secrets->current, g_string_chunk_insert_const(secrets->strings, name), kept);
	return kept;
}

static char *
read_file(const Secrets *secrets, const char *name, GError **err)
{
	g_autofree char *path = g_build_filename("secrets", name, NULL);
	return file_read_text(secrets->root, path, 64 * KIB, err);
}

bool
secrets_save(int root, const char *name, const char *value, GError **err)
{
	g_autofree char *path = g_build_filename("secrets", name, NULL);
	g_autofree char *line = g_strconcat(value, "\n", NULL);
	return file_make_dirs(root, "secrets", err) &&
	    file_deliver(root, "secrets", path, line, strlen(line), err);
}

void
secrets_reload(Secrets *secrets)
{
	g_hash_table_remove_all(secrets->current);
	g_autoptr(GPtrArray) names = file_list(secrets->root, "secrets");
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *value = read_file(secrets, names->pdata[i], NULL);
		if (!value)
			continue;
		for (size_t end = strlen(value); end && value[end - 1] == '\n';)
			value[--end] = '\0';
		if (g_str_has_suffix(names->pdata[i], LOGIN_SUFFIX) && *value == '{')
			remember_login(secrets, names->pdata[i], value);
		else if (*value)
			remember(secrets, names->pdata[i], value);
	}
}

Secrets *
secrets_load(int root)
{
	Secrets *secrets = g_new(Secrets, 1);
	*secrets = (Secrets){ root, g_hash_table_new(g_str_hash, g_str_equal),
		g_array_new(FALSE, FALSE, sizeof(SecretForm)), g_string_chunk_new(256) };
	g_array_set_clear_func(secrets->forms, form_clear);
	secrets_reload(secrets);
	return secrets;
}

int
secrets_root(const Secrets *secrets)
{
	return secrets->root;
}

GPtrArray *
secrets_logins(int root)
{
	GPtrArray *names = file_list(root, "secrets");
	for (guint i = names->len; i-- > 0;)
		if (g_str_has_suffix(names->pdata[i], LOGIN_SUFFIX))
			*strrchr(names->pdata[i], '.') = '\0';
		else
			g_ptr_array_remove_index(names, i);
	return names;
}

void
secrets_free(Secrets *secrets)
{
	g_hash_table_unref(secrets->current);
	g_array_unref(secrets->forms);
	g_string_chunk_free(secrets->strings);
	g_free(secrets);
}

const char *
secrets_get(Secrets *secrets, const char *name, GError **err)
{
	const char *value = g_hash_table_lookup(secrets->current, name);
	if (value)
		return value;
	if (!text_is_blank(g_getenv(name)))
		return remember(secrets, name, g_getenv(name));
	g_autoptr(GError) cause = NULL;
	if (err && !strchr(name, '/'))
		g_free(read_file(secrets, name, &cause));
	if (cause && !error_is_missing(cause))
		fail(err, EX_CONFIG, "%s", cause->message);
	else
		fail(err, EX_CONFIG,
		    "the secret %s is not set; set it with 'nightdesk secret set %s'",
		    name, name);
	return NULL;
}

static const char *
find(const Secrets *secrets, const void *bytes, size_t size)
{
	for (guint i = 0; size && i < secrets->forms->len; i++) {
		const SecretForm *form = &g_array_index(secrets->forms, SecretForm, i);
		if (memmem(bytes, size, form->text, strlen(form->text)))
			return form->name;
	}
	return NULL;
}

const char *
secrets_find(const Secrets *secrets, const char *text)
{
	return find(secrets, text, strlen(text));
}

const char *
secrets_find_in(const Secrets *secrets, GBytes *bytes)
{
	return bytes
	    ? find(secrets, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
	    : NULL;
}

char *
secrets_redact(const Secrets *secrets, const char *text)
{
	char *redacted = g_strdup(text);
	for (guint i = 0; text && i < secrets->forms->len; i++) {
		const SecretForm *form = &g_array_index(secrets->forms, SecretForm, i);
		if (!strstr(redacted, form->text))
			continue;
		g_autofree char *name = g_utf8_make_valid(form->name, -1);
		g_autofree char *mark = g_strdup_printf("[secret %s]", name);
		g_auto(GStrv) pieces = g_strsplit(redacted, form->text, -1);
		g_free(redacted);
		redacted = g_strjoinv(mark, pieces);
	}
	return redacted;
}

/* Where form, or as much of it as there is room for, lies across cut; or else cut. */
static size_t
start_across(const char *form, const char *bytes, size_t size, size_t cut)
{
	size_t length = strlen(form);
	for (size_t at = cut - MIN(cut, length - 1); at < cut; at++)
		if (bytes[at] == *form &&
		    memcmp(bytes + at, form, MIN(length, size - at)) == 0)
			return at;
	return cut;
}

size_t
secrets_boundary(const Secrets *secrets, const char *bytes, size_t size, size_t limit)
{
	/* Secrets may overlap, so a cut that has moved is checked again. */
	for (size_t before = G_MAXSIZE; limit < before;) {
		before = limit;
		for (guint i = 0; i < secrets->forms->len; i++)
			limit = start_across(
			    g_array_index(secrets->forms, SecretForm, i).text, bytes,
			    size, limit);
	}
	return limit;
}

char *
secrets_quote(const Secrets *secrets, const char *text, size_t max)
{
	g_autofree char *redacted = secrets ? secrets_redact(secrets, text) : NULL;
	return text_line(redacted ?: text, max);
}

void
secrets_redact_json(const Secrets *secrets, json_t *value)
{
	if (!secrets->forms->len)
		return;
	if (json_is_string(value) && secrets_find(secrets, json_string_value(value))) {
		g_autofree char *redacted =
		    secrets_redact(secrets, json_string_value(value));
		json_string_set(value, redacted);
	}
	for (size_t i = 0; i < json_array_size(value); i++)
		secrets_redact_json(secrets, json_array_get(value, i));

	const char *key;
	json_t *member;
	void *next;
	json_object_foreach_safe(value, next, key, member) {
		if (secrets_find(secrets, key))
			json_object_del(value, key);
		else
			secrets_redact_json(secrets, member);
	}
}

char *
secrets_fill(Secrets *secrets, const char *text, GError **err)
{
	g_autoptr(GString) filled = g_string_new(NULL);
	while (*text) {
		size_t length = *text == '{'
		    ? strspn(text + 1, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.")
		    : 0;
		if (!length || text[length + 1] != '}') {
			g_string_append_c(filled, *text++);
			continue;
		}
		g_autofree char *name = g_strndup(text + 1, length);
		const char *secret = secrets_get(secrets, name, err);
		if (!secret)
			return NULL;
		g_string_append(filled, secret);
		text += length + 2;
	}
	return g_string_free(g_steal_pointer(&filled), FALSE);
}
