#include "daemon/sources/sources.h"

#include "daemon/run/models.h"

bool
source_check(const Config *config, const char *section, const char *name, GError **err)
{
	const char *model =
	    field_str(json_object_get(config_get(config, section), name), "model");
	if (!g_regex_match_simple("^[\\w-]{1,64}\\z", name, 0, 0))
		return fail(err, EX_CONFIG,
		    "%s.%s: a source's name has up to 64 letters, digits, - and _",
		    section, name);
	if (model && !models_has(config, model))
		return fail(err, EX_CONFIG, "%s.%s.model: no '%s' under models:", section,
		    name, model);
	return true;
}

ThreadSettings
source_settings(const char *name, const json_t *options)
{
	return (ThreadSettings){ .source = name,
		.tools = json_object_get(options, "tools"),
		.model = field_str(options, "model"),
		.limits = json_object_get(options, "limits") };
}
