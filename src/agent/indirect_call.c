#include "agent/indirect_call.h"

#include <string.h>

#include "base/text.h"

json_t *
indirect_call_resolve(json_t *call)
{
	const json_t *outer = json_object_get(call, "args");
	if (!field_is(call, "name", MORE_TOOLS) ||
	    text_is_blank(field_str(outer, "call")))
		return json_incref(call);

	/* Some models write a nested object as a string of JSON. */
	const char *text = field_str(outer, "arguments");
	json_t *given = json_object_get(outer, "arguments");
	g_autoptr(json_t) args = text && *text ? json_from_exact(text, strlen(text), NULL)
	    : text || !given || json_is_null(given) ? json_object()
	                                            : json_incref(given);
	/* Arguments beside the name would be dropped, and the tool run without them. */
	bool stray = json_object_size(outer) >
	    1U + (given != NULL) + (json_object_get(outer, "describe") != NULL);
	if (!json_is_object(args) || stray)
		return json_incref(call);
	return json_pack("{sO sO sO}", "id", json_object_get(call, "id"), "name",
	    json_object_get(outer, "call"), "args", args);
}
