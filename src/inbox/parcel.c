#include "inbox/parcel.h"

#include <string.h>

#include "base/error.h"

#define MAX_PARTS 1000

ParcelPart *
parcel_part_new(const char *name, GBytes *bytes)
{
	ParcelPart *part = g_new(ParcelPart, 1);
	*part = (ParcelPart){ .name = name ? g_utf8_make_valid(name, -1) : NULL,
		.bytes = g_bytes_ref(bytes) };
	return part;
}

void
parcel_part_free(void *data)
{
	ParcelPart *part = data;
	g_free(part->name);
	g_bytes_unref(part->bytes);
	g_free(part);
}

bool
parcel_check_parts(size_t count, GError **err)
{
	return count <= MAX_PARTS ||
	    fail(err, EX_DATAERR, "more than %d attachments; send an archive of them",
	        MAX_PARTS);
}

GString *
parcel_pack(json_t *fields, const GPtrArray *parts)
{
	g_autoptr(json_t) header = json_copy(fields);
	json_t *list = json_array();
	json_object_set_new(header, "parts", list);
	for (guint i = 0; i < parts->len; i++) {
		const ParcelPart *part = parts->pdata[i];
		json_array_append_new(list,
		    json_pack("{ss* sI}", "name", part->name, "size",
		        (json_int_t)g_bytes_get_size(part->bytes)));
	}

	GString *out = g_string_new(NULL);
	json_append_text(out, header);
	g_string_append_c(out, '\n');
	for (guint i = 0; i < parts->len; i++) {
		GBytes *bytes = ((const ParcelPart *)parts->pdata[i])->bytes;
		g_string_append_len(
		    out, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
	}
	return out;
}

GPtrArray *
parcel_unpack(GBytes *bytes, json_t **fields, GError **err)
{
	size_t size = 0;
	const char *start = g_bytes_get_data(bytes, &size);
	const char *newline = size ? memchr(start, '\n', size) : NULL;
	*fields = newline ? json_from_outside(start, newline - start, NULL) : NULL;
	const json_t *list = json_object_get(*fields, "parts");
	if (!parcel_check_parts(json_array_size(list), err))
		return NULL;

	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(parcel_part_free);
	size_t at = newline ? newline + 1 - start : 0;
	for (size_t i = 0; i < json_array_size(list); i++) {
		size_t length = field_int(json_array_get(list, i), "size");
		if (length > size - at)
			break;
		g_autoptr(GBytes) slice = g_bytes_new_from_bytes(bytes, at, length);
		g_ptr_array_add(parts,
		    parcel_part_new(field_str(json_array_get(list, i), "name"), slice));
		at += length;
	}
	if (!list || parts->len != json_array_size(list) || at != size) {
		fail(err, EX_DATAERR,
		    "not a whole parcel, as 'nightdesk send' writes them");
		return NULL;
	}
	return g_steal_pointer(&parts);
}
