/*
 * show.c - `nightdesk show`.
 */
#include <stdio.h>
#include <string.h>

#include "agent/thread.h"
#include "base/file.h"
#include "base/json_lead.h"
#include "base/layout.h"
#include "base/text.h"
#include "base/transcript.h"
#include "cli/commands.h"
#include "cli/names.h"
#include "cli/show.h"
#include "daemon/main/parts.h"
#include "model/model.h"
#include "state/replay.h"

void
show_heading(Time at, const UsageTotals *totals, const char *title, bool external)
{
	g_autofree char *when = time_format_as(at, totals->zone, "%F %T"),
	                *line = text_line(title, 300);
	printf("%s%s%s  %s%s%s%s\n", cli_style(STYLE_FAINT), when, cli_style(STYLE_PLAIN),
	    cli_style(STYLE_BOLD), line, cli_style(STYLE_PLAIN),
	    external ? " (external)" : "");
}

static void
print_entry(
    const json_t *record, const UsageTotals *totals, const char *title, const char *text)
{
	show_heading(record_time(record), totals, title, field_bool(record, "tainted"));
	g_autofree char *plain = g_strchomp(text_plain(text ? text : ""));
	g_auto(GStrv) lines = g_strsplit(plain, "\n", -1);
	for (char **each = lines; *each; each++)
		printf("%s%s\n", **each ? "    " : "", *each);
}

static void
print_reply(const json_t *record, const UsageTotals *totals)
{
	if (!text_is_blank(field_str(record, "text")))
		print_entry(record, totals, "model", field_str(record, "text"));
	const json_t *calls = json_object_get(record, "calls");
	for (size_t i = 0; i < json_array_size(calls); i++) {
		const json_t *call = json_array_get(calls, i);
		g_autofree char *title =
		    g_strconcat("call ", field_str(call, "name"), NULL);
		g_autofree char *args = json_to_text(json_object_get(call, "args"));
		print_entry(record, totals, title, args);
	}
}

/* The record's type, and whichever of these members it has. */
static char *
title_of(const json_t *record)
{
	static const char *const members[] = { "to", "kind", "tool", "request", "limit" };
	GString *title = g_string_new(field_str(record, "type"));
	for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
		if (field_str(record, members[i]))
			g_string_append_printf(
			    title, " %s", field_str(record, members[i]));
	if (field_str(record, "reason"))
		g_string_append_printf(title, ": %s", field_str(record, "reason"));
	return g_string_free(
	    g_string_append(title, field_bool(record, "error") ? " (error)" : ""), FALSE);
}

void
show_record(const json_t *record, UsageTotals *totals)
{
	const json_t *usage = json_object_get(record, "usage");
	totals->input += field_int(usage, "input");
	totals->cached += field_int(usage, "cached");
	totals->output += field_int(usage, "output");
	totals->cost += field_num(record, "cost");

	bool routine = field_is(record, "type", "end") ||
	    field_is(record, "to", "running") ||
	    (field_is(record, "to", "queued") && !field_str(record, "reason"));
	g_autofree char *title = title_of(record);
	if (field_is(record, "type", "reply"))
		print_reply(record, totals);
	else if (!routine)
		print_entry(record, totals, title, field_str(record, "text"));
}

void
show_totals(const UsageTotals *totals)
{
	printf("%" G_GINT64_FORMAT
	       " tokens in, %.0f%% of them from the cache; %" G_GINT64_FORMAT
	       " out; $%.4f\n",
	    totals->input,
	    totals->input ? 100.0 * (double)totals->cached / (double)totals->input : 0,
	    totals->output, totals->cost);
}

/* transcript may be NULL, for a thread that is followed before it has run. */
static bool
print_thread(
    const Cli *cli, const char *name, Transcript *transcript, bool follow, GError **err)
{
	g_autoptr(GTimeZone) zone = cli_zone(cli);
	UsageTotals totals = { .zone = zone };
	if (!transcript) {
		report("no thread '%s' has run yet; waiting for it", name);
		return show_follow(cli, name, 0, &totals, err);
	}
	for (json_t *record; (record = transcript_next(transcript, NULL));
	     json_decref(record))
		show_record(record, &totals);
	putchar('\n');
	show_totals(&totals);
	return transcript_check(transcript, err) &&
	    (!follow ||
	        show_follow(cli, name, transcript_offset(transcript), &totals, err));
}

