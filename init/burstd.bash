# bash completion for burstd

_burstd() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices

	# With no reply, file names are offered.
	[[ $previous == -c || $previous == -f ]] && return
	case $COMP_CWORD:${COMP_WORDS[1]} in
	1:*) choices="run check plan status why import --help --version" ;;
	*:run) choices="-c --dry-run" ;;
	*:check) choices="-c --offline" ;;
	*:plan | *:why) choices="-c -f --live --cluster --json" ;;
	*:status) choices="-c --json" ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _burstd burstd
