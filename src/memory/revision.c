#include "memory/revision.h"

#include <string.h>

#include "base/fact.h"
#include "base/front.h"
#include "base/lines.h"
#include "base/text.h"
#include "memory/place.h"
#include "memory/quotation.h"

#define OUR_SOURCE "source: thread "
#define MAX_PROGRESS sizeof "status: 'in progress'\r\n"

static const char *const our_keys[] = { "status", "source", "trust" };

typedef struct {
	Area area;
	bool keeps;     /* some of what the file said */
	bool removes;   /* some of it */
	bool quotes;    /* all that it adds is the owner's own sentences */
	bool confirmed; /* what the file said */
} RevisionEffect;

/* Sets a key of the front matter. Lines that are already right stay where a person put
 * them. */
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

static bool
lines_have(const char *text, const char *key, const char *word)
{
	g_autofree char *lines = front_lines(text, key);
	return strcasestr(lines, word);
}

/* What a file says: its lines, without blank ones, fences and our keys. */
static GPtrArray *
content_lines(const char *raw)
{
	g_autofree char *text = text_decode(raw, raw ? strlen(raw) : 0, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(our_keys); i++)
		set_lines(&text, our_keys[i], "");

	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	for (const char *p = text; *p; p = lines_next(p)) {
		g_autofree char *line = g_strchomp(g_strndup(p, strcspn(p, "\n")));
		if (*line && !g_str_equal(line, "---"))
			g_ptr_array_add(lines, g_steal_pointer(&line));
	}
	return lines;
}

/* Returns what lies between the lines that both start with and those they end with. */
static char *
compare(const Revision *revision, RevisionEffect *effect)
{
	g_autoptr(GPtrArray) old = content_lines(revision->before);
	g_autoptr(GPtrArray) new = content_lines(revision->after);
	guint start = 0, old_end = old->len, new_end = new->len;
	while (start < MIN(old_end, new_end) &&
	    g_str_equal(old->pdata[start], new->pdata[start]))
		start++;
	while (start < MIN(old_end, new_end) &&
	    g_str_equal(old->pdata[old_end - 1], new->pdata[new_end - 1])) {
		old_end--;
		new_end--;
	}
	effect->removes = old_end > start || !revision->after;
	effect->keeps = old_end - start < old->len;

	GString *added = g_string_new(NULL);
	for (guint i = start; i < new_end; i++)
		g_string_append_printf(added, "%s\n", (char *)new->pdata[i]);
	return g_string_free(added, FALSE);
}

static bool
is_inferred(const char *text)
{
	g_auto(Fact) fact = fact_read(text, NULL);
	return fact.inferred;
}

/* In a task, status holds the progress, so source must tell who wrote it. */
static bool
is_confirmed(const char *text, Area area)
{
	if (area == AREA_TASKS && lines_have(text, "source", OUR_SOURCE))
		return lines_have(text, "status", "confirmed");
	return area == AREA_INSTRUCTIONS || !is_inferred(text);
}

static bool
gives_orders(Area area)
{
	return area == AREA_INSTRUCTIONS || area == AREA_SKILLS;
}

static const char *
find_concern(const Revision *revision, const RevisionEffect *effect)
{
	if (revision->tainted && gives_orders(effect->area))
		return "it changes instructions or skills after reading outside content";
	if (!effect->confirmed)
		return NULL;

	/* Outside content could pick which of the owner's sentences overwrites what. */
	bool owners_word = effect->quotes && !(effect->removes && revision->tainted);
	bool progress = effect->area == AREA_TASKS && effect->keeps;
	bool further_order = gives_orders(effect->area) && !effect->removes;
	return owners_word || progress || further_order
	    ? NULL
	    : "it changes what the owner wrote or confirmed";
}

static void
stamp_origin(char **text, const Revision *revision, const RevisionEffect *effect)
{
	g_autofree char *source = g_strconcat(OUR_SOURCE, revision->source, "\n", NULL);
	set_lines(text, "status",
	    effect->quotes && !effect->keeps ? "status: confirmed\n"
	                                     : "status: inferred\n");
	set_lines(text, "source", source);
}

/* Keeps the status that the model gave a task, if that is a word or two. */
static void
keep_progress(char **text, const char *asked)
{
	g_autofree char *lines = front_lines(asked, "status");
	if (*lines && strlen(lines) <= MAX_PROGRESS && !strcasestr(lines, "confirmed"))
		set_lines(text, "status", lines);
}

static char *
stamp(const Revision *revision, const RevisionEffect *effect)
{
	char *text = g_strdup(revision->after);
	bool script = effect->area == AREA_SKILLS && !place_is_note(revision->path);
	if (script)
		return text;

	const char *before = revision->before ? revision->before : "";
	for (size_t i = 0; i < G_N_ELEMENTS(our_keys); i++) {
		g_autofree char *lines = front_lines(before, our_keys[i]);
		set_lines(&text, our_keys[i], lines);
	}
	if (!effect->confirmed && effect->area != AREA_INSTRUCTIONS)
		stamp_origin(&text, revision, effect);

	if (effect->area == AREA_TASKS)
		keep_progress(&text, revision->after);

	/* Instructions and skills get no stamp: a person approved the change, and a stamp
	 * would hide it. */
	if (revision->tainted && !effect->quotes && !gives_orders(effect->area) &&
	    !fact_is_stamped(text))
		set_lines(&text, "trust", FACT_STAMP);
	return text;
}

static bool
says_nothing(const char *text)
{
	g_autofree char *description = front_lines(text, "description");
	return text_is_blank(front_body(text)) && !*description;
}

Ruling
revision_judge(const Revision *revision)
{
	RevisionEffect effect = { .area = place_area(revision->path) };
	char *added = compare(revision, &effect);
	g_autoptr(json_t) said = quotation_sentences(revision->owner_words);
	g_autoptr(json_t) quoted = quotation_match(added, said);
	effect.quotes = quoted;
	effect.confirmed =
	    revision->before && is_confirmed(revision->before, effect.area);
	return (Ruling){
		.added = added,
		.text = revision->after ? stamp(revision, &effect) : NULL,
		.empty = revision->after && says_nothing(revision->after),
		.concern = find_concern(revision, &effect),
	};
}

void
ruling_clear(Ruling *ruling)
{
	g_free(ruling->added);
	g_free(ruling->text);
}

char *
revision_confirm(const char *text)
{
	char *confirmed = g_strdup(text);
	if (is_inferred(text))
		set_lines(&confirmed, "status", "status: confirmed\n");
	if (fact_is_stamped(text))
		set_lines(&confirmed, "trust", "");
	return confirmed;
}
