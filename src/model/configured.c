#include "model/configured.h"

#include "base/error.h"

bool
configured_models_check(Config *config, GError **err)
{
	g_autofree char *named = g_strdup_printf(
	    "{\"type\": \"object\", \"additionalProperties\": %s}", model_schema);
	if (!config_get(config, "model"))
		return fail(err, EX_CONFIG,
		    CONFIG_FILE
		    " names no model; set a key or start a model server, then run 'nightdesk init' again");
	if (!yaml_check(config->yaml, "model", model_schema, err) ||
	    !yaml_check(config->yaml, "models", named, err))
		return false;

	if (!model_check(config_get(config, "model"), "model", err))
		return yaml_blame(config->yaml, err);
	const char *name;
	json_t *options;
	json_object_foreach(config_get(config, "models"), name, options) {
		g_autofree char *path = g_strconcat("models.", name, NULL);
		if (!model_check(options, path, err))
			return yaml_blame(config->yaml, err);
	}
	return true;
}

static void
add_warning(json_t *warnings, json_t *options, int root)
{
	g_autoptr(Model) model = model_new(options, root);
	g_autofree char *warning = model_price_warning(model);
	if (warning)
		strings_add(warnings, warning);
}

json_t *
configured_price_warnings(Config *config, int root)
{
	json_t *warnings = json_array(), *options;
	if (!config || !configured_models_check(config, NULL))
		return warnings;
	add_warning(warnings, config_get(config, "model"), root);
	const char *name;
	json_object_foreach(config_get(config, "models"), name, options)
		add_warning(warnings, options, root);
	return warnings;
}
