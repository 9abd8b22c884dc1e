/*
 * json_lead.h - read the first member of a row or record, without parsing the rest.
 *
 * Thread rows lead with their state and records with their type, so that the many
 * which a reader does not want cost next to nothing.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* text is an object from json_to_text(); key and word need no escaping. */
bool json_leads_with(const char *text, size_t size, const char *key, const char *word);
