#include "daemon/tools/output.h"

#include "base/charset.h"
#include "base/doctype.h"
#include "base/media.h"
#include "base/text.h"
#include "daemon/events/spill.h"
#include "tools/credentials.h"

char *
output_text(const Desk *desk, const SpawnResult *result, bool with_stderr)
{
	g_auto(Decoded) decoded =
	    charset_decode(result->out->str, result->out->len, NULL);
	g_autofree char *out = g_strconcat(
	    g_strchomp(decoded.text), decoded.remark ? "\n" : NULL, decoded.remark, NULL);
	g_autofree char *err = g_strchomp(
	    text_decode(result->err->str, with_stderr ? result->err->len : 0, NULL));
	g_autofree char *both = g_strconcat(out, *out && *err ? "\n" : "", err, NULL);
	return *both ? secrets_redact(desk->secrets, both) : NULL;
}

char *
output_file(Desk *desk, const char *name, GBytes *bytes, json_t *media, bool private)
{
	g_autofree char *line = spill_file(desk, name, bytes, media, private);
	return g_strconcat(line,
	    doctype_of(bytes, "", name) ? "\n[View that file to read it as text.]" : "",
	    NULL);
}

char *
output_spill(const Call *call, const SpawnResult *result, json_t *media, bool private)
{
	Desk *desk = call->desk;
	g_autoptr(GBytes) out = g_bytes_new_static(result->out->str, result->out->len);
	const char *type = media_type(result->out->str, result->out->len),
	           *kind = doctype_of(out, "", "");
	if (type || (kind && !charset_is_text(out))) {
		g_autoptr(GBytes) bytes = credentials_redact(desk->secrets, result->out);
		g_autofree char *name =
		    g_strconcat(call->tool, ".", kind ?: strchr(type, '/') + 1, NULL);
		return output_file(desk, name, bytes, media, private);
	}
	/* In a shell, stderr is part of what one sees; a tool's is for when it fails. */
	g_autofree char *text =
	    output_text(desk, result, g_str_equal(call->tool, SHELL_TOOL));
	g_autofree char *shown = spill_text(desk, text ? text : "(no output)", private);
	if (g_utf8_validate_len(result->out->str, result->out->len, NULL))
		return g_steal_pointer(&shown);
	g_autoptr(GBytes) original = credentials_redact(desk->secrets, result->out);
	g_autofree char *line = spill_file(desk, "original", original, NULL, private);
	return g_strconcat(shown, "\n", line, NULL);
}
