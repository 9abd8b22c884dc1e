#include "search/tokenizer.h"

#include <string.h>

#include "base/text.h"

/* The bit that makes an ASCII letter small. Digits have it already. */
#define ASCII_LOWER 0x20

/* What a suffix stripper cannot know. Each form is followed by its base. */
static const char irregular[] =
    "ate eat eaten eat became become began begin begun begin bought buy broke break "
    "broken break brought bring built build came come caught catch children child "
    "chose choose chosen choose drank drink drawn draw drew draw driven drive "
    "drove drive fed feed feet foot felt feel flew fly flown fly forgot forget "
    "forgotten forget fought fight found find gave give given give goes go gone go "
    "got get gotten get grew grow grown grow heard hear held hold kept keep knew know "
    "known know led lead lent lend lost lose made make meant mean men man met meet "
    "paid pay ran run ridden ride rode ride said say sang sing sat sit saw see seen see "
    "sent send shot shoot slept sleep sold sell spent spend spoke speak spoken speak "
    "stole steal stolen steal stood stand sung sing swam swim taken take taught teach "
    "teeth tooth thought think threw throw thrown throw told tell took take went go "
    "woke wake women woman won win wore wear worn wear written write wrote write";

static const char common[] =
    "a about after again all also am an and any anything are as at be because been "
    "before being both but by can could d did didn do does doesn doing don during each "
    "for from had has have having he her here hers herself him himself his how i if in "
    "into is isn it its kind kinds ll m many me might much my myself no not of on or "
    "other our ours please re s she should so some something such t than that the their "
    "theirs them then there these they this those to type types us ve very was wasn we "
    "were what when where whether which while who whom whose why will with would you "
    "your yours 的 了 是 我 你 他 她 在 有 和 吗 呢 吧 什 么 这 那 个 们 什么 怎么 我们 我的 是什";

struct Tokenizer {
	fts5_tokenizer porter;
	Fts5Tokenizer *stemmer;
	char **forms;
	GHashTable *bases;
};

typedef enum {
	CHAR_OTHER,
	CHAR_LETTER,
	CHAR_UNSPACED
} CharKind;

/* A word, or a run of unspaced characters, as far as it has been read. */
typedef struct {
	Tokenizer *tokenizer;
	WordFound *found;
	void *data;
	Word word;
	size_t size;
	struct {
		gunichar c;
		const char *start;
	} last;
	size_t run;
} WordReader;

static fts5_api *
fts5_of(sqlite3 *db)
{
	fts5_api *api = NULL;
	sqlite3_stmt *ask = NULL;
	if (sqlite3_prepare_v2(db, "SELECT fts5(?)", -1, &ask, NULL) == SQLITE_OK) {
		sqlite3_bind_pointer(ask, 1, &api, "fts5_api_ptr", NULL);
		sqlite3_step(ask);
	}
	sqlite3_finalize(ask);
	return api;
}

Tokenizer *
tokenizer_new(sqlite3 *db)
{
	g_autofree Tokenizer *tokenizer = g_new0(Tokenizer, 1);
	fts5_api *api = fts5_of(db);
	void *context = NULL;
	const char *parent[] = { "ascii" };
	if (!api || api->xFindTokenizer(api, "porter", &context, &tokenizer->porter) ||
	    tokenizer->porter.xCreate(context, parent, 1, &tokenizer->stemmer))
		return NULL;
	tokenizer->forms = g_strsplit(irregular, " ", -1);
	tokenizer->bases = g_hash_table_new(g_str_hash, g_str_equal);
	for (char **pair = tokenizer->forms; *pair; pair += 2)
		g_hash_table_insert(tokenizer->bases, pair[0], pair[1]);
	return g_steal_pointer(&tokenizer);
}

void
tokenizer_free(Tokenizer *tokenizer)
{
	tokenizer->porter.xDelete(tokenizer->stemmer);
	g_hash_table_unref(tokenizer->bases);
	g_strfreev(tokenizer->forms);
	g_free(tokenizer);
}

static int
take_stem(void *data, G_GNUC_UNUSED int flags, const char *stem, int size,
    G_GNUC_UNUSED int start, G_GNUC_UNUSED int end)
{
	Word *word = data;
	size = MIN(size, TERM_SIZE - 1);
	memcpy(word->term, stem, size);
	word->term[size] = '\0';
	return SQLITE_OK;
}

static void
end_word(WordReader *reader)
{
	if (!reader->size)
		return;
	Word *word = &reader->word;
	word->plain[reader->size] = '\0';
	reader->size = 0;
	const char *base = g_hash_table_lookup(reader->tokenizer->bases, word->plain);
	base = base ? base : word->plain;
	reader->tokenizer->porter.xTokenize(reader->tokenizer->stemmer, word,
	    FTS5_TOKENIZE_DOCUMENT, base, (int)strlen(base), take_stem);
	reader->found(word, reader->data);
}

