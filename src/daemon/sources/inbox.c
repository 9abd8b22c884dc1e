/*
 * inbox.c - turn the files that arrive into events.
 *
 *	new/NAME --claim--> cur/UID.NAME --> gone with its run, or to dead/
 *
 * The claim is durable once the event is. A file in cur/ that no event names
 * was claimed just before a crash, and is read again.
 *
 * A large file is read off the loop, and a document is converted in the sandbox. The
 * files after it wait until it is stored, which keeps their order, and keeps one such
 * file in memory at a time. Files that are documents by their names start threads of
 * their own, so they have a queue of their own, and hold up no message.
 */
#include "daemon/sources/inbox.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/charset.h"
#include "base/doctype.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/media.h"
#include "base/text.h"
#include "daemon/events/dead_letter.h"
#include "daemon/events/events.h"
#include "daemon/events/spill.h"
#include "daemon/memory/documents.h"
#include "daemon/outbox/send.h"
#include "daemon/sources/mail.h"
#include "inbox/arrivals.h"
#include "inbox/drop.h"
#include "state/event_row.h"
#include "sys/job.h"

#define NEW_DIR INBOX_DIR "/new"
#define CUR_DIR INBOX_DIR "/cur"

/* With the uid before it and a reason's suffix after it, a name must still fit. */
#define MAX_NAME 200

#define LARGE ((off_t)256 * 1024)

typedef struct {
	GQueue waiting;
	bool blocked; /* a file is being read off the loop, converted or stored */
	Job *reader;
	Extraction *extraction;
} ClaimQueue;

/* A claimed file, on its way to being an event. */
typedef struct {
	Desk *desk;
	char *file;       /* in cur/ */
	const char *name; /* the end of that: what its writer called it */
	ClaimQueue *queue;
	bool blocks; /* its queue */
	json_t *converters;
	guint next_part; /* to convert */
	GBytes *bytes;
	Drop *drop;
	GPtrArray *digests; /* of the drop's parts */
	GError *error;
	StoreThen *done; /* of inbox_submit() */
} Claim;

typedef struct Inbox {
	Arrivals *arrivals;
	GHashTable *claims; /* all that are not yet events */
	ClaimQueue events, documents;
} Inbox;

static void read_waiting(ClaimQueue *queue);

static void
claim_free(void *data)
{
	Claim *claim = data;
	g_clear_pointer(&claim->drop, drop_free);
	g_clear_pointer(&claim->digests, g_ptr_array_unref);
	g_clear_error(&claim->error);
	g_bytes_unref(claim->bytes);
	json_decref(claim->converters);
	g_free(claim->file);
	g_free(claim);
}

static void
on_stored(void *data)
{
	ClaimQueue *queue = data;
	queue->blocked = false;
	read_waiting(queue);
}

static void
finish(Claim *claim)
{
	Desk *desk = claim->desk;
	if (claim->blocks)
		store_then(desk->store, on_stored, claim->queue);
	if (claim->done)
		store_then(desk->store, claim->done, desk);
	g_hash_table_remove(desk->inbox->claims, claim);
}

static void
discard(Desk *desk, const char *file)
{
	g_autofree char *path = g_build_filename(CUR_DIR, file, NULL);
	store_discard(desk->store, path);
}

/* The file in the inbox may be the only copy, so it stays unless all in it can be kept.
 */
static bool
check_keepable(const Claim *claim, GError **err)
{
	const Drop *drop = claim->drop;
	for (guint i = 0; i < drop->parts->len; i++) {
		const ParcelPart *part = drop->parts->pdata[i];
		if (!spill_check_file(claim->desk, part->name, part->bytes, err))
			return false;
	}
	return !drop->is_mail || spill_check(claim->desk, false, err);
}

static bool
accept_drop(const Claim *claim, Event event)
{
	Desk *desk = claim->desk;
	Drop *drop = claim->drop;
	g_autoptr(json_t) media = drop->parts->len ? json_array() : NULL;
	for (guint i = 0; i < drop->parts->len; i++) {
		const ParcelPart *part = drop->parts->pdata[i];
		g_autofree char *line = spill_digested_file(desk, part->name, part->bytes,
		    claim->digests->pdata[i], media, false);
		/* Naming the original of the owner's own note must not taint it. */
		GString *out =
		    part->original && !drop->data->len ? drop->text : drop->data;
		g_string_append_printf(out, "%s%s", out->len ? "\n" : "", line);
	}
	event.text = event.text ? drop->text->str : NULL;
	event.data = text_is_blank(drop->data->str) ? NULL : drop->data->str;
	event.media = json_array_size(media) ? media : NULL;
	return (event.text || event.data) && events_accept(desk, &event);
}

