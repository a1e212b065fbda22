# shellcheck shell=bash
# Completion for afdo. The build fills in the words from the commands' tables of options.

# Prints the words for "commands", "COMMAND options", "COMMAND operands" or "COMMAND value OPTION".
# Fails for an option that takes no value.
_afdo_words() {
  case "$*" in
  commands)
    # %names
    echo '--help --version'
    ;;
  # %commands
  *) return 1 ;;
  esac
}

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
    choices=$(_afdo_words commands)
  elif choices=$(_afdo_words "$command" value "$previous"); then
    : # with no choices, bash completes files
  elif [[ $word == -* ]]; then
    choices=$(_afdo_words "$command" options)
  else
    choices=$(_afdo_words "$command" operands)
  fi
  mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
}

complete -o default -F _afdo afdo
