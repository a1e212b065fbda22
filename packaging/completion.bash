# shellcheck shell=bash
# Completion for afdo. Commands and options come from its own help, so they are never out of date.

_afdo() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local command=${COMP_WORDS[1]} choices index
  COMPREPLY=()
  for ((index = 2; index < COMP_CWORD; index++)); do
    [[ ${COMP_WORDS[index]} == -- ]] || continue
    if declare -F _command_offset >/dev/null; then
      _command_offset $((index + 1))
    fi
    return 0
  done
  if [[ $word == = ]]; then
    word=
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  if ((COMP_CWORD == 1)); then
    choices="$("$1" --help | sed -nE 's/^  ([a-z]+) .*/\1/p') --help --version"
  elif [[ $previous == --format ]]; then
    choices="extbinary text gcov"
  elif [[ $previous == --gcov-version ]]; then
    choices="1 2"
  elif [[ $previous == --layout ]]; then
    choices="context nested flat"
  elif [[ $previous == --conflicts ]]; then
    choices="fail heaviest"
  elif [[ $previous == --sampler ]]; then
    choices="software perf"
  elif [[ $previous == --loader ]]; then
    choices="afdo llvm"
  elif [[ $previous == --linker ]]; then
    choices="lld gold bfd"
  elif [[ $previous == --top ]]; then
    choices="all"
  elif [[ $word == -* ]]; then
    choices="$("$1" "$command" --help 2>/dev/null | sed -nE 's/^ +(-., )?(--[a-z0-9-]+).*/\2/p') --help"
  elif [[ $command == flags && $previous != --profile && $previous != --order && $previous != --clusters ]]; then
    choices="clang ldc rustc"
  fi
  mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
}

complete -o default -F _afdo afdo
