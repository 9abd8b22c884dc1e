/*
 * figures.h - the numbers that the fleet keeps of each desk, and adds up.
 */
#pragma once

#include "base/json.h"

#define FIGURE_COUNT 14

typedef struct {
	double values[FIGURE_COUNT];
} Figures;

/* From the figures in a sleep file. What no desk could truly report counts as 0. */
Figures figures_read(const json_t *reported);

void figures_add(Figures *sum, const Figures *more);

/* In the text format of Prometheus. */
void figures_render(const Figures *figures, GString *out);
