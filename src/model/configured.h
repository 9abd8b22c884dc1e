/*
 * configured.h - the config's model: and models: sections.
 */
#pragma once

#include "base/config.h"
#include "model/model.h"

bool configured_models_check(Config *config, GError **err);

/* What model_price_warning() says of each. Empty unless config is sound. */
json_t *configured_price_warnings(Config *config, int root);
