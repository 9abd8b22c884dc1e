#include "web/incoming.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"

const char *
incoming_header(const Incoming *incoming, const char *name)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);
	const char *value = field_str(incoming->headers, lower);
	if (!value && g_str_has_prefix(lower, "webhook-")) {
		g_autofree char *svix = g_strconcat("svix", strchr(lower, '-'), NULL);
		value = field_str(incoming->headers, svix);
	}
	return value && *value ? value : NULL;
}

static bool
starts_with(const char *text, const char *word)
{
	return text && g_ascii_strncasecmp(text, word, strlen(word)) == 0;
}

const char *
incoming_bearer(const Incoming *incoming)
{
	const char *value = incoming_header(incoming, "Authorization");
	if (!starts_with(value, "Bearer "))
		return NULL;
	value += strlen("Bearer");
	return value + strspn(value, " ");
}

static json_t *
fields_of(const GPtrArray *parts)
{
	json_t *form = json_object();
	for (guint i = 0; i < parts->len; i++) {
		const FormPart *part = parts->pdata[i];
		g_autofree char *text = part->filename
		    ? NULL
		    : text_decode(part->bytes->str, part->bytes->len, NULL);
		field_set_str(form, part->name, text);
	}
	return form;
}

json_t *
incoming_form(const Incoming *incoming)
{
	if (incoming->parts)
		return fields_of(incoming->parts);
	if (!starts_with(incoming_header(incoming, "Content-Type"),
	        "application/x-www-form-urlencoded"))
		return NULL;
	size_t size = 0;
	const char *body = g_bytes_get_data(incoming->body, &size);
	g_autoptr(GHashTable) pairs = g_uri_parse_params(
	    size ? body : "", (gssize)size, "&", G_URI_PARAMS_WWW_FORM, NULL);
	if (!pairs)
		return NULL;

	json_t *form = json_object();
	GHashTableIter each;
	void *name, *value;
	for (g_hash_table_iter_init(&each, pairs);
	     g_hash_table_iter_next(&each, &name, &value);) {
		g_autofree char *text = text_decode(value, strlen(value), NULL);
		field_set_str(form, name, text);
	}
	return form;
}

/* Compare digests in constant time, so that timing reveals neither length nor prefix. */
bool
matches_secret(const char *given, const char *secret)
{
	if (!given || !*secret)
		return false;
	g_autofree char *ours =
	    g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1);
	g_autofree char *theirs =
	    g_compute_checksum_for_string(G_CHECKSUM_SHA256, given, -1);
	int difference = 0;
	for (size_t i = 0; ours[i]; i++)
		difference |= ours[i] ^ theirs[i];
	return difference == 0;
}

Answer
answer_new(unsigned status, const char *type, char *body)
{
	return (Answer){ .status = status,
		.body = body,
		.headers = json_pack("{ss}", "Content-Type", type) };
}

Answer
answer_file(const char *type, int fd, size_t size)
{
	Answer answer = answer_new(200, type, NULL);
	answer.file = fd;
	answer.size = size;
	return answer;
}

Answer
answer_text(unsigned status, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *line = g_strdup_vprintf(format, args);
	va_end(args);
	return answer_new(
	    status, "text/plain; charset=utf-8", g_strconcat(line, "\n", NULL));
}

Answer
answer_with(Answer answer, const char *header, const char *value)
{
	field_set_str(answer.headers, header, value);
	return answer;
}

void
answer_clear(Answer *answer)
{
	if (answer->headers && !answer->body && answer->file >= 0)
		close(answer->file);
	g_clear_pointer(&answer->body, g_free);
	g_clear_pointer(&answer->headers, json_decref);
}
