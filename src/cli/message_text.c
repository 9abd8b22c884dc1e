#include "cli/message_text.h"

#include <unistd.h>

#include "base/text.h"
#include "markdown/styled.h"

Message
message_text_from_record(const json_t *record)
{
	return (Message){ .id = field_str(record, "id") ?: "",
		.text = field_str(record, "text") ?: "",
		.markdown = field_bool(record, "markdown"),
		.files = json_object_get(record, "files"),
		.saw = json_object_get(record, "saw") };
}

char *
message_text_body(const Message *message)
{
	if (!message->markdown || !isatty(STDOUT_FILENO))
		return g_strchomp(text_plain(message->text));
	g_autoptr(StyledText) styled = styled_from_markdown(message->text);
	if (cli_columns())
		styled_wrap(styled, cli_columns() - 1);
	return styled_render(
	    styled, *cli_style(STYLE_BOLD) ? styled_write_ansi : styled_write_plain);
}

char *
message_text_footer(const Cli *cli, const Message *message)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	for (size_t i = 0; i < json_array_size(message->files); i++)
		g_string_append_printf(lines, "file: %s/%s\n", cli->path,
		    json_string_value(json_array_get(message->files, i)) ?: "");
	g_autofree char *saw = message_saw_line(message->saw);
	if (saw)
		g_string_append_printf(lines, "%s\n", saw);
	return text_plain(lines->str);
}