static void
on_mail_done(bool accepted, const GError *error, void *data)
{
	Claim *claim = data;
	/* Without a sandbox the mail stays in cur/, where the next start finds it. */
	if (error && error_status(error) != EX_UNAVAILABLE)
		dead_put_file(claim->desk, claim->file, error->message);
	else if (!error && !accepted)
		discard(claim->desk, claim->file);
	finish(claim);
}

/* Whether a person has written the file since it went to dead/. */
static bool
was_edited(const Desk *desk, const char *path, const json_t *dead_row)
{
	struct stat status;
	return fstatat(desk->root, path, &status, 0) == 0 &&
	    status.st_mtime > field_int(dead_row, "time") / G_TIME_SPAN_SECOND + 1;
}

/*
 * Tells the owner, once, of a key that looks misspelt. The event goes ahead, since
 * other programs' keys are allowed.
 */
static void
report_typo(Desk *desk, const Drop *drop)
{
	const char *meant = NULL, *key = drop_slip(drop, &meant);
	if (!key)
		return;
	g_autofree char *cause = g_strconcat("slip/", meant, NULL);
	messages_notice(desk, NULL, cause,
	    "An event has the key '%s', which sets nothing; did you mean '%s'?", key,
	    meant);
}

/* Reads and parses a claimed file. Safe on any thread. */
static void
read_claim(void *data)
{
	Claim *claim = data;
	autoclose int cur =
	    openat(claim->desk->root, CUR_DIR, O_PATH | O_DIRECTORY | O_CLOEXEC);
	claim->bytes = file_read_beneath(cur, claim->file, DROP_LIMIT, &claim->error);
	if (claim->bytes)
		claim->drop = drop_parse(
		    claim->name, claim->bytes, claim->converters, &claim->error);
	claim->digests = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; claim->drop && i < claim->drop->parts->len; i++) {
		GBytes *bytes = ((const ParcelPart *)claim->drop->parts->pdata[i])->bytes;
		g_ptr_array_add(claim->digests,
		    text_digest(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)));
	}
}

static Event
event_of(const Claim *claim, const char *uid, const Event *dead)
{
	Event event = claim->drop->event;
	event.uid = uid;
	event.file = claim->file;
	if (!event.source)
		event.source =
		    g_str_has_prefix(claim->name, DROP_SENT) ? "send" : claim->name;
	if (dead->uid) {
		event.id = NULL;
		event.thread = dead->thread;
		event.settings = dead->settings;
		event.private = dead->private;
		event.personal = dead->personal;
		event.urls = dead->urls;
	}
	return event;
}

static void
accept_claim(Claim *claim)
{
	Desk *desk = claim->desk;
	const char *file = claim->file;
	g_autofree char *uid = g_strndup(file, ID_LENGTH),
	                *path = g_build_filename(CUR_DIR, file, NULL);
	g_autoptr(json_t) dead_row = dead_take(desk, file + ID_LENGTH + 1);
	Event dead = event_from_json(json_object_get(dead_row, "event"));
	if (dead.uid && !was_edited(desk, path, dead_row)) {
		dead.file = file;
		if (field_bool(dead_row, "resumed")) {
			discard(desk, file);
		} else if (spill_is_needed(dead.text) || spill_is_needed(dead.data)) {
			/* Its long text could not be kept, and has yet to be cut. */
			dead.id = NULL;
			events_accept(desk, &dead);
		} else {
			events_queue(desk, &dead);
		}
	} else if (!claim->drop || !check_keepable(claim, &claim->error)) {
		dead_put_file(desk, file, claim->error->message);
	} else {
		report_typo(desk, claim->drop);
		Event event = event_of(claim, uid, &dead);
		if (claim->drop->is_mail) {
			mail_accept(desk, &event, claim->bytes, on_mail_done, claim);
			return;
		}
		if (!accept_drop(claim, event))
			discard(desk, file);
	}
	finish(claim);
}

