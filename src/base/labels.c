#include "base/labels.h"

bool
labels_admit(Labels thread, Labels item, Withheld *withheld)
{
	if (item.private && !thread.private)
		withheld->private ++;
	else if (item.tainted && !thread.tainted)
		withheld->external++;
	else
		return true;
	return false;
}

static void
append_count(
    GString *out, guint count, const char *label, const char *noun, const char *hint)
{
	if (count)
		g_string_append_printf(out, "- %u %s %s%s, not shown: %s\n", count, label,
		    noun, count == 1 ? "" : "s", hint);
}

void
withheld_append(GString *out, Withheld withheld, const char *noun,
    const char *external_hint, const char *private_hint)
{
	append_count(out, withheld.external, "external", noun, external_hint);
	append_count(out, withheld.private, "private", noun, private_hint);
}
