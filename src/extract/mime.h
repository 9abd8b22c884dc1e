/*
 * mime.h - a mail message as text, attachments and the headers that route it.
 *
 * For nightdesk-extract alone.
 */
#pragma once

#include "extract/document.h"

/*
 * {text, id, references, sender, origin, attachments: [{name, size}]}, as in
 * MailMessage of extract.h. The attachments' bytes are appended to files, in order.
 * A NUL follows bytes. Of reading, only the converters, deadline and missing count.
 */
json_t *mime_read(GBytes *bytes, const Reading *reading, GByteArray *files, GError **err);
