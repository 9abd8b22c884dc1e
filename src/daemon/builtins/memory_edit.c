/* memory_edit.c - plan the memory tool's create, str_replace and insert. */
#include "daemon/builtins/memory.h"

#include <string.h>

#include "base/fact.h"
#include "base/front.h"
#include "base/slug.h"
#include "base/text.h"
#include "daemon/memory/context.h"
#include "daemon/memory/subjects.h"
#include "daemon/run/run.h"
#include "memory/edit.h"
#include "memory/note_text.h"
#include "memory/place.h"
#include "memory/quotation.h"
#include "memory/revision.h"

#define SHOWN_LINE 200
#define SHOWN_NOTE (4 * KIB)

static const char *
text_of(GBytes *bytes)
{
	return bytes ? g_bytes_get_data(bytes, NULL) : NULL;
}

/* An approved call has outlived its run, so the owner's words are read from the
 * transcript. */
static json_t *
session_sentences(const Call *call)
{
	if (call->context)
		return quotation_sentences(thread_owner_words(call->context));
	Run *live = scheduler_find(call->desk, call->thread);
	Run *run = live ?: run_load(call->desk, call->thread, NULL);
	json_t *sentences =
	    run ? quotation_sentences(thread_owner_words(run->thread)) : NULL;
	if (run && !live)
		run_free(run);
	return sentences;
}

/* Outside content could choose among older sentences, so a tainted thread gets only new
 * ones. */
static Ruling
judge(const Call *call, const char *path, GBytes *before, const char *after)
{
	const Thread *thread = call->context;
	g_autofree char *name = place_shorten(call->thread, SHORT_NAME_MAX);
	g_autofree char *day =
	    time_format_as(desk_now(call->desk), call->desk->config->zone, "%F");
	bool may_swap = thread && before && !thread->session.message.swapped;
	bool steered = thread && call->tainted;
	g_autoptr(json_t) unspent = may_swap || steered ? quote_unspent(thread) : NULL;
	g_autoptr(json_t) said = steered ? json_incref(unspent) : session_sentences(call);
	return revision_judge(&(Revision){ .path = path,
	    .before = text_of(before),
	    .after = after,
	    .tainted = call->tainted,
	    .private = call->private,
	    .answering = thread && json_array_size(thread->session.message.texts),
	    .said = said,
	    .swappable = may_swap ? unspent : NULL,
	    .thread = name,
	    .day = day });
}

static bool
check_ruling(const Call *call, const char *path, const Ruling *ruling, GError **err)
{
	if (ruling->empty)
		return memory_refuse(
		    err, path, "would be empty. Give it text, or delete it.");
	if (ruling->refusal)
		return memory_refuse(err, path, ruling->refusal);
	if (ruling->text && strlen(ruling->text) > MEMORY_MAX_FILE)
		return memory_refuse(
		    err, path, "would be larger than the limit of 1 MiB.");
	return memory_check_no_secret(call, ruling->added, err);
}

/*
 * The path for a new note of the owner's sentences. Its name would pass for the owner's
 * too, so where a labelled thread chose other words, the sentence gives the name.
 */
static char *
name_for_quotation(const Call *call, const char *path, const Ruling *ruling)
{
	Area area = place_area(path);
	bool exposed = call->tainted || (call->private && area != AREA_PRIVATE);
	g_autofree char *words = strings_join(ruling->quoted, "\n");
	if (!exposed || !ruling->quoted || area == AREA_INSTRUCTIONS ||
	    (ruling->concern && !call->private) || quotation_has_words(words, path))
		return g_strdup(path);
	g_autofree char *slug = slug_of_text(words) ?: g_strdup("note");
	const char *folder = area == AREA_PRIVATE ? PRIVATE_DIR
	    : area == AREA_TASKS                  ? MEMORY_DIR "/tasks"
	                                          : MEMORY_DIR "/notes";
	for (int number = 1;; number++) {
		g_autofree char *free_path = number == 1
		    ? g_strdup_printf("%s/%s.md", folder, slug)
		    : g_strdup_printf("%s/%s-%d.md", folder, slug, number);
		g_autoptr(GBytes) taken =
		    store_read(call->desk->store, free_path, MEMORY_MAX_FILE, NULL);
		if (!taken && !file_exists(call->desk->root, free_path))
			return g_steal_pointer(&free_path);
	}
}

