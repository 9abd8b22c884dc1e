/*
 * show_follow.c - `nightdesk show --follow`. It only appends, so it suits a pipe too.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include <glib-unix.h>

#include "base/text.h"
#include "cli/follow.h"
#include "cli/show.h"

typedef struct {
	UsageTotals *totals;
	GString *shown; /* the live text since the last record */
	gint64 stream;  /* of the last piece; 0 after a record */
	bool of_tool;
	bool mid_line;
	bool over;
} Following;

static void
print_indented(Following *following, const char *text)
{
	g_autofree char *plain = text_plain(text);
	for (const char *at = plain; *at; at++) {
		if (!following->mid_line && *at != '\n')
			fputs("    ", stdout);
		putchar(*at);
		following->mid_line = *at != '\n';
	}
}

static void
end_line(Following *following)
{
	print_indented(following, following->mid_line ? "\n" : "");
}

static void
on_piece(const json_t *piece, void *data)
{
	Following *following = data;
	const char *tool = field_str(piece, "tool");
	/* A tool's stdout and stderr share a heading. */
	if (field_int(piece, "stream") != following->stream &&
	    !(tool && following->of_tool)) {
		end_line(following);
		g_autofree char *title =
		    tool ? g_strconcat("output ", tool, NULL) : g_strdup("model");
		show_heading(g_get_real_time(), following->totals, title, false);
		g_string_truncate(following->shown, 0);
	}
	following->stream = field_int(piece, "stream");
	following->of_tool = tool != NULL;
	if (field_bool(piece, "gap")) {
		end_line(following);
		print_indented(following, "[...]\n");
	}
	print_indented(following, field_str(piece, "text"));
	if (following->shown->len < MIB)
		g_string_append(following->shown, field_str(piece, "text"));
}

/* What record's text has beyond the live text; NULL unless it starts with that. */
static const char *
rest_of(Following *following, const json_t *record)
{
	const char *text = field_str(record, "text"), *shown = following->shown->str;
	if (!text || !*shown ||
	    !field_is(record, "type", following->of_tool ? "result" : "reply"))
		return NULL;
	if (g_str_has_prefix(text, shown))
		return text + strlen(shown);
	g_autofree char *bare = g_strchomp(g_strdup(shown));
	return g_str_equal(text, bare) ? "" : NULL;
}

static void
on_record(const json_t *record, void *data)
{
	Following *following = data;
	const char *rest = rest_of(following, record);
	g_autoptr(json_t) unseen = json_copy((json_t *)record);
	if (rest) {
		print_indented(following, rest);
		json_object_del(unseen, "text");
	}
	end_line(following);
	g_string_truncate(following->shown, 0);
	following->stream = 0;
	following->of_tool = false;
	show_record(unseen, following->totals);
	if (json_object_get(record, "usage") || json_object_get(record, "cost"))
		show_totals(following->totals);
}

static void
on_settled(void *data)
{
	((Following *)data)->over |= fflush(stdout) != 0;
}

static gboolean
on_signal(void *data)
{
	((Following *)data)->over = true;
	return G_SOURCE_CONTINUE;
}

bool
show_follow(
    const Cli *cli, const char *thread, off_t from, UsageTotals *totals, GError **err)
{
	g_autoptr(GString) shown = g_string_new(NULL);
	Following following = { .totals = totals, .shown = shown };
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		g_unix_signal_add(signals[i], on_signal, &following);
	g_autoptr(Follower) follower = follow_start(cli, thread, from,
	    (FollowHooks){ on_record, on_piece, on_settled, &following }, err);
	while (follower && !following.over)
		g_main_context_iteration(NULL, TRUE);
	while (g_source_remove_by_user_data(&following))
		continue;
	end_line(&following);
	return follower != NULL;
}
