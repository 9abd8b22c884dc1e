#include "memory/keys.h"

#include <glib.h>

#define KEY_SHAPES                                                                        \
	"\\[secret [^]\\s]+]|-----BEGIN [A-Z ]*PRIVATE KEY"                               \
	"|\\b(sk-(?=[\\w-]*[A-Z])(?=[\\w-]*\\d)[\\w-]{20}|sk-[a-z-]*[0-9a-f]{32}"         \
	"|[sr]k_live_\\w{16}|gh[pousr]_\\w{30}|github_pat_\\w{30}|glpat-[\\w-]{20}"       \
	"|hf_[A-Za-z0-9]{30}|xox[abprs]-\\d[\\w-]{10}|A[KS]IA[0-9A-Z]{16}|AIza[\\w-]{35}" \
	"|\\d{8,10}:AA[\\w-]{33}|eyJ[\\w-]{8,}\\.eyJ[\\w-]{8,}\\.[\\w-]{8})"

bool
keys_appear_in(const char *text)
{
	return g_regex_match_simple(KEY_SHAPES, text, 0, 0);
}
