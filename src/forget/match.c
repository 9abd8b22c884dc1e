#include "forget/match.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/front.h"
#include "base/text.h"
#include "search/tokenizer.h"

/* Words in a row. A long text needs more, or its commonplaces would match everywhere. */
#define SHORT_RUN 4
#define LONG_RUN 8
#define LONG_TEXT 300

/* Bytes of words, below which a phrase could be anyone's. */
#define LEAST_RUN 12
#define LEAST_LINE 6

#define FNV_START 0xcbf29ce484222325
#define FNV_PRIME 0x100000001b3

/* Keys of front matter that the daemon relies on: neither learnt nor redacted. */
static const char *const bookkeeping[] = { "id", "thread", "kind", "time", "priority",
	"request", "tool", "risk", "decision", "status", "source", "trust", "confidence",
	"valid_from", "expires" };

typedef struct {
	size_t start, end;
	guint64 hash;
	bool quoted;
} HashedWord;

struct Matcher {
	GHashTable *firsts; /* the hashes of words that begin a phrase */
	GHashTable *known;  /* and of the phrases */
	GHashTable *topics; /* and of the words that say what the text is about */
};

Matcher *
matcher_new(void)
{
	Matcher *matcher = g_new(Matcher, 1);
	matcher->firsts =
	    g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	matcher->known = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	matcher->topics =
	    g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	return matcher;
}

void
matcher_free(Matcher *matcher)
{
	g_hash_table_unref(matcher->firsts);
	g_hash_table_unref(matcher->known);
	g_hash_table_unref(matcher->topics);
	g_free(matcher);
}

static guint64
mix(guint64 hash, guint64 value)
{
	hash = (hash ^ value) * FNV_PRIME;
	return hash ^ hash >> 29;
}

/* The letter or digit at text, in lower case; else 0. *width is how far to go on. */
static gunichar
letter_at(const char *text, size_t room, size_t *width)
{
	bool escape = *text == '\\' && room > 1 && text[1] && strchr("nrt\\", text[1]);
	*width = escape ? 2 : 1;
	if ((guchar)*text < 0x80)
		return g_ascii_isalnum(*text) ? g_ascii_tolower(*text) : 0;
	gunichar c = g_utf8_get_char_validated(text, (gssize)room);
	if (!g_unichar_validate(c))
		return 0;
	*width = g_utf8_next_char(text) - text;
	return g_unichar_isalnum(c) || g_unichar_ismark(c) ? g_unichar_tolower(c) : 0;
}

/* In the scripts that have no spaces, each character is a word. */
static bool
stands_alone(gunichar c)
{
	return c > 0x7f &&
	    (g_unichar_iswide(c) ||
	        g_unichar_break_type(c) == G_UNICODE_BREAK_COMPLEX_CONTEXT);
}

static GArray *
split_words(const char *text, size_t size)
{
	GArray *words = g_array_new(FALSE, FALSE, sizeof(HashedWord));
	HashedWord *word = NULL;
	for (size_t at = 0, width = 0; at < size; at += width) {
		gunichar c = letter_at(text + at, size - at, &width);
		bool alone = stands_alone(c);
		if (c && (!word || alone)) {
			g_array_append_val(
			    words, ((HashedWord){ .start = at, .hash = FNV_START }));
			word = &g_array_index(words, HashedWord, words->len - 1);
		}
		if (c) {
			word->hash = mix(word->hash, c);
			word->end = at + width;
		}
		if (!c || alone)
			word = NULL;
	}
	return words;
}

static void
learn_words(Matcher *matcher, const HashedWord *words, size_t count, size_t least)
{
	guint64 hash = FNV_START;
	size_t bytes = 0;
	for (size_t i = 0; i < count; i++) {
		hash = mix(hash, words[i].hash);
		bytes += words[i].end - words[i].start;
	}
	if (bytes < least)
		return;
	g_hash_table_add(matcher->firsts, g_memdup2(&words->hash, sizeof hash));
	g_hash_table_add(matcher->known, g_memdup2(&hash, sizeof hash));
}

/* Each run of words in text or, if it has fewer, all of them. */
static void
learn_runs(Matcher *matcher, const char *text, size_t run, size_t least)
{
	g_autoptr(GArray) words = split_words(text, strlen(text));
	if (words->len && words->len <= run)
		learn_words(matcher, (HashedWord *)words->data, words->len, least);
	for (size_t i = 0; words->len > run && i + run <= words->len; i++)
		learn_words(matcher, &g_array_index(words, HashedWord, i), run,
		    MIN(least * 2, LEAST_RUN));
}

