#include "daemon/sources/mail.h"

#include "daemon/memory/documents.h"
#include "daemon/sources/mail_event.h"
#include "daemon/sources/maildir_source.h"
#include "daemon/sources/sources.h"

/* clang-format off */
static const char schema[] =
	"{\"type\": \"object\", \"additionalProperties\": {"
	JSON_TEXT("type": "object", "additionalProperties": false, "required": ["maildir"],)
	"\"properties\": {" SOURCE_PROPERTIES ","
	JSON_TEXT("maildir": {"type": "string", "minLength": 1}) "}}}";
/* clang-format on */

/* A mail from the inbox. They are read one at a time, which keeps their order. */
typedef struct {
	json_t *base;
	GBytes *bytes;
	MailDone *done;
	void *data;
} InboxMail;

typedef struct Mail {
	json_t *sources; /* as last configured */
	GPtrArray *maildirs;
	GQueue queued;
	Extraction *extraction; /* of the head of that queue */
} Mail;

static void read_next(Desk *desk);

static void
inbox_mail_free(void *data)
{
	InboxMail *queued = data;
	json_decref(queued->base);
	g_bytes_unref(queued->bytes);
	g_free(queued);
}

static void
on_extracted(const Extracted *result, void *data)
{
	Desk *desk = data;
	InboxMail *queued = g_queue_pop_head(&desk->mail->queued);
	Event base = event_from_json(queued->base);
	desk->mail->extraction = NULL;
	documents_report(desk, result);
	queued->done(result->mail && mail_event_accept(desk, &base, "mail", result->mail),
	    result->error, queued->data);
	inbox_mail_free(queued);
	read_next(desk);
}

static void
read_next(Desk *desk)
{
	const InboxMail *queued = g_queue_peek_head(&desk->mail->queued);
	if (queued && !desk->mail->extraction)
		desk->mail->extraction = documents_extract(desk,
		    (ExtractRequest){ .bytes = queued->bytes,
		        .mail = true,
		        .done = on_extracted,
		        .data = desk });
}

void
mail_accept(Desk *desk, const Event *base, GBytes *bytes, MailDone *done, void *data)
{
	InboxMail queued = { event_to_json(base), g_bytes_ref(bytes), done, data };
	g_queue_push_tail(&desk->mail->queued, g_memdup2(&queued, sizeof queued));
	read_next(desk);
}

static bool
check_source(const Config *config, const char *name, const json_t *source, GError **err)
{
	if (field_str(source, "id"))
		return fail(err, EX_CONFIG,
		    "sources.%s.id: each mail has its own id; with one for all, only the first "
		    "would be heard",
		    name);
	return source_check(config, "sources", name, err);
}

static bool
check(Config *config, GError **err)
{
	if (!yaml_check(config->yaml, "sources", schema, err))
		return false;
	const char *name;
	json_t *source;
	json_object_foreach(config_get(config, "sources"), name, source)
		if (!check_source(config, name, source, err))
			return yaml_blame(config->yaml, err);
	return true;
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->mail = g_new0(Mail, 1);
	desk->mail->maildirs =
	    g_ptr_array_new_with_free_func((GDestroyNotify)maildir_source_free);
	return true;
}

static void
configure(Desk *desk)
{
	Mail *mail = desk->mail;
	json_t *sources = config_get(desk->config, "sources");
	if (json_equal(sources, mail->sources))
		return;
	json_decref(mail->sources);
	mail->sources = json_deep_copy(sources);

	g_ptr_array_set_size(mail->maildirs, 0);
	maildir_source_forget_others(desk, sources);
	const char *name;
	json_t *source;
	json_object_foreach(mail->sources, name, source)
		g_ptr_array_add(mail->maildirs, maildir_source_new(desk, name, source));
}

static bool
busy(Desk *desk)
{
	for (guint i = 0; i < desk->mail->maildirs->len; i++)
		if (maildir_source_is_busy(desk->mail->maildirs->pdata[i]))
			return true;
	return desk->mail->extraction != NULL;
}

static bool
listens(const Desk *desk)
{
	return desk->mail->maildirs->len > 0;
}

static void
stop(Desk *desk)
{
	Mail *mail = desk->mail;
	g_clear_pointer(&mail->extraction, extract_cancel);
	g_queue_clear_full(&mail->queued, inbox_mail_free);
	g_ptr_array_unref(mail->maildirs);
	json_decref(mail->sources);
	g_clear_pointer(&desk->mail, g_free);
}

const Part mail_part = {
	.check = check,
	.start = start,
	.configure = configure,
	.busy = busy,
	.listens = listens,
	.stop = stop,
};
