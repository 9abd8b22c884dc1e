#include "extract/extract.h"

#include <string.h>

#include "base/doctype.h"
#include "base/error.h"
#include "base/text.h"
#include "sys/spawn.h"

/* What converters read outside /usr, where it exists. */
static const char *const converter_files[] = { "/etc/fonts", "/etc/libreoffice",
	"/var/lib/libreoffice", "/var/cache/fontconfig" };

/* AddressSanitizer reserves terabytes that it never touches. */
#ifdef __SANITIZE_ADDRESS__
#define MEMORY 0
#else
#define MEMORY (1024 * MIB)
#endif

struct Extraction {
	Child *child;
	bool mail;
	ExtractDone *done;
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
	if (field_str(fields, "error")) {
		g_autofree char *why = text_line(field_str(fields, "error"), 300);
		fail(&err, EX_DATAERR, "%s", why);
	}
	g_autoptr(GArray) attachments =
	    split_attachments(json_object_get(fields, "attachments"), result->out, rest);
	MailMessage mail = {
		.text = text,
		.id = field_str(fields, "id"),
		.references = json_object_get(fields, "references"),
		.sender = field_str(fields, "sender"),
		.origin = origin_of(fields),
		.attachments = attachments,
	};
	extraction->done(&(Extracted){ .error = err,
	                     .text = err ? NULL : text,
	                     .replaced = field_bool(fields, "replaced"),
	                     .missing = json_object_get(fields, "missing"),
	                     .entries = json_object_get(fields, "entries"),
	                     .mail = extraction->mail && !err ? &mail : NULL },
	    extraction->data);
}

static void
add_if_present(GStrvBuilder *paths, const char *path)
{
	if (g_file_test(path, G_FILE_TEST_EXISTS))
		g_strv_builder_add(paths, path);
}

/* What the converters need to see: our scripts, and each program that convert: names by
 * its path. */
static GStrv
readable_paths(const ExtractRequest *request)
{
	g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
	g_autofree char *scripts = file_beside_program(CONVERTERS_DIR);
	const char *kind =
	    doctype_of(request->bytes, request->type ?: "", request->name ?: "");
	if (!request->mail && !json_object_size(request->converters) &&
	    (!kind || doctype_is_text(kind)))
		return NULL;
	add_if_present(paths, scripts);
	for (size_t i = 0; i < G_N_ELEMENTS(converter_files); i++)
		add_if_present(paths, converter_files[i]);
	const char *key;
	json_t *command;
	json_object_foreach((json_t *)request->converters, key, command) {
		g_autofree char *program = doctype_program(command);
		if (*program == '/' &&
		    sandbox_check_path(request->desk, program, false, NULL))
			add_if_present(paths, program);
	}
	return g_strv_builder_end(paths);
}

/* With wait, it has ended on return; else its child is started. */
static Extraction *
run(const ExtractRequest *request, bool wait, const int *stop)
{
	Extraction *extraction = g_new(Extraction, 1);
	*extraction = (Extraction){
		.mail = request->mail, .done = request->done, .data = request->data
	};
	g_autofree char *program = file_beside_program("nightdesk-extract");
	g_autofree char *commands = json_to_text(request->converters);
	g_autofree char *variable = g_strconcat(CONVERTERS_VARIABLE "=", commands, NULL);
	g_auto(GStrv) readable = readable_paths(request);
	const char *document[] = { program, request->entries ? "entries" : "document",
		request->type ?: "", request->url ?: "", request->name ?: "",
		request->page ?: "", NULL };
	const char *mail[] = { program, "mail", NULL };
	SpawnRequest spawn = {
		.argv = request->mail ? mail : document,
		.env = (const char *const[]){ variable, NULL },
		.sandbox = { .desk = request->desk,
		    .own = program,
		    .read = (const char *const *)readable,
		    .memory = MEMORY },
		.input = request->bytes,
		.limit = 2 * EXTRACT_LIMIT,
		.timeout = EXTRACT_TIMEOUT,
		.done = on_child_exit,
		.data = extraction,
	};
	if (wait) {
		spawn_wait(&spawn, stop);
		return NULL;
	}
	extraction->child = spawn_start(&spawn);
	return extraction;
}

Extraction *
extract_start(const ExtractRequest *request)
{
	return run(request, false, NULL);
}

typedef struct {
	char *text;
	json_t *missing;
	GError **err;
} TextResult;

static void
take_text(const Extracted *result, void *data)
{
	TextResult *taken = data;
	taken->text = g_strdup(result->text);
	strings_add_all(taken->missing, result->missing);
	if (result->error)
		fail(taken->err,
		    json_array_size(result->missing) ? EX_UNAVAILABLE
		                                     : error_status(result->error),
		    "%s", result->error->message);
}

char *
extract_text(const char *desk, const json_t *converters, const char *name, GBytes *bytes,
    const int *stop, json_t *missing, GError **err)
{
	TextResult result = { NULL, missing, err };
	run(&(ExtractRequest){ .desk = desk,
	        .converters = converters,
	        .bytes = bytes,
	        .name = name,
	        .done = take_text,
	        .data = &result },
	    true, stop);
	return result.text;
}

void
extract_cancel(Extraction *extraction)
{
	spawn_cancel(extraction->child);
	g_free(extraction);
}
