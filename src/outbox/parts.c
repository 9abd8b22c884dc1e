#include "outbox/parts.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/media.h"
#include "base/text.h"

/* Kept free in every part for its marks, so that a repeat is cut where the first was. */
#define ROOM_FOR_MARKS 300

char *
transport_file_obstacle(const Transport *transport, size_t size, size_t *used)
{
	if (!transport->file_limit)
		return g_strdup("this channel carries no files");
	if (!size && !transport->attaches)
		return g_strdup("it is empty");
	if (*used + size > transport->file_limit) {
		g_autofree char *limit = g_format_size(transport->file_limit);
		return g_strdup_printf(
		    "it is too large for this channel, which takes %s", limit);
	}
	*used += transport->attaches ? size : 0;
	return NULL;
}

/* Returns the paths of the files that the channel carries; text tells of the others. */
static json_t *
choose_files(const Envelope *envelope, const Transport *transport, StyledText *text)
{
	json_t *carried = json_array(), *path;
	size_t used = 0, i;
	json_array_foreach(envelope->message->files, i, path) {
		const char *file = json_string_value(path),
		           *name = message_file_name(file);
		struct stat status;
		bool there = fstatat(envelope->root, file, &status, 0) == 0;
		g_autofree char *obstacle = there
		    ? transport_file_obstacle(transport, status.st_size, &used)
		    : NULL;
		if (there && !obstacle) {
			json_array_append(carried, path);
			continue;
		}
		g_autofree char *line = there
		    ? g_strdup_printf("\n\n(%s is not attached: %s. It is at %s/%s)",
		          name, obstacle, envelope->desk, file)
		    : g_strdup_printf(
		          "\n\n(%s is not attached: it has been deleted.)", name);
		styled_append(text, line, 0);
	}
	return carried;
}

static void
part_file_clear(void *file)
{
	g_free(((PartFile *)file)->name);
	g_bytes_unref(((PartFile *)file)->bytes);
}

/* The copy is searched again, since a person may have changed it, or added a secret. */
static bool
load_file(MessagePart *part, const json_t *path, GError **err)
{
	const Envelope *envelope = part->envelope;
	const char *name = message_file_name(json_string_value(path));
	g_autoptr(GBytes) bytes =
	    file_read_beneath(envelope->root, json_string_value(path), G_MAXSIZE, err);
	const char *secret = secrets_find_in(envelope->secrets, bytes);
	if (secret)
		return fail(err, EX_DATAERR, "%s holds the secret %s", name, secret);
	if (!bytes)
		return false;
	PartFile file = { g_strdup(name),
		media_type(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
		    ?: "application/octet-stream",
		g_steal_pointer(&bytes) };
	g_array_append_val(part->files, file);
	return true;
}

static void
set_text(MessagePart *part, const StyledText *text, const GPtrArray *cuts, guint index,
    bool whole)
{
	const Envelope *envelope = part->envelope;
	StyledText *out = part->styled;
	bool last = index + 1 == cuts->len;
	part->offer = whole && last ? envelope->offer : OFFER_NOTHING;

	if (envelope->repeat)
		styled_append(out, "(This may be a repeat.)\n", 0);
	if (part->message->request && envelope->offer == OFFER_NOTHING)
		styled_append(out, "(This request is no longer open.)\n", 0);
	g_autofree char *number = g_strdup_printf("(%u/%u)\n", index + 1, cuts->len);
	styled_append(out, cuts->len > 1 ? number : "", 0);

	size_t start = 0;
	for (guint i = 0; i < index; i++)
		start += strlen(cuts->pdata[i]);
	styled_append_slice(out, text, start, strlen(cuts->pdata[index]));
	g_autofree char *rest = g_strdup_printf(
	    "\n(The rest is in " OUTBOX_DIR "/, in %s.md.)", part->message->id);
	if (last && !whole) {
		g_autofree char *saw = message_saw_line(part->message->saw);
		g_autofree char *brief = text_line(saw ?: "", 100);
		styled_append(out, rest, 0);
		styled_append(out, saw ? "\n" : "", 0);
		styled_append(out, brief, 0);
	}
	part->text = out->text->str;
}

bool
message_part_cut(MessagePart *part, const Transport *transport, bool *more, GError **err)
{
	const Message *message = part->message;
	part->styled = styled_new("");
	part->files = g_array_new(FALSE, FALSE, sizeof(PartFile));
	g_array_set_clear_func(part->files, part_file_clear);

	g_autoptr(StyledText) text = message->markdown && transport->renders
	    ? styled_from_markdown(message->text)
	    : styled_new(message->text);
	g_autoptr(json_t) files = choose_files(part->envelope, transport, text);
	g_autofree char *saw = message_saw_line(message->saw);
	styled_append(text, saw ? "\n\n" : "", 0);
	styled_append(text, saw ?: "", 0);
	bool whole = true;
	g_autoptr(GPtrArray) cuts = split_text(text->text->str,
	    transport->limit ? transport->limit - ROOM_FOR_MARKS : G_MAXSIZE,
	    transport->weigh ?: weigh_utf16, &whole);

	/* Clamp the part's number: a person may have shortened the message meanwhile. */
	guint count = cuts->len + (transport->attaches ? 0 : json_array_size(files));
	guint index = MIN(part->envelope->part, count - 1);
	*more = index + 1 < count;
	if (index >= cuts->len) {
		const json_t *path = json_array_get(files, index - cuts->len);
		part->path = g_strdup(json_string_value(path));
		return load_file(part, path, err);
	}
	set_text(part, text, cuts, index, whole);
	for (size_t i = 0; transport->attaches && i < json_array_size(files); i++)
		if (!load_file(part, json_array_get(files, i), err))
			return false;
	return true;
}

void
message_part_clear(MessagePart *part)
{
	g_clear_pointer(&part->styled, styled_free);
	g_clear_pointer(&part->files, g_array_unref);
	g_clear_pointer(&part->path, g_free);
}