static void
print_records(Transcript *transcript)
{
	size_t count = 0;
	for (json_t *record; (record = transcript_next(transcript, NULL));
	     json_decref(record))
		cli_print_json_item(record, count++);
	cli_end_json_items(count);
}

/* The offset of the model's last answer, good or bad; or else the end. */
static off_t
find_last_answer(Transcript *transcript)
{
	off_t size = transcript_size(transcript);
	off_t last = MAX(transcript_find_back(transcript, size, "reply", NULL, NULL), 0);
	bool found = last > 0;
	transcript_seek(transcript, last);
	size_t length = 0;
	for (const char *line; (line = transcript_line(transcript, &length));)
		if (json_leads_with(line, length, "type", "error")) {
			last = transcript_offset(transcript) - (off_t)length - 1;
			found = true;
		}
	return found ? last : transcript_offset(transcript);
}

static json_t *
model_options(const Config *config, const char *name)
{
	const char *key;
	json_t *options;
	if (name && !field_is(config_get(config, "model"), "name", name))
		json_object_foreach(config_get(config, "models"), key, options)
			if (field_is(options, "name", name))
				return options;
	return config_get(config, "model");
}

static bool
print_request(const Cli *cli, const char *name, Transcript *transcript, GError **err)
{
	off_t end = find_last_answer(transcript);
	transcript_seek(transcript, end);
	g_autoptr(json_t) answer = transcript_next(transcript, NULL);
	const char *model_name = field_str(answer, "model");
	g_autoptr(Thread) thread = thread_new(name);
	if (!replay_transcript(transcript, end, thread, err))
		return false;
	if (!thread->session.prompt)
		return fail(err, EX_NOINPUT, "no model has been asked in this thread");
	g_autofree char *path =
	    g_strdup_printf(PROMPTS_DIR "/%s.json", thread->session.prompt);
	g_autofree char *text = file_read_text(cli->root, path, 64 * MIB, err);
	g_autoptr(json_t) stored = text ? json_from_text(text, strlen(text), err) : NULL;
	g_autoptr(Config) config = stored ? config_load(cli->root, err) : NULL;
	if (!config || !models_part.check(config, err))
		return false;

	g_autoptr(Model) model = model_new(model_options(config, model_name), cli->root);
	g_autoptr(Prompt) prompt =
	    prompt_new(field_str(stored, "system"), json_object_get(stored, "tools"));
	g_autoptr(GBytes) body =
	    model_request(model, prompt, thread->session.turns, cli->root);
	fwrite(g_bytes_get_data(body, NULL), 1, g_bytes_get_size(body), stdout);
	putchar('\n');
	return true;
}

bool
cmd_show(Cli *cli, GError **err)
{
	gboolean json = FALSE, prompt = FALSE, follow = FALSE;
	const GOptionEntry options[] = {
		{ "prompt", 0, 0, G_OPTION_ARG_NONE, &prompt,
		    "Print the last request to the model, byte for byte", NULL },
		{ "follow", 'f', 0, G_OPTION_ARG_NONE, &follow,
		    "Go on printing what it does, as it happens", NULL },
		CLI_JSON_OPTION(&json),
		{ 0 },
	};
	if (!cli_open(cli, options, 0, 1, err))
		return false;
	if (follow && (json || prompt))
		return fail(
		    err, EX_USAGE, "--follow goes with neither --json nor --prompt");
	g_autofree char *name =
	    names_expand_thread(cli, cli->argc ? cli->argv[0] : "main", err);
	if (!name)
		return false;
	g_autofree char *path = layout_transcript(name);
	if (!file_exists(cli->root, path))
		return follow ? print_thread(cli, name, NULL, true, err)
		              : fail(err, EX_NOINPUT,
		                    "no thread '%s' has run; see 'nightdesk log'", name);
	g_autoptr(Transcript) transcript = transcript_open(cli->root, path, err);
	if (!transcript)
		return false;

	if (prompt)
		return print_request(cli, name, transcript, err);
	if (!json)
		return print_thread(cli, name, transcript, follow, err);
	print_records(transcript);
	return transcript_check(transcript, err);
}
