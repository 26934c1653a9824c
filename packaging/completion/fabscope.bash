# shellcheck shell=bash
# The words come from the program, so they match the parts that are built in.
_fabscope() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=
	local program=${COMP_WORDS[0]/#\~/$HOME} command=${COMP_WORDS[1]}

	# bash splits --option=value into three words.
	if [ "$word" = = ]; then
		word=
	elif [ "$previous" = = ]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	case "$COMP_CWORD $command $previous $word" in
	"1 "*) words="--help --version $("$program" --help | sed -n 's/^  \([a-z]\{1,\}\) .*/\1/p')" ;;
	*" $previous -"*) words=$("$program" "$command" --list-options 2>/dev/null | grep -o '^--[^ ]*') ;;
	*" --ca $word") words=$(command ls /sys/class/infiniband 2>/dev/null) ;;
	*" --instance $word") words=$("$program" perfmgr --list-words 2>/dev/null) ;;
	"2 export "* | *" report -o "* | *" report --output "* | *" history --kind "* | [24]" console "[!-]*)
		words=$("$program" "$command" --list-words)
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word" | sort -u)
}
complete -o default -F _fabscope fabscope
