#include "extract/extract.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "sys/spawn.h"

#define TIMEOUT (30 * G_TIME_SPAN_SECOND)

/* AddressSanitizer reserves terabytes that it never touches. */
#ifdef __SANITIZE_ADDRESS__
#define MEMORY 0
#else
#define MEMORY (1024 * MIB)
#endif

struct Extraction {
	Child *child;
	PageCallback *on_page;
	MailCallback *on_mail;
	void *data;
};

/*
 * Splits the child's output. Returns its line of JSON, and sets *text, which result
 * owns, and *rest, the offset of the attachments.
 */
static json_t *
read_output(const SpawnResult *result, const char **text, size_t *rest, GError **err)
{
	if (result->status == EX_DATAERR) {
		g_autofree char *why = text_line(result->err->str, 200);
		fail(err, EX_DATAERR, "%s", why);
		return NULL;
	}
	if (result->error) {
		g_autofree char *why = spawn_explain(result, NULL);
		fail(err, result->end == SPAWN_NOT_STARTED ? EX_UNAVAILABLE : EX_DATAERR,
		    "nightdesk-extract %s", why);
		return NULL;
	}

	const char *out = result->out->str, *end = NULL;
	size_t size = strcspn(out, "\n");
	g_autoptr(json_t) fields = out[size] ? json_from_text(out, size, NULL) : NULL;
	if (!fields || !g_utf8_validate(out + size + 1, -1, &end)) {
		fail(err, EX_DATAERR, "nightdesk-extract printed no text");
		return NULL;
	}
	*text = out + size + 1;
	*rest = MIN((size_t)(end + 1 - out), result->out->len);
	return g_steal_pointer(&fields);
}

static void
clear_attachment(void *attachment)
{
	g_bytes_unref(((Attachment *)attachment)->bytes);
}

static GArray *
split_attachments(const json_t *list, const GString *out, size_t offset)
{
	GArray *attachments = g_array_new(FALSE, FALSE, sizeof(Attachment));
	g_array_set_clear_func(attachments, clear_attachment);
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		size_t size = MIN((size_t)field_int(item, "size"), out->len - offset);
		Attachment attachment = {
			.name = field_str(item, "name") ?: "attachment",
			.bytes = g_bytes_new(out->str + offset, size),
		};
		g_array_append_val(attachments, attachment);
		offset += size;
	}
	return attachments;
}

static MailOrigin
origin_of(const json_t *fields)
{
	if (field_is(fields, "origin", "person"))
		return ORIGIN_PERSON;
	if (field_is(fields, "origin", "responder"))
		return ORIGIN_RESPONDER;
	return field_is(fields, "origin", "bounce") ? ORIGIN_BOUNCE : ORIGIN_PROGRAM;
}

static void
on_child_exit(const SpawnResult *result, void *data)
{
	g_autofree Extraction *extraction = data;
	g_autoptr(GError) err = NULL;
	const char *text = NULL;
	size_t rest = 0;
	g_autoptr(json_t) fields = read_output(result, &text, &rest, &err);
	if (extraction->on_page) {
		extraction->on_page(text, err, extraction->data);
		return;
	}

	g_autoptr(GArray) attachments =
	    split_attachments(json_object_get(fields, "attachments"), result->out, rest);
	MailMessage parsed = {
		.text = text,
		.id = field_str(fields, "id"),
		.references = json_object_get(fields, "references"),
		.sender = field_str(fields, "sender"),
		.origin = origin_of(fields),
		.attachments = attachments,
	};
	extraction->on_mail(err ? NULL : &parsed, err, extraction->data);
}

static Extraction *
start(Extraction fields, const char *desk, GBytes *bytes, const char *kind,
    const char *type, const char *url)
{
	Extraction *extraction = g_memdup2(&fields, sizeof fields);
	g_autofree char *program = file_beside_program("nightdesk-extract");
	extraction->child = spawn_start(&(SpawnRequest){
	    .argv = (const char *const[]){ program, kind, type, url, NULL },
	    .sandbox = { .desk = desk, .own = program, .memory = MEMORY },
	    .input = bytes,
	    .limit = 2 * EXTRACT_LIMIT,
	    .timeout = TIMEOUT,
	    .done = on_child_exit,
	    .data = extraction,
	});
	return extraction;
}

Extraction *
extract_page(const char *desk, GBytes *bytes, const char *type, const char *url,
    PageCallback *done, void *data)
{
	return start((Extraction){ .on_page = done, .data = data }, desk, bytes, "page",
	    type, url);
}

Extraction *
extract_mail(const char *desk, GBytes *bytes, MailCallback *done, void *data)
{
	return start((Extraction){ .on_mail = done, .data = data }, desk, bytes, "mail",
	    NULL, NULL);
}

void
extract_cancel(Extraction *extraction)
{
	spawn_cancel(extraction->child);
	g_free(extraction);
}
