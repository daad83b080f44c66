#compdef typesight typesightd
# Completes both programs from their --help. Anything else is a file.

local -a command=($words[1]) lines choices
[[ $service == typesight ]] && ((CURRENT > 2)) && command+=($words[2])
lines=(${(f)"$($command --help 2>/dev/null)"})

if [[ $PREFIX == -* ]]; then
  choices=(${(M)${lines##  (-?,|)}##--[a-z0-9-]##})
  compadd -a choices
elif [[ $service == typesight ]] && ((CURRENT == 2)); then
  choices=(${${${(M)lines:#  [a-z]*  *}#  }/  ##/:})
  _describe command choices
else
  _files
fi
