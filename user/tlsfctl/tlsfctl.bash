# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# Completion for tlsfctl(8), on the bash-completion package.

# Asking would load the module, which a tab key should not.
_tlsfctl_arenas()
{
	[ ! -d /sys/module/tlsf ] || tlsfctl arena show 2>/dev/null | awk 'NR > 1 { print $2 }'
}

# _tlsfctl_choices OPERAND...: what may follow those words.
_tlsfctl_choices()
{
	case $prev in
	--arena) _tlsfctl_arenas; return ;;
	--threads | --ops | --seconds | --seed | --sizes | --cpus | --burst | --granule) return ;;
	esac
	case $#:$1:$2:$prev in
	0:*) echo arena stress record fit replay monitor metrics --json --help --version ;;
	1:arena:*) echo show add set del verify trim map classes owners ;;
	2:arena:add:*) ;;
	2:arena:* | 1:record:* | 1:monitor:*) _tlsfctl_arenas ;;
	*:size | *:max | *:max_size | *:reserve | *:fail-every) ;;
	*:arena:add:*) echo size max max_size reserve strict zero debug ;;
	*:arena:set:*) echo size max max_size reserve fail-every ;;
	*:stress:*) echo --arena --threads --ops --seconds --seed --sizes ;;
	*:record:*) echo --seconds --wait ;;
	*:fit:*) echo --granule ;;
	*:replay:*) echo --arena --atomic --cpus --burst ;;
	esac
}

_tlsfctl()
{
	# shellcheck disable=SC2034
	local cur prev words cword word operands=()

	_init_completion -n : || return
	for word in "${words[@]:1:cword-1}"; do
		[[ $word == -* ]] || operands+=("$word")
	done
	if [[ ${operands[0]} =~ ^(fit|replay)$ && $cur != -* && $prev != --@(arena|granule) ]]; then
		_filedir
	else
		mapfile -t COMPREPLY < <(compgen -W "$(_tlsfctl_choices "${operands[@]}")" -- "$cur")
		__ltrim_colon_completions "$cur"
	fi
}

complete -F _tlsfctl tlsfctl
