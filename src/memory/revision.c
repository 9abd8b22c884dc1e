#include "memory/revision.h"

#include <string.h>

#include "base/embeds.h"
#include "base/fact.h"
#include "base/front.h"
#include "base/text.h"
#include "memory/diff.h"
#include "memory/place.h"
#include "memory/provenance.h"
#include "memory/quotation.h"

#define MAX_PROGRESS sizeof "status: 'in progress'\r\n"

/* A revision on its way to a ruling. */
typedef struct {
	const Revision *revision;
	Area area;
	bool task, script;
	bool hides;  /* the model's words must stay out of this file, which is in git */
	bool stamps; /* the model's words would bring a stamp to this file */
	Fact old;
	Provenance provenance;
	char *text; /* the file so far */
	Diff diff;  /* from before to text */
} Draft;

static void
draft_clear(Draft *draft)
{
	fact_clear(&draft->old);
	provenance_clear(&draft->provenance);
	diff_clear(&draft->diff);
	g_free(draft->text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

/* Sets a key of the front matter. Lines that are already right stay where they are. */
static void
set_lines(char **text, const char *key, const char *lines)
{
	g_autofree char *present = front_lines(*text, key);
	if (g_str_equal(present, lines))
		return;
	char *changed = front_with_lines(*text, key, lines);
	g_free(*text);
	*text = changed;
}

/* Takes text, which may be NULL, and gives it the daemon's keys as they were before. */
static void
draft_set(Draft *draft, char *text)
{
	const char *before = draft->revision->before;
	for (const char *const *key = daemon_keys; text && !draft->script && *key;
	     key++) {
		g_autofree char *lines = front_lines(before ?: "", *key);
		set_lines(&text, *key, lines);
	}
	diff_clear(&draft->diff);
	g_free(draft->text);
	draft->text = text;
	draft->diff = diff_compare(before, text, draft->task);
}

static char *
copy_line(const DiffLine *line)
{
	return g_strndup(line->start, line->end - line->start);
}

/* Whether a line of front matter has no words but those of the sentences in body. */
static bool
is_wordless(const DiffLine *line, const char *body)
{
	bool labels = g_str_has_prefix(line->text, "subject: ") ||
	    g_str_has_prefix(line->text, "type: ");
	return g_str_equal(line->text, "pin: true") ||
	    (labels && quotation_has_words(body, strchr(line->text, ' ')));
}

static char *
drop_wordy_front(const DiffLine *line, const char *body)
{
	return !line->front || is_wordless(line, body) ? copy_line(line) : NULL;
}

static char *
drop_line(G_GNUC_UNUSED const DiffLine *line, G_GNUC_UNUSED const char *data)
{
	return NULL;
}

static char *
disarm_line(const DiffLine *line, G_GNUC_UNUSED const char *data)
{
	g_autofree char *copy = copy_line(line);
	return embeds_disarm(copy);
}

/* The added lines that say something, with a blank line after each of front matter. */
static char *
added_words(const Draft *draft)
{
	g_autofree char *body = diff_changed(draft->diff.new, false);
	GString *words = g_string_new(NULL);
	diff_foreach(line, draft->diff.new) if (line->front && !line->kept &&
	    !is_wordless(line, body)) g_string_append_printf(words, "%s\n\n", line->text);
	return g_string_free(g_string_append(words, body), FALSE);
}

/* Sets quoted. Front matter of the model's is left out, if only that stands in the way.
 */
static void
find_quotation(Draft *draft, Ruling *ruling)
{
	const json_t *said = draft->revision->said;
	g_autofree char *words = added_words(draft);
	g_autofree char *body = diff_changed(draft->diff.new, false);
	ruling->quoted = quotation_match(words, said);
	if (ruling->quoted || !(draft->hides || draft->stamps) ||
	    g_str_equal(words, body))
		return;
	ruling->quoted = quotation_match(body, said);
	ruling->trimmed = ruling->quoted;
	if (ruling->trimmed)
		draft_set(draft,
		    diff_filter(draft->text, draft->diff.new, drop_wordy_front, body));
}

typedef struct {
	guint removed, dropped; /* lines, and confirmed lines, that go */
	guint kept, confirmed;  /* lines of the body, and confirmed lines, that stay */
	const DiffLine *last_dropped;
} LineCounts;

static LineCounts
count_lines(const Draft *draft)
{
	LineCounts counts = { 0 };
	diff_foreach(line, draft->diff.old)
	{
		bool confirmed = provenance_confirms(&draft->provenance, line->text);
		counts.removed += !line->kept;
		counts.kept += line->kept && !line->front;
		counts.confirmed += line->kept && confirmed;
		if (!line->kept && confirmed) {
			counts.dropped++;
			counts.last_dropped = line;
		}
	}
	return counts;
}

static bool
is_order_file(Area area)
{
	return area == AREA_INSTRUCTIONS || area == AREA_SKILLS;
}

static bool
is_swap(const Draft *draft, const Ruling *ruling, const LineCounts *counts)
{
	if (counts->dropped != 1 || counts->last_dropped->front || !ruling->quoted ||
	    is_order_file(draft->area) || ruling->pins)
		return false;
	g_autofree char *words = added_words(draft);
	g_autoptr(json_t) fresh = quotation_match(words, draft->revision->swappable);
	return fresh;
}

/*
 * Whether an addition may be taken for what the owner has just asked, as in "Add milk to
 * my list". A note that was marked as confirmed takes only the owner's vocabulary.
 */
static bool
is_asked_for(const Revision *revision, const char *added)
{
	if (!revision->answering || revision->tainted)
		return false;
	g_autofree char *status = front_lines(revision->before, "status");
	g_autofree char *said = strings_join(revision->said, "\n");
	return !*status || quotation_has_words(said, added);
}

/* foreign: it adds words of the model's. */
static const char *
find_concern(const Draft *draft, const Ruling *ruling, const Fact *new, bool foreign)
{
	const Revision *revision = draft->revision;
	LineCounts counts = count_lines(draft);
	bool orders = is_order_file(draft->area) || ruling->pins;
	bool adds_sentence = ruling->quoted && !counts.removed &&
	    draft->area != AREA_SKILLS && new->pinned == draft->old.pinned;
	if (revision->tainted && orders && !adds_sentence)
		return ruling->pins
		    ? "it pins a note, or changes a pinned one, after reading outside content"
		    : "it changes instructions or skills after reading outside content";
	if ((counts.dropped && !ruling->swapped) ||
	    (revision->before && !revision->after && !counts.removed &&
	        draft->provenance.confirmed))
		return "it drops what the owner wrote or confirmed";
	if (!counts.confirmed)
		return NULL;
	if (new->expires != draft->old.expires ||
	    new->valid_from != draft->old.valid_from)
		return "it changes how long the owner's words hold";
	g_auto(Fact) asked = fact_read(revision->after ?: "", NULL);
	if (draft->task && revision->tainted && asked.closed && !draft->old.closed)
		return "it closes the owner's task after reading outside content";
	bool set_aside = draft->hides || draft->stamps;
	return foreign && draft->provenance.confirmed && !set_aside && !orders &&
	        !draft->task && !is_asked_for(revision, ruling->added)
	    ? "it adds the agent's own words to what the owner wrote or confirmed"
	    : NULL;
}

/* Moves the added lines out of the draft. Its front matter stays as it was before. */
static void
set_aside(Draft *draft, Ruling *ruling, Aside aside)
{
	const char *before = draft->revision->before;
	g_autofree char *rest =
	    diff_filter(draft->text, draft->diff.new, drop_line, NULL);
	ruling->aside = aside;
	ruling->aside_text = diff_changed(draft->diff.new, false);
	draft_set(draft,
	    g_strdup_printf(
	        "%.*s%s", (int)(front_body(before) - before), before, front_body(rest)));
}

/* Keeps the model's words out of git, and away from clean lines. */
static void
separate(Draft *draft, Ruling *ruling)
{
	g_autofree char *body = diff_changed(draft->diff.new, false);
	bool keeps = count_lines(draft).kept;
	if (draft->hides && is_order_file(draft->area)) {
		ruling->refusal =
		    "is in git, and this thread has read private text. Add only whole sentences of the owner's, word for word, or save it in /memories/private/.";
	} else if (draft->hides && !keeps) {
		ruling->aside = ASIDE_PRIVATE;
		ruling->aside_text = g_strdup(draft->revision->after);
		draft_set(draft, NULL);
	} else if (draft->hides && !*body) {
		ruling->refusal =
		    "is in git, and this thread has read private text, so it cannot add to the front matter.";
	} else if (draft->hides) {
		set_aside(draft, ruling, ASIDE_PRIVATE);
	} else if (draft->stamps && keeps && !ruling->concern && *body) {
		set_aside(draft, ruling, ASIDE_STAMPED);
	} else if (draft->stamps && keeps && !ruling->concern) {
		ruling->concern =
		    "it changes a clean note's front matter after reading outside content";
	}
}

/* Remote images that a person put in the note stay as they are. */
static void
disarm(Draft *draft)
{
	const char *before = draft->revision->before ?: "";
	g_autofree char *inert = embeds_disarm(before);
	draft_set(draft,
	    g_str_equal(inert, before)
	        ? embeds_disarm(draft->text)
	        : diff_filter(draft->text, draft->diff.new, disarm_line, NULL));
}

/* Borrows from the diff. */
static GPtrArray *
inferred_lines(const Draft *draft, const Ruling *ruling)
{
	GPtrArray *lines = g_ptr_array_new();
	diff_foreach(line, draft->diff.old) if (line->kept &&
	    !provenance_confirms(&draft->provenance, line->text))
	    g_ptr_array_add(lines, line->text);
	diff_foreach(line, draft->diff.new) if (!line->kept && !ruling->quoted)
	    g_ptr_array_add(lines, line->text);
	return lines;
}

static void
set_origin(char **text, const Draft *draft, const Ruling *ruling, bool stamped)
{
	const Revision *revision = draft->revision;
	const Provenance *provenance = &draft->provenance;
	g_autoptr(GPtrArray) inferred = inferred_lines(draft, ruling);
	bool owners = revision->before && provenance->confirmed;
	if (owners && !(draft->task && (inferred->len || provenance->inferred)))
		return;
	bool confirmed = !inferred->len && ruling->quoted && !count_lines(draft).kept;
	if (!owners)
		set_lines(text, "status",
		    confirmed ? "status: confirmed\n" : "status: inferred\n");

	/* A thread's name may come from outside content, or from private text. */
	bool nameless = !g_str_equal(revision->thread, "main") &&
	    (draft->hides || (revision->tainted && !stamped));
	g_autofree char *origin =
	    g_strconcat(nameless ? "-" : revision->thread, ", ", revision->day, NULL);
	g_autofree char *source =
	    provenance_source(origin, confirmed && !draft->task ? NULL : inferred);
	set_lines(text, "source", source);
}

/* Keeps the status that the model gave a task, if that is a word or two. */
static void
keep_progress(char **text, const Draft *draft, bool stamped)
{
	static const char known[] =
	    "open todo doing active started waiting blocked done closed complete completed "
	    "finished cancelled canceled dropped";
	const char *asked = draft->revision->after;
	g_autofree char *lines = front_lines(asked, "status");
	g_autofree char *word = front_value(asked, "status", MAX_PROGRESS);
	if (!word || strlen(lines) > MAX_PROGRESS || strcasestr(lines, "confirmed"))
		return;
	g_autofree char *plain = g_strconcat("status: ", word, "\n", NULL);
	if (!draft->hides && (stamped || !draft->revision->tainted))
		set_lines(text, "status", lines);
	else if (text_is_among(word, known) || g_str_equal(word, "in progress"))
		set_lines(text, "status", plain);
}

static char *
finish(const Draft *draft, const Ruling *ruling, bool stamp)
{
	char *text = g_strdup(draft->text);
	if (!text || draft->script || draft->area == AREA_INSTRUCTIONS)
		return text;
	set_origin(&text, draft, ruling, stamp || draft->old.stamped);
	if (draft->task)
		keep_progress(&text, draft, stamp || draft->old.stamped);
	if (stamp && !fact_is_stamped(text))
		set_lines(&text, "trust", FACT_STAMP);
	return text;
}

static bool
says_nothing(const char *text)
{
	g_autofree char *description = front_lines(text, "description");
	return text_is_blank(front_body(text)) && !*description;
}

static Draft
draft_begin(const Revision *revision)
{
	Area area = place_area(revision->path);
	const char *before = revision->before ?: "";
	Draft draft = { .revision = revision,
		.area = area,
		.task = place_is_task(revision->path),
		.script = area == AREA_SKILLS && !place_is_note(revision->path),
		.hides = revision->private && area != AREA_PRIVATE,
		.old = fact_read(before, NULL) };
	draft.stamps = revision->tainted && !draft.old.stamped && !is_order_file(area) &&
	    area != AREA_KNOWLEDGE;
	draft.provenance = area == AREA_INSTRUCTIONS
	    ? (Provenance){ .confirmed = true }
	    : provenance_read(before, draft.task);
	draft_set(&draft, g_strdup(revision->after));
	return draft;
}

Ruling
revision_judge(const Revision *revision)
{
	g_auto(Draft) draft = draft_begin(revision);
	Ruling ruling = { .added = added_words(&draft),
		.empty = revision->after && says_nothing(revision->after) };
	find_quotation(&draft, &ruling);
	bool foreign = *ruling.added && !ruling.quoted;

	g_auto(Fact) new = fact_read(draft.text ?: "", NULL);
	ruling.pins = (new.pinned || draft.old.pinned) && !draft.old.stamped &&
	    place_can_pin(revision->path);
	LineCounts counts = count_lines(&draft);
	if (is_swap(&draft, &ruling, &counts))
		ruling.swapped = g_strdup(counts.last_dropped->text);
	ruling.concern = find_concern(&draft, &ruling, &new, foreign);

	if (foreign)
		separate(&draft, &ruling);
	bool outside = foreign && revision->tainted && !ruling.aside;
	if (outside && !draft.script)
		disarm(&draft);
	/* What joins clean lines or orders has been approved, and a stamp would hide
	 * them. */
	bool stamp = outside && !is_order_file(draft.area) && !ruling.pins &&
	    (!draft.stamps || !counts.kept);
	ruling.text = finish(&draft, &ruling, stamp);
	return ruling;
}

void
ruling_clear(Ruling *ruling)
{
	g_free(ruling->added);
	g_free(ruling->text);
	json_decref(ruling->quoted);
	g_free(ruling->swapped);
	g_free(ruling->aside_text);
}

char *
revision_confirm(const char *text)
{
	g_auto(Fact) fact = fact_read(text, NULL);
	g_autofree char *source = provenance_confirm(text, !fact.inferred);
	char *confirmed = g_strdup(text);
	set_lines(&confirmed, "source", source);
	if (fact.inferred)
		set_lines(&confirmed, "status", "status: confirmed\n");
	if (fact.stamped)
		set_lines(&confirmed, "trust", "");
	return confirmed;
}