static void convert_parts(Claim *claim);

static void
on_converted(const Extracted *result, void *data)
{
	Claim *claim = data;
	claim->queue->extraction = NULL;
	documents_report(claim->desk, result);
	const ParcelPart *part = claim->drop->parts->pdata[claim->next_part++];
	/* Without a sandbox, HTML and the like are still text. */
	bool as_it_is = result->error && error_status(result->error) == EX_UNAVAILABLE &&
	    charset_is_text(part->bytes) &&
	    !media_type(
	        g_bytes_get_data(part->bytes, NULL), g_bytes_get_size(part->bytes));
	g_autofree char *text =
	    as_it_is ? text_decode_bytes(part->bytes, NULL) : documents_text(result);
	drop_add_data(claim->drop, part->name, text);
	convert_parts(claim);
}

/* Converts the claim's documents one after another, and then accepts it. */
static void
convert_parts(Claim *claim)
{
	for (; claim->drop && claim->next_part < claim->drop->parts->len;
	     claim->next_part++) {
		const ParcelPart *part = claim->drop->parts->pdata[claim->next_part];
		if (!part->convertible)
			continue;
		if (claim->drop->data->len > DROP_LIMIT) {
			drop_add_data(claim->drop, part->name,
			    "[Not read: the attachments have too much text.]");
			continue;
		}
		claim->queue->blocked = claim->blocks = true;
		claim->queue->extraction = documents_extract(claim->desk,
		    (ExtractRequest){ .bytes = part->bytes,
		        .name = part->name,
		        .done = on_converted,
		        .data = claim });
		return;
	}
	accept_claim(claim);
}

static void
on_large_read(void *data)
{
	Claim *claim = data;
	g_clear_pointer(&claim->queue->reader, job_free);
	convert_parts(claim);
}