static void
learn_codes(Matcher *matcher, const char *line)
{
	/* An address, or a word with digits in it; but no date or time. */
	static const char code[] =
	    "(?<![\\w@.:/+-])(?!(?:19|20)\\d\\d(?!\\d))(?!\\d?\\d:\\d\\d)"
	    "(?=[\\w.-]*@|(?:[a-z_.-]*\\d){4}|(?=[\\w-]{7})[a-z_-]*\\d)[\\w@.-]{4,}";
	g_autoptr(GRegex) regex =
	    g_regex_new(code, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	for (g_regex_match(regex, line, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *found = g_match_info_fetch(match, 0);
		learn_runs(matcher, found, LONG_RUN, 4);
	}
}

/* Its words, but for the common ones and those within a number or an address. */
static void
learn_topics(Matcher *matcher, const char *text)
{
	g_autoptr(GRegex) codes = g_regex_new(
	    "(?<![\\w.@-])[a-zA-Z_.-]*+[\\d@][\\w@.-]*", G_REGEX_RAW, 0, NULL);
	g_autofree char *prose =
	    g_regex_replace_literal(codes, text, -1, 0, " ", 0, NULL) ?: g_strdup(text);
	g_autoptr(GArray) words = split_words(prose, strlen(prose));
	for (guint i = 0; i < words->len; i++) {
		const HashedWord *word = &g_array_index(words, HashedWord, i);
		Word plain = { 0 };
		memcpy(plain.plain, prose + word->start,
		    MIN(word->end - word->start, TERM_SIZE - 1));
		if (!word_is_common(&plain))
			g_hash_table_add(
			    matcher->topics, g_memdup2(&word->hash, sizeof word->hash));
	}
}

size_t
matcher_size(const Matcher *matcher)
{
	return g_hash_table_size(matcher->known) + g_hash_table_size(matcher->topics);
}

bool
matcher_is_related(const Matcher *matcher, const char *text)
{
	g_autoptr(GArray) words = split_words(text, strlen(text));
	for (guint i = 0; i < words->len; i++)
		if (g_hash_table_contains(
		        matcher->topics, &g_array_index(words, HashedWord, i).hash))
			return true;
	return !g_hash_table_size(matcher->topics);
}

void
matcher_learn(Matcher *matcher, const char *text)
{
	g_autoptr(GArray) words = split_words(text, strlen(text));
	bool is_long = words->len > LONG_TEXT;
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		bool common = is_long || **line == '#'; /* such as "## Details" */
		learn_runs(matcher, *line, is_long ? LONG_RUN : SHORT_RUN,
		    common ? 2 * LEAST_RUN : LEAST_LINE);
	}
	learn_codes(matcher, text);
	learn_topics(matcher, text);
}

static char *
without_bookkeeping(const char *note)
{
	char *text = g_strdup(note);
	for (size_t i = 0; i < G_N_ELEMENTS(bookkeeping); i++) {
		g_autofree char *fuller = text;
		text = front_with_lines(fuller, bookkeeping[i], "");
	}
	return text;
}

/* A date, or a tag such as "personal", is no part of what the note says. */
static void
learn_field(Matcher *matcher, const char *line)
{
	const char *value = strchr(line, ':') ? strchr(line, ':') + 1 : line;
	g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(value), "'\"", ' '));
	if (time_parse(bare, NULL, &(Time){ 0 }, NULL))
		return;
	learn_runs(matcher, line, SHORT_RUN, LEAST_LINE);
	learn_runs(matcher, value, SHORT_RUN, LEAST_RUN);
	learn_codes(matcher, value);
	learn_topics(matcher, value);
}

void
matcher_learn_note(Matcher *matcher, GBytes *note)
{
	g_autoptr(GString) bytes = g_string_new_len(
	    g_bytes_get_data(note, NULL), (gssize)g_bytes_get_size(note));
	for (size_t i = 0; i < bytes->len; i++)
		bytes->str[i] = bytes->str[i] ?: ' ';
	if (!bytes_are_text(note) && !g_utf8_validate(bytes->str, -1, NULL))
		return; /* an image or a PDF, not text with a stray NUL */
	g_autofree char *whole = text_decode(bytes->str, bytes->len, NULL);
	g_autofree char *text = without_bookkeeping(whole);
	const char *body = front_body(text);
	matcher_learn(matcher, body);

	g_autofree char *front = g_strndup(text, body - text);
	g_auto(GStrv) lines = g_strsplit(front, "\n", -1);
	for (char **line = lines; *line; line++)
		learn_field(matcher, *line);
}

