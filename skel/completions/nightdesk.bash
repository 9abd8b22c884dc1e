# Commands and options come from --help, so there is no second list to keep.
_nightdesk() {
	local word=${COMP_WORDS[COMP_CWORD]} command='' words='' i
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		-d | --desk) ((++i < COMP_CWORD)) || return ;;
		-*) ;;
		*) command=${command:-${COMP_WORDS[i]}} ;;
		esac
	done
	if [[ -z $command ]]; then
		words=$("$1" --help | awk '/^  /{print $1}')
	elif [[ $word == -* ]]; then
		words=$("$1" "$command" --help 2>/dev/null | grep -oE '^  (-., )?--[a-z-]+' | grep -oE -- '--.*')
	elif [[ $command =~ ^(approve|reject|answer|pending)$ ]]; then
		words=$("$1" pending --json 2>/dev/null | awk -F'"' '/^    "id"/{print $4}')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _nightdesk nightdesk
