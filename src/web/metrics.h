/*
 * metrics.h - a desk's figures in the text format of Prometheus.
 *
 * They are numbers only: no label holds anything but a state or a route's name.
 */
#pragma once

#include "base/json.h"

#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/*
 * figures is an overview of state/overview.h, with three more members:
 *
 *	count      {NAME: total}, the rows that desk_count() keeps
 *	webhooks   {ROUTE: {STATUS: deliveries}}
 *	oldest_request_seconds
 */
char *metrics_render(const json_t *figures);

/* A list counts as its length, and what is missing as 0. */
double metrics_number(const json_t *value);

/* Adds the series that metrics_render() makes of the figure at path. */
void metrics_add(GString *out, const char *path, double number);

void metrics_describe(GString *out, const char *name, const char *help);
void metrics_sample(GString *out, const char *name, const char *labels, double number);
