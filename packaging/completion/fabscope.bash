# shellcheck shell=bash
# Commands and options come from the program's help, so they match the parts that are built in.
_fabscope() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=
	local program=${COMP_WORDS[0]/#\~/$HOME} command=${COMP_WORDS[1]}

	if [ "$COMP_CWORD" -eq 1 ]; then
		words="--help --version $("$program" --help | sed -n 's/^  \([a-z]\{1,\}\) .*/\1/p')"
	elif [ "$previous" = --ca ]; then
		words=$(command ls /sys/class/infiniband 2>/dev/null)
	elif [[ $word == -* ]]; then
		words="--help $("$program" "$command" --help 2>/dev/null | grep -oE -- '--[a-zA-Z][-_a-zA-Z0-9]*')"
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word" | sort -u)
}
complete -o default -F _fabscope fabscope
