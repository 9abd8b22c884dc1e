#include "daemon/tools/output.h"

#include "base/media.h"
#include "base/text.h"
#include "daemon/events/spill.h"
#include "tools/credentials.h"

char *
output_text(const Desk *desk, const SpawnResult *result, bool with_stderr)
{
	g_autofree char *out =
	    g_strchomp(text_decode(result->out->str, result->out->len, NULL));
	g_autofree char *err = g_strchomp(
	    text_decode(result->err->str, with_stderr ? result->err->len : 0, NULL));
	g_autofree char *both = g_strconcat(out, *out && *err ? "\n" : "", err, NULL);
	return *both ? secrets_redact(desk->secrets, both) : NULL;
}

char *
output_spill(const Call *call, const SpawnResult *result, json_t *media, bool private)
{
	Desk *desk = call->desk;
	const char *type = media_type(result->out->str, result->out->len);
	if (type) {
		g_autoptr(GBytes) bytes = credentials_redact(desk->secrets, result->out);
		g_autofree char *name =
		    g_strconcat(call->tool, ".", strchr(type, '/') + 1, NULL);
		return spill_file(desk, name, bytes, media, private);
	}
	/* In a shell, stderr is part of what one sees; a tool's is for when it fails. */
	g_autofree char *text =
	    output_text(desk, result, g_str_equal(call->tool, SHELL_TOOL));
	return spill_text(desk, text ? text : "(no output)", private);
}
