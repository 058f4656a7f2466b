// Each script passes the words up to the cursor to `belay __complete`, which prints a line for each candidate: the whole
// word, a tab and a description. With no candidate, the shell completes file names.
export const scripts = {
  bash: `_belay() {
  local line=\${COMP_LINE:0:COMP_POINT} words candidate
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=('')
  # Bash splits a word at = and @, and replaces only its last part.
  local word=\${words[\${#words[@]} - 1]}
  local kept=\${word%"$2"}
  COMPREPLY=()
  while IFS=$'\\t' read -r candidate _; do
    COMPREPLY+=("\${candidate#"$kept"}")
  done < <(command "\${1/#\\~/$HOME}" __complete "\${words[@]:1}" 2>/dev/null </dev/null)
}
complete -o default -F _belay belay
`,
  zsh: `#compdef belay
_belay() {
  local line
  local -a candidates
  command \${~words[1]} __complete "\${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null </dev/null | while IFS= read -r line; do
    candidates+=("\${\${\${line//:/\\\\:}/$'\\t'/:}%:}")
  done
  if (( $#candidates )); then
    _describe belay candidates
  else
    compset -P '--*='
    _files
  fi
}
if [[ $funcstack[1] == _belay ]]; then _belay; else compdef _belay belay; fi
`,
  fish: `function __belay_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l candidates (command $words[1] __complete $words[2..] "$word" 2>/dev/null </dev/null)
    if set -q candidates[1]
        printf '%s\\n' $candidates
    else
        __fish_complete_path "$word"
    end
end
complete -c belay -f -a '(__belay_complete)'
`,
} as const;
