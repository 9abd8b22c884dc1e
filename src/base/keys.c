#include "base/keys.h"

#include <string.h>

/* A key starts a word, or follows an escape of JSON or of a URL. */
#define WORD_START "(?:(?<![A-Za-z0-9])|(?<=\\\\[nrt])|(?<=%[0-9A-Fa-f]{2}))"
#define TOKENS                                                                                        \
	"sk-(?=[\\w-]{0,200}[A-Z])(?=[\\w-]{0,200}\\d)[\\w-]{20}|sk-[a-z-]{0,20}(?:v1-)?[0-9a-f]{32}" \
	"|[sr]k_live_\\w{16}|gh[pousr]_\\w{30}|github_pat_\\w{30}|glpat-[\\w-]{20}"                   \
	"|hf_[A-Za-z0-9]{30}|gsk_[A-Za-z0-9]{40}|xox[abprs]-\\d[\\w-]{10}"                            \
	"|A[KS]IA[0-9A-Z]{16}|AIza[\\w-]{35}|eyJ[\\w-]{8,}+\\.eyJ[\\w-]{8,}+\\.[\\w-]{8}"
/* These are distinct enough to count within a word too. */
#define ANYWHERE "sk-ant-[\\w-]{20}|\\d{8,10}:AA[\\w-]{33}"
#define PEM                                                                              \
	"-----BEGIN [A-Z ]*PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-*|$)"

static void *
compile(G_GNUC_UNUSED void *data)
{
	return g_regex_new("(?:" WORD_START "(?:" TOKENS ")|" ANYWHERE ")[\\w-]*|" PEM,
	    G_REGEX_RAW, 0, NULL);
}

static const GRegex *
shapes(void)
{
	static GOnce once = G_ONCE_INIT;
	return g_once(&once, compile, NULL);
}

/* Every commit is checked, and few texts have a prefix: memmem() rules most out. */
static bool
find(const char *bytes, size_t size)
{
	static const char *const prefixes[] = { "sk-", "k_live_", "ghp_", "gho_", "ghu_",
		"ghs_", "ghr_", "github_pat_", "glpat-", "hf_", "gsk_", "xox", "AKIA",
		"ASIA", "AIza", "eyJ", ":AA", "PRIVATE KEY" };
	for (size_t i = 0; size && i < G_N_ELEMENTS(prefixes); i++)
		if (memmem(bytes, size, prefixes[i], strlen(prefixes[i])))
			return g_regex_match_full(
			    shapes(), bytes, (gssize)size, 0, 0, NULL, NULL);
	return false;
}

bool
keys_find(const char *text)
{
	return text && find(text, strlen(text));
}

bool
keys_find_in(GBytes *bytes)
{
	return bytes && find(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

char *
keys_redact(const char *text)
{
	if (!keys_find(text))
		return g_strdup(text);
	return g_regex_replace_literal(shapes(), text, -1, 0, "[key]", 0, NULL)
	    ?: g_strdup("[key]");
}
