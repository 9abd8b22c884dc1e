#include "daemon/tools/call.h"

#include "base/text.h"
#include "base/workdir.h"

/* Arguments are sorted, so a model that reorders them has not made a new call. */
static char *
make_key(const Call *call, gint64 step)
{
	g_autoptr(json_t) parts = json_pack(
	    "[s? I s? O?]", call->thread, (json_int_t)step, call->tool, call->args);
	g_autofree char *text = json_dumps(parts, JSON_COMPACT | JSON_SORT_KEYS);
	return text_digest(text, strlen(text));
}

Call *
call_new(const Call *fields, gint64 step)
{
	Call *call = g_new(Call, 1);
	*call = (Call){
		.desk = fields->desk,
		.thread = g_strdup(fields->thread),
		.folder = fields->folder ? g_strdup(fields->folder)
		                         : workdir_name(fields->thread, NULL),
		.id = g_strdup(fields->id),
		.key = fields->key ? g_strdup(fields->key) : make_key(fields, step),
		.tool = g_strdup(fields->tool),
		.args = json_incref(fields->args),
		.why = g_strdup(fields->why),
		.owner = g_strdup(fields->owner),
		.approval = g_strdup(fields->approval),
		.tainted = fields->tainted,
		.private = fields->private,
		.personal = fields->personal,
		.settings = thread_settings_copy(fields->settings),
		.debt = fields->debt,
		.context = fields->context,
		.done = fields->done,
		.data = fields->data,
	};
	return call;
}

static void
call_free(Call *call)
{
	g_clear_pointer(&call->lock, path_lock_free);
	g_free(call->thread);
	g_free(call->folder);
	g_free(call->id);
	g_free(call->key);
	g_free(call->tool);
	json_decref(call->args);
	g_free(call->why);
	g_free(call->owner);
	g_free(call->approval);
	thread_settings_free(call->settings);
	g_free(call);
}

void
call_finish(Call *call, const Outcome *outcome)
{
	const Secrets *secrets = call->desk->secrets;
	g_autofree char *redacted = secrets_find(secrets, outcome->text)
	    ? secrets_redact(secrets, outcome->text)
	    : NULL;
	Outcome whole = *outcome;
	whole.text = redacted ? redacted : outcome->text;
	whole.ran |= call->ran && !outcome->request;
	call->done(call, &whole, call->data);
	call_free(call);
}

void
call_fail(Call *call, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	call_finish(call, &(Outcome){ .text = text, .error = true });
}

void
call_abandon(Call *call)
{
	if (call->abandon)
		call->abandon(call->work);
	call_free(call);
}

const Builtin *
builtin_find(const Builtin *const *list, const char *name)
{
	while (*list && g_strcmp0((*list)->name, name) != 0)
		list++;
	return *list;
}