static json_t *
save_hashes(GHashTable *hashes)
{
	json_t *saved = json_array();
	GHashTableIter each;
	g_hash_table_iter_init(&each, hashes);
	for (void *hash; g_hash_table_iter_next(&each, &hash, NULL);)
		json_array_append_new(saved, json_integer(*(gint64 *)hash));
	return saved;
}

json_t *
matcher_save(const Matcher *matcher)
{
	return json_pack("[ooo]", save_hashes(matcher->firsts),
	    save_hashes(matcher->known), save_hashes(matcher->topics));
}

static void
load_hashes(GHashTable *hashes, const json_t *saved)
{
	for (size_t i = 0; i < json_array_size(saved); i++) {
		gint64 hash = json_integer_value(json_array_get(saved, i));
		g_hash_table_add(hashes, g_memdup2(&hash, sizeof hash));
	}
}

void
matcher_load(Matcher *matcher, const json_t *saved)
{
	load_hashes(matcher->firsts, json_array_get(saved, 0));
	load_hashes(matcher->known, json_array_get(saved, 1));
	load_hashes(matcher->topics, json_array_get(saved, 2));
}

static bool
mark_quotations(const Matcher *matcher, HashedWord *words, size_t count)
{
	bool any = false;
	for (size_t i = 0; i < count; i++) {
		if (!g_hash_table_contains(matcher->firsts, &words[i].hash))
			continue;
		guint64 hash = FNV_START;
		for (size_t last = i; last < MIN(count, i + LONG_RUN); last++) {
			hash = mix(hash, words[last].hash);
			if (!g_hash_table_contains(matcher->known, &hash))
				continue;
			any = true;
			for (size_t j = i; j <= last; j++)
				words[j].quoted = true;
		}
	}
	return any;
}

/* Whether a gap holds what a file's structure may depend on. */
static bool
is_boundary(const char *gap, size_t size)
{
	return memchr(gap, '\n', size) || memchr(gap, '"', size);
}

static GString *
redact(const Matcher *matcher, const char *text, size_t size)
{
	g_autoptr(GArray) all = split_words(text, size);
	HashedWord *words = (HashedWord *)all->data;
	if (!mark_quotations(matcher, words, all->len))
		return NULL;

	GString *out = g_string_new(NULL);
	size_t done = 0;
	for (size_t i = 0; i < all->len; i++) {
		if (!words[i].quoted)
			continue;
		size_t gap = words[i].start - done;
		if (!i || !words[i - 1].quoted || is_boundary(text + done, gap))
			g_string_append(
			    g_string_append_len(out, text + done, (gssize)gap), REDACTED);
		done = words[i].end;
	}
	return g_string_append_len(out, text + done, (gssize)(size - done));
}

GBytes *
matcher_redact(const Matcher *matcher, GBytes *bytes)
{
	const char *note = g_bytes_get_data(bytes, NULL);
	g_autoptr(GString) trial =
	    bytes_are_text(bytes) ? redact(matcher, note, g_bytes_get_size(bytes)) : NULL;
	if (!trial)
		return NULL;

	g_autofree char *bare = without_bookkeeping(note);
	GString *redacted = redact(matcher, bare, strlen(bare));
	char *text = redacted ? g_string_free(redacted, FALSE) : NULL;
	for (size_t i = 0; text && i < G_N_ELEMENTS(bookkeeping); i++) {
		g_autofree char *lines = front_lines(note, bookkeeping[i]);
		g_autofree char *lacking = text;
		text = front_with_lines(lacking, bookkeeping[i], lines);
	}
	return text ? bytes_take_text(text) : NULL;
}

/* Outside the fields that hold what people and models say, one ASCII word is an id. */
static bool
redact_value(const Matcher *matcher, json_t *value, bool said)
{
	static const char *const text_fields[] = { "text", "data", "owner", "args", "raw",
		NULL };
	const char *text = json_string_value(value);
	if (text && !said && g_str_is_ascii(text) && !strpbrk(text, " \t\n"))
		return false;
	g_autoptr(GString) redacted =
	    text ? redact(matcher, text, json_string_length(value)) : NULL;
	bool any = redacted && json_string_setn(value, redacted->str, redacted->len) == 0;

	for (size_t i = 0; i < json_array_size(value); i++)
		any |= redact_value(matcher, json_array_get(value, i), said);
	const char *key;
	json_t *member;
	json_object_foreach(value, key, member)
		any |= redact_value(
		    matcher, member, said || g_strv_contains(text_fields, key));
	return any;
}

bool
matcher_redact_json(const Matcher *matcher, json_t *value)
{
	return redact_value(matcher, value, false);
}
