/*
 * more_tools.h - keep the prompt small however many tools a desk has.
 *
 * Past a budget, tools give way to one, which lists their names. Their descriptions come
 * as its results, so a session's list of tools never changes and its cache holds.
 */
#pragma once

#include "agent/indirect_call.h"
#include "daemon/tools/call.h"

/* What a prompt has of these offers: all, if those of the Tools are within the budget. */
json_t *more_tools_offer(const GPtrArray *tools, const json_t *offers);

/* Finishes a call of more_tools that stands for no other, from what its thread has. */
void more_tools_describe(Call *call, const json_t *offers);
