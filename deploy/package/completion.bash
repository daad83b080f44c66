# shellcheck shell=bash
# Completes typesight and typesightd from their --help. Anything else is a file.

_typesight() {
  local program=$1 word=$2 previous=$3 command=("$1") choices
  if [[ $program != *typesightd ]] && ((COMP_CWORD > 1)); then command+=("${COMP_WORDS[1]}"); fi
  local help
  help=$("${command[@]}" --help 2>/dev/null)

  if [[ $word == -* ]]; then
    choices=$(sed -nE 's/^  (-[a-z],)?(--[a-z0-9-]+).*/\2/p' <<<"$help")
  elif [[ $previous =~ ^--[a-z0-9-]+$ ]]; then
    choices=$(sed -nE "s/^  $previous [^ {]*\{([^}]*)\}.*/\1/p" <<<"$help" | tr , ' ')
  elif ((COMP_CWORD == 1)); then
    choices=$(sed -nE 's/^  ([a-z][a-z-]*)  .*/\1/p' <<<"$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
}

complete -o default -F _typesight typesight typesightd
