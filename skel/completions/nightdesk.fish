# Commands and options come from --help, so there is no second list to keep.
function __nightdesk_command
    argparse -i d/desk= -- (commandline -opc) 2>/dev/null
    set -l words (string match -v -- '-*' $argv)
    set -q words[2]; and echo $words[2]
end

function __nightdesk_options
    nightdesk (__nightdesk_command) --help 2>/dev/null |
        string replace -rf '^  (?:-., )?(--[a-z-]+).*?  +' '$1'\t
end

complete -c nightdesk -s d -l desk -xa '(__fish_complete_directories)' -d 'The desk'
complete -c nightdesk -n 'not __nightdesk_command' \
    -fa '(nightdesk --help | string replace -rf "^  ([a-z]+) +" "\$1"\t)'
complete -c nightdesk -n '__nightdesk_command; and string match -q -- "-*" (commandline -ct)' \
    -fa '(__nightdesk_options)'
complete -c nightdesk -n '__fish_seen_subcommand_from approve reject answer pending' \
    -fa '(nightdesk pending --json 2>/dev/null | string replace -rf "^    \"id\": \"(.*)\",?" "\$1")'
