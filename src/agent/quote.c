#include "agent/quote.h"

#include "agent/thread.h"
#include "memory/quotation.h"

void
owner_message_init(OwnerMessage *message)
{
	*message =
	    (OwnerMessage){ json_array(), json_array(), json_array(), false, false };
}

void
owner_message_clear(OwnerMessage *message)
{
	json_decref(message->texts);
	json_decref(message->quoted);
	json_decref(message->questions);
}

void
owner_message_end(OwnerMessage *message)
{
	json_array_clear(message->texts);
	json_array_clear(message->quoted);
	json_array_clear(message->questions);
	message->swapped = message->passed = false;
}

void
owner_message_apply(OwnerMessage *message, const json_t *record)
{
	json_array_extend(message->texts, json_object_get(record, "owner"));
	json_array_extend(message->questions, json_object_get(record, "questions"));
	json_array_extend(message->quoted, json_object_get(record, "quoted"));
	message->swapped = field_bool(record, "swapped") ||
	    (message->swapped && !json_object_get(record, "owner"));
	message->passed |= field_bool(record, "passed");
}

json_t *
quote_unspent(const Thread *thread)
{
	const OwnerMessage *message = &thread->session.message;
	json_t *sentences = quotation_sentences(message->texts);
	for (size_t i = json_array_size(sentences); i-- > 0;)
		if (strings_have(
		        message->quoted, json_string_value(json_array_get(sentences, i))))
			json_array_remove(sentences, i);
	return sentences;
}

json_t *
quote_take(const Thread *thread, const char *text)
{
	g_autoptr(json_t) unspent = thread ? quote_unspent(thread) : NULL;
	return quotation_match(text, unspent);
}