static bool
is_large(const Claim *claim)
{
	g_autofree char *path = g_build_filename(CUR_DIR, claim->file, NULL);
	struct stat status;
	return fstatat(claim->desk->root, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    status.st_size > LARGE;
}

static void
read_waiting(ClaimQueue *queue)
{
	for (Claim *claim;
	     !queue->blocked && (claim = g_queue_pop_head(&queue->waiting));) {
		if (is_large(claim)) {
			queue->blocked = claim->blocks = true;
			queue->reader = job_start(read_claim, on_large_read, claim);
		} else {
			read_claim(claim);
			convert_parts(claim);
		}
	}
}

static Claim *
claim_new(Desk *desk, const char *file)
{
	Claim *claim = g_new0(Claim, 1);
	claim->desk = desk;
	claim->file = g_strdup(file);
	claim->name = dead_own_name(desk, claim->file + ID_LENGTH + 1);
	g_hash_table_add(desk->inbox->claims, claim);
	claim->converters = json_incref(documents_converters(desk));
	claim->queue = doctype_has_name(claim->converters, claim->name)
	    ? &desk->inbox->documents
	    : &desk->inbox->events;
	return claim;
}

static void
enqueue(void *data)
{
	Claim *claim = data;
	g_queue_push_tail(&claim->queue->waiting, claim);
	read_waiting(claim->queue);
}

static void
take(Desk *desk, const char *file)
{
	enqueue(claim_new(desk, file));
}

void
inbox_submit(Desk *desk, GBytes *parcel, StoreThen *done)
{
	g_autofree char *uid = events_new_uid(desk);
	g_autofree char *file = g_strconcat(uid, ".message.parcel", NULL);
	g_autofree char *path = g_build_filename(CUR_DIR, file, NULL);
	store_create(desk->store, path, parcel);
	Claim *claim = claim_new(desk, file);
	claim->done = done;
	store_then(desk->store, enqueue, claim);
}

/* Shortens a name in the middle: its end has the type, its start any uid in dead/. */
static char *
claimed_name(Desk *desk, const char *name)
{
	g_autofree char *uid = events_new_uid(desk);
	g_autofree char *plain = text_line(name, 255);
	g_autofree char *safe = secrets_redact(desk->secrets, plain);
	size_t length = strlen(safe);
	if (length <= MAX_NAME)
		return g_strconcat(uid, ".", safe, NULL);
	int head = (int)(g_utf8_prev_char(safe + MAX_NAME / 2) - safe);
	return g_strdup_printf("%s.%.*s%s", uid, head, safe,
	    g_utf8_find_next_char(safe + length - MAX_NAME / 2, NULL));
}

/* A file that has gone meanwhile is no failure. */
static bool
claim_file(Desk *desk, const char *from, const char *name, GError **err)
{
	g_autofree char *file = claimed_name(desk, name);
	g_autofree char *to = g_build_filename(CUR_DIR, file, NULL);
	if (!store_claim(desk->store, from, to, err))
		return error_is_missing(*err);

	/* A .reason file is no event: it came along when all of dead/ was moved back. */
	if (g_str_has_suffix(name, DEAD_REASON) && strlen(name) > ID_LENGTH &&
	    name[ID_LENGTH] == '.')
		discard(desk, file);
	else
		take(desk, file);
	return true;
}

static void
on_arrival(const char *name, void *data)
{
	Desk *desk = data;
	g_autofree char *from = g_build_filename(NEW_DIR, name, NULL);
	g_autoptr(GError) err = NULL;
	if (!desk_is_leaving(desk) && !claim_file(desk, from, name, &err) && !desk->error)
		messages_notice(desk, NULL, "inbox", "Files stay in the inbox: %s",
		    strrchr(err->message, ':') + 2);
}

void
inbox_retry(Desk *desk, const char *thread, const char *timer)
{
	g_autoptr(json_t) files = dead_files(desk, thread, timer);
	for (size_t i = 0; i < json_array_size(files); i++) {
		const char *name = json_string_value(json_array_get(files, i));
		g_autofree char *from = g_build_filename(INBOX_DIR, "dead", name, NULL),
		                *to = g_build_filename(NEW_DIR, name, NULL);
		g_autoptr(GError) err = NULL;
		/* The order is given only once, so the store must see to what has failed.
		 */
		if (!claim_file(desk, from, name, &err))
			store_move(desk->store, from, to);
	}
}

static void
add_file(const Event *event, void *files)
{
	if (event->file)
		g_hash_table_add(files, g_strdup(event->file));
}

static void
adopt_orphans(Desk *desk)
{
	g_autoptr(GPtrArray) files = file_list(desk->root, CUR_DIR);
	g_autoptr(GHashTable) stored =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (files->len)
		event_row_foreach(desk->table, add_file, stored);
	for (guint i = 0; i < files->len; i++) {
		const char *file = files->pdata[i];
		bool ours = strspn(file, G_CSET_a_2_z G_CSET_DIGITS) == ID_LENGTH &&
		    file[ID_LENGTH] == '.' && g_utf8_validate(file, -1, NULL);
		if (!ours || g_hash_table_contains(stored, file))
			continue;
		store_sync_dir(desk->store, NEW_DIR);
		store_sync_dir(desk->store, CUR_DIR);
		take(desk, file);
	}
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->inbox = g_new0(Inbox, 1);
	desk->inbox->claims = g_hash_table_new_full(NULL, NULL, claim_free, NULL);
	return true;
}

static void
configure(Desk *desk)
{
	if (desk->inbox->arrivals)
		return;
	adopt_orphans(desk);
	desk->inbox->arrivals =
	    arrivals_new(desk->watch, desk->root, NEW_DIR, on_arrival, desk);
}

static bool
busy(Desk *desk)
{
	return desk->inbox->events.blocked || desk->inbox->documents.blocked ||
	    (!desk_is_leaving(desk) && arrivals_are_due(desk->inbox->arrivals));
}

static void
queue_clear(ClaimQueue *queue)
{
	g_clear_pointer(&queue->reader, job_free);
	g_clear_pointer(&queue->extraction, extract_cancel);
	g_queue_clear(&queue->waiting);
}

static void
stop(Desk *desk)
{
	g_clear_pointer(&desk->inbox->arrivals, arrivals_free);
	queue_clear(&desk->inbox->events);
	queue_clear(&desk->inbox->documents);
	g_hash_table_unref(desk->inbox->claims);
	g_free(desk->inbox);
}

const Part inbox_part = {
	.start = start, .configure = configure, .busy = busy, .stop = stop
};
