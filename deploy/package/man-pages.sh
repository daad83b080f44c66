#!/usr/bin/env bash
# usage: man-pages.sh BIN_DIR OUTPUT_DIR
# Makes a page for each program and subcommand from its --help, so that the two cannot differ.
set -euo pipefail
bin=$1 output=$2
mkdir -p "$output"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
version=$("$bin/typesight" --version)

# page NAME SEE_ALSO COMMAND...
page() {
  local name=$1 see_also=$2
  shift 2
  "$@" --help >"$scratch/help"
  # help2man wants the usage first, *Headings*, and two spaces between a term and its text.
  {
    grep '^Usage:' "$scratch/help"
    sed -E '/^Usage:/d
      s/^([A-Z].*):$/*\1*\n/
      s/^(  -[a-z]),/\1, /
      s/ (Excludes|Needs): (--[a-z-]+ ?)+//g' "$scratch/help" |
      sed -zE 's/\n {20,}/  /g'
  } >"$scratch/text"
  printf '#!/bin/sh\ncat "%s"\n' "$scratch/text" >"$scratch/$name"
  chmod +x "$scratch/$name"
  printf '[SEE ALSO]\n%s\n' "$see_also" >"$scratch/extra"
  help2man --no-info --name "$(head -1 "$scratch/help")" --version-string "${version#* }" \
    --source "$version" --include "$scratch/extra" "$scratch/$name" |
    gzip -9n >"$output/$name.1.gz"
}

related='typesightd(1)'
for command in $("$bin/typesight" --help | sed -nE 's/^  ([a-z][a-z-]*)  .*/\1/p'); do
  page "typesight-$command" 'typesight(1)' "$bin/typesight" "$command"
  related+=", typesight-$command(1)"
done
page typesight "$related" "$bin/typesight"
page typesightd 'typesight(1)' "$bin/typesightd"
