#include "daemon/memory/context.h"

#include "daemon/memory/instructions.h"
#include "daemon/memory/note_sync.h"
#include "daemon/memory/sent_log.h"
#include "daemon/memory/unanswered.h"
#include "daemon/outbox/send.h"
#include "memory/note_text.h"
#include "memory/place.h"
#include "model/model.h"

/* Edits are indexed after this delay, unless a run needs them sooner. */
#define DEBOUNCE_MS 300

typedef struct Context {
	Desk *desk;
	SentLog *sent;
	NoteSync *notes;
	guint debounce;

	char *instructions; /* of instructions.md alone */
	bool instructions_stale;
	size_t
	    share; /* bytes that the instructions may take, and the pinned notes again */

	guint version;
	char *orders;     /* the instructions, with the pinned notes */
	char *indexes[2]; /* by whether they are for a tainted thread */
	Time next_change; /* when these are to be made anew */
} Context;

/* Replaces a cached text, and takes the new one. */
static void
replace_text(Context *context, char **kept, char *text)
{
	context->version += g_strcmp0(*kept, text) != 0;
	g_free(*kept);
	*kept = text;
}

static void
mention(Desk *desk, const char *cause, const char *preface, const char *faults)
{
	if (faults && *faults)
		messages_notice(desk, NULL, cause, "%s%s", preface, faults);
	else
		messages_all_clear(desk, cause);
}

static void
render(Desk *desk, Time now)
{
	Context *context = desk->context;
	const NoteIndex *notes = note_sync_index(context->notes);
	g_autoptr(json_t) left_out = json_array();
	g_autofree char *pinned = note_text_pinned(notes, context->share, now, left_out);
	g_autofree char *too_long = strings_join(left_out, ", ");
	g_autofree char *faults = note_text_faults(notes);
	mention(desk, "notes", "", faults);
	mention(desk, "pins",
	    "The pinned notes are longer than their share of the model's window, so these are only named: ",
	    too_long);
	context->next_change = note_index_next_change(notes, now);
	replace_text(
	    context, &context->orders, g_strconcat(context->instructions, pinned, NULL));
	for (int tainted = 0; tainted < 2; tainted++)
		replace_text(context, &context->indexes[tainted],
		    note_text_index(notes, (Labels){ .tainted = tainted }, now));
}

static void
refresh(Desk *desk)
{
	Context *context = desk->context;
	Time now = desk_now(desk);
	bool stale = now >= context->next_change || context->instructions_stale;
	if (context->instructions_stale) {
		context->instructions_stale = false;
		g_free(context->instructions);
		context->instructions = instructions_read(desk, context->share);
	}
	/* Notes that have expired make room for older ones. */
	if (context->next_change && now >= context->next_change)
		note_sync_notify(context->notes, NULL, true);
	if (note_sync_apply(context->notes) || stale)
		render(desk, now);
}

static gboolean
on_debounce(void *data)
{
	Desk *desk = data;
	desk->context->debounce = 0;
	refresh(desk);
	return G_SOURCE_REMOVE;
}

static void
on_change(const char *path, guint32 mask, void *data)
{
	Context *context = data;
	if (!path || place_area(path) == AREA_SENT)
		sent_log_reread(context->sent);
	bool instructions = !path || place_area(path) == AREA_INSTRUCTIONS;
	context->instructions_stale |= instructions;
	bool notes = note_sync_notify(context->notes, path, mask & IN_ISDIR);
	if ((instructions || notes) && !context->debounce)
		context->debounce =
		    g_timeout_add(DEBOUNCE_MS, on_debounce, context->desk);
}

void
context_changed(Desk *desk, const char *path)
{
	on_change(path, 0, desk->context);
	refresh(desk);
}

const char *
context_instructions(Desk *desk)
{
	refresh(desk);
	return desk->context->orders;
}

const char *
context_indexes(Desk *desk, bool tainted)
{
	refresh(desk);
	return desk->context->indexes[tainted];
}

const NoteIndex *
context_notes(Desk *desk)
{
	refresh(desk);
	return note_sync_index(desk->context->notes);
}

guint
context_version(Desk *desk)
{
	refresh(desk);
	return desk->context->version;
}

char *
context_sent(Desk *desk, Labels labels, const json_t *known, bool *personal)
{
	return sent_log_latest(desk->context->sent, labels, known, personal);
}

static void
on_delivered(Desk *desk, const Message *message)
{
	sent_log_add(desk->context->sent, message);
	unanswered_add(desk, message);
}

static bool
context_start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->context = g_new(Context, 1);
	*desk->context = (Context){ .desk = desk,
		.sent = sent_log_new(desk),
		.notes = note_sync_new(desk, refresh),
		.instructions_stale = true };
	watch_add(desk->watch, MEMORY_DIR, true, on_change, desk->context);
	return true;
}

/* A token is about four bytes, so the instructions get a quarter of the window. */
static void
context_configure(Desk *desk)
{
	json_t *options = config_get(desk->config, "model");
	g_autoptr(Model) model = options ? model_new(options, desk->root) : NULL;
	desk->context->share = model ? (size_t)model->window : MAX_INSTRUCTIONS;
	on_change(NULL, 0, desk->context);
}

static void
context_resume(Desk *desk)
{
	sent_log_resume(desk->context->sent);
}

/* With nothing left to send, `run --once` does not wait for the sent log's next batch. */
static bool
context_busy(Desk *desk)
{
	return note_sync_is_busy(desk->context->notes) ||
	    (desk_is_finishing(desk) && !desk_is_working(desk) &&
	        sent_log_flush(desk->context->sent));
}

static void
context_stop(Desk *desk)
{
	Context *context = g_steal_pointer(&desk->context);
	watch_remove(desk->watch, context);
	g_clear_handle_id(&context->debounce, g_source_remove);
	note_sync_free(context->notes);
	sent_log_free(context->sent);
	g_free(context->instructions);
	g_free(context->orders);
	g_free(context->indexes[false]);
	g_free(context->indexes[true]);
	g_free(context);
}

const Part context_part = {
	.start = context_start,
	.configure = context_configure,
	.resume = context_resume,
	.busy = context_busy,
	.stop = context_stop,
	.message_delivered = on_delivered,
};