static void
remark(MemoryPlan *plan, const char *words)
{
	g_string_append_printf(plan->result, "\n%s", words);
}

static Labels
labels_of(const Call *call)
{
	return (Labels){ call->tainted, call->private };
}

static void
explain_trust(MemoryPlan *plan, GBytes *before, const Ruling *ruling)
{
	bool stamped = fact_is_stamped(ruling->text);
	if (stamped && before && fact_is_stamped(text_of(before)))
		remark(plan,
		    "It stays stamped as external: only the owner removes a stamp. The owner's own sentence can go in a new note.");
	else if (stamped)
		remark(plan,
		    "It is stamped as external, so clean threads only count it: this thread has read outside content. "
		    "Only whole sentences of the owner's present message, word for word and with nothing added, are saved clean, each once.");
	if (ruling->trimmed)
		remark(plan,
		    "Your front matter was left out, so that the owner's words stay clean.");
	if (ruling->quoted && !stamped)
		plan->quoted = json_incref(ruling->quoted);
}

static void
explain_swap(MemoryPlan *plan, const char *path, const char *swapped)
{
	g_autofree char *line = text_line(swapped, SHOWN_LINE);
	g_autofree char *name = text_line(path, SHOWN_LINE);
	g_string_append_printf(
	    plan->result, "\nThe owner's sentence replaced the line: %s", line);
	json_array_append_new(
	    plan->saw, json_sprintf("replaced \"%s\" in %s", line, name));
	plan->swapped = true;
}

static bool plan_text(MemoryPlan *plan, const Call *call, const char *path,
    GBytes *before, const char *asked, GError **err);

/* Adds what a ruling has set aside to the end of the file's twin. */
static bool
plan_aside(MemoryPlan *plan, const Call *call, const char *path, const Ruling *ruling,
    GError **err)
{
	bool private = ruling->aside == ASIDE_PRIVATE;
	g_autofree char *twin =
	    private ? place_private_twin(path) : place_stamped_twin(path);
	g_autofree char *shown = place_show(twin), *meant = place_show(path);
	g_autoptr(GBytes) before = NULL;
	if (!memory_load(call, twin, false, &before, err))
		return false;
	g_string_append_printf(plan->result,
	    private
	        ? "%sThis thread has read private text, so what you wrote for %s went to %s, which is not in git."
	        : "%sThis thread has read outside content and %s is clean, so your new lines went to %s.",
	    plan->result->len ? "\n" : "", meant, shown);
	const char *old = text_of(before);
	g_autofree char *asked = old
	    ? edit_append(
	          old, ruling->text ? ruling->aside_text : front_body(ruling->aside_text))
	    : g_strdup(ruling->aside_text);
	return plan_text(plan, call, twin, before, asked, err);
}