static void
add_letter(WordReader *reader, gunichar c, const char *start)
{
	if (!reader->size)
		reader->word.start = start;
	if (reader->size + 4 >= TERM_SIZE)
		return;
	if (c < 0x80)
		reader->word.plain[reader->size++] = (char)(c | ASCII_LOWER);
	else
		reader->size += g_unichar_to_utf8(c, reader->word.plain + reader->size);
}

/* É is e, ß is ss, and a full-width Ａ is a. */
static void
add_folded(WordReader *reader, gunichar c, const char *start)
{
	gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH];
	size_t count = g_unichar_fully_decompose(c, TRUE, parts, G_N_ELEMENTS(parts));
	for (size_t i = 0; i < count; i++) {
		gunichar part = g_unichar_tolower(g_unichar_toupper(parts[i]));
		bool accent = part >= 0x300 && part <= 0x36f;
		if (part == U'ß') {
			add_letter(reader, 's', start);
			add_letter(reader, 's', start);
		} else if (g_unichar_isalnum(part) ||
		    (g_unichar_ismark(part) && !accent)) {
			add_letter(reader, part, start);
		}
	}
}

/* Emits the last character of a run, and the pair that it makes with next, if any. */
static void
emit_unspaced(WordReader *reader, gunichar next)
{
	Word word = { .start = reader->last.start, .paired = next || reader->run > 1 };
	int size = g_unichar_to_utf8(reader->last.c, word.term);
	memcpy(word.plain, word.term, size);
	if (!word.paired || g_unichar_get_script(reader->last.c) == G_UNICODE_SCRIPT_HAN)
		reader->found(&word, reader->data);
	if (!next)
		return;
	g_unichar_to_utf8(next, word.term + size);
	memcpy(word.plain, word.term, TERM_SIZE);
	word.paired = false;
	reader->found(&word, reader->data);
}

static void
end_run(WordReader *reader)
{
	if (reader->run)
		emit_unspaced(reader, 0);
	reader->run = 0;
}

static void
add_unspaced(WordReader *reader, gunichar c, const char *start)
{
	if (reader->run)
		emit_unspaced(reader, c);
	reader->run++;
	reader->last.c = c;
	reader->last.start = start;
}

static CharKind
kind_of(gunichar c)
{
	if (c < 0x80)
		return g_ascii_isalnum(c) ? CHAR_LETTER : CHAR_OTHER;
	if (!g_unichar_isalnum(c) && !g_unichar_ismark(c))
		return CHAR_OTHER;
	switch (g_unichar_get_script(c)) {
	case G_UNICODE_SCRIPT_HAN:
	case G_UNICODE_SCRIPT_HIRAGANA:
	case G_UNICODE_SCRIPT_KATAKANA:
	case G_UNICODE_SCRIPT_HANGUL:
	case G_UNICODE_SCRIPT_THAI:
		return CHAR_UNSPACED;
	case G_UNICODE_SCRIPT_INHERITED:
		return c >= 0xfe00 ? CHAR_OTHER : CHAR_LETTER; /* an emoji's selector */
	default:
		return c == U'ー' || c == U'ｰ' ? CHAR_UNSPACED : CHAR_LETTER;
	}
}

/* The next character; kana and Hangul at full width and composed, however typed. */
static gunichar
read_char(const char **at, const char *end)
{
	if ((guchar)(*at)[0] < 0x80)
		return *(*at)++;
	gunichar c = g_utf8_get_char(*at);
	*at = g_utf8_next_char(*at);
	if (c >= 0xff66 && c <= 0xff9d)
		g_unichar_fully_decompose(c, TRUE, &c, 1);
	for (gunichar both; c >= 0x1100 && *at < end; *at = g_utf8_next_char(*at)) {
		gunichar next = g_utf8_get_char(*at);
		if (next == 0xff9e || next == 0xff9f)
			g_unichar_fully_decompose(next, TRUE, &next, 1);
		if (!g_unichar_compose(c, next, &both))
			break;
		c = both;
	}
	return c;
}

void
tokenize(
    Tokenizer *tokenizer, const char *text, size_t size, WordFound *found, void *data)
{
	WordReader reader = { .tokenizer = tokenizer, .found = found, .data = data };
	for (const char *at = text, *end = text + size; at < end;) {
		const char *start = at;
		gunichar c = read_char(&at, end);
		CharKind kind = kind_of(c);
		if (kind != CHAR_LETTER)
			end_word(&reader);
		if (kind != CHAR_UNSPACED)
			end_run(&reader);
		if (kind == CHAR_UNSPACED)
			add_unspaced(&reader, c, start);
		else if (kind == CHAR_LETTER)
			(c < 0x80 ? add_letter : add_folded)(&reader, c, start);
	}
	end_word(&reader);
	end_run(&reader);
}

bool
word_is_common(const Word *word)
{
	return text_is_among(word->plain, common);
}