/* Plans that path holds asked, as far as the ruling on that allows. */
static bool
plan_text(MemoryPlan *plan, const Call *call, const char *path, GBytes *before,
    const char *asked, GError **err)
{
	if (before && !bytes_are_text(before))
		return memory_refuse(err, path, "is not text.");
	g_auto(Ruling) ruling = judge(call, path, before, asked);
	if (!check_ruling(call, path, &ruling, err))
		return false;
	if (before || ruling.text)
		plan->concern = ruling.concern ?: plan->concern;
	g_autofree char *target =
	    before ? g_strdup(path) : name_for_quotation(call, path, &ruling);
	g_autofree char *shown = place_show(target);
	bool first = !plan->result->len;
	if (first && ruling.text)
		g_string_printf(plan->result,
		    field_is(call->args, "command", "create") && !ruling.aside
		        ? "File created successfully at: %s"
		        : "The file %s has been edited.",
		    shown);
	if (!g_str_equal(target, path))
		remark(plan, "It is named after the owner's sentence.");
	if (ruling.swapped)
		explain_swap(plan, target, ruling.swapped);
	if (ruling.pins && ruling.text)
		memory_tell_pinned(plan, "changed", target);

	g_autoptr(GBytes) after =
	    ruling.text ? bytes_take_text(g_strdup(ruling.text)) : NULL;
	if (before || after)
		memory_plan_add(plan, target, before, after)->known = first || !before;
	if (ruling.aside)
		return plan_aside(plan, call, path, &ruling, err);
	explain_trust(plan, before, &ruling);
	g_autofree char *similar = index_kind_for_file(target) == INDEX_NOTES
	    ? note_text_similar(
	          context_notes(call->desk), labels_of(call), target, ruling.text)
	    : NULL;
	if (similar)
		remark(plan, similar);
	return true;
}

/*
 * Puts the other notes on a subject in place of the plan, if the model has not seen them.
 * One that would label the thread is only counted, and holds nothing up.
 */
static void
show_same_subject(MemoryPlan *plan, const Call *call, const char *path, const char *asked)
{
	g_auto(Fact) fact = fact_read(asked, NULL);
	if (!fact.subject || !call->context || index_kind_for_file(path) != INDEX_NOTES)
		return;
	g_autoptr(json_t) others = subjects_find(call->desk, fact.subject),
	                  shown = json_object();
	g_autoptr(GString) notes = g_string_new(NULL);
	Withheld withheld = { 0 };
	for (size_t i = 0; i < json_array_size(others); i++) {
		const char *other = json_string_value(json_array_get(others, i));
		g_autoptr(GBytes) bytes =
		    store_read(call->desk->store, other, MEMORY_MAX_FILE, NULL);
		g_autofree char *digest = memory_digest(bytes), *name = place_show(other);
		if (!bytes || g_str_equal(other, path) ||
		    g_strcmp0(thread_seen(call->context, other), digest) == 0)
			continue;
		g_auto(Fact) its = fact_read_file(bytes, NULL);
		if (!labels_admit(labels_of(call),
		        (Labels){ its.stamped, place_area(other) == AREA_PRIVATE },
		        &withheld))
			continue;
		g_autofree char *text = text_decode_bytes(bytes, NULL);
		g_autofree char *clipped = text_clip(text, SHOWN_NOTE, name);
		g_string_append_printf(notes, "\n%s:\n%s", name, clipped);
		field_set_str(shown, other, digest);
	}
	if (notes->len) {
		g_array_set_size(plan->changes, 0);
		plan->concern = NULL;
		plan->shown = g_steal_pointer(&shown);
		g_string_printf(plan->result,
		    "Not saved yet: another note has this subject. Change that one or, if both should stand, make this call again.\n%s",
		    notes->str);
	} else if (withheld.external || withheld.private) {
		g_string_append(plan->result, "\nOn the same subject:\n");
		withheld_append(plan->result, withheld, "note",
		    "search with external: true", "search names them");
	}
}

bool
memory_plan_edit(MemoryPlan *plan, const Call *call, const char *path, GError **err)
{
	bool creates = field_is(call->args, "command", "create");
	/* The instructions are in every prompt, so adding to them needs no look first. */
	bool adds_order = field_is(call->args, "command", "insert") &&
	    place_area(path) == AREA_INSTRUCTIONS;
	g_autoptr(GBytes) before = NULL;
	if (!memory_load(call, path, !creates, &before, err) ||
	    (!adds_order && !memory_check_seen(call, path, before, err)) ||
	    (!before && !memory_check_new_name(call, path, err)))
		return false;
	g_autofree char *asked = edit_apply(call->args, text_of(before), err);
	if (!asked || !plan_text(plan, call, path, before, asked, err))
		return false;
	show_same_subject(plan, call, path, asked);
	return true;
}
