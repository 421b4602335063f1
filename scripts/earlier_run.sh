# shellcheck shell=bash
# Empties --out of an earlier run before the set-up, which may fail or be killed. Otherwise `compare`,
# or a CI system, would take that run's verdict for this one's. The program does the same, by the
# same rules, in harness/cli/earlier_run.cpp and harness/report/own_files.cpp.

# is_own_file FILE: succeeds if wavecheck wrote it, which its first bytes show.
is_own_file() {
  local opening
  [[ -f $1 && -r $1 ]] || return 1
  opening=$(head --bytes 4096 -- "$1" | tr -d '\0')
  case ${1##*/} in
    compare.md) [[ $opening == '## Test plan'* ]] ;;
    summary.md) [[ $opening == '## wavecheck on '* ]] ;;
    junit.xml) [[ $opening == '<?xml'*'<testsuites name="wavecheck '* ]] ;;
    report.html) [[ $opening == '<!DOCTYPE html>'*' wavecheck</title>'* ]] ;;
    report.json | faults.json) [[ $opening == '{'*'"format": '*'"wavecheck": "'* ]] ;;
    journal.jsonl) [[ $opening == '{"format":'*',"plan":'* ]] ;;
    coverage.info)
      is_own_file "${1%/*}/journal.jsonl" &&
        [[ $(head --lines 1 -- "${1%/*}/journal.jsonl") == *'"coverage":true'* ]]
      ;;
  esac
}

# is_own_case_file FOLDER FILE: succeeds if it is that of a finding in the folder's report.
is_own_case_file() {
  local note
  [[ -f $2 && ${2##*/} =~ -[0-9]{1,6}\.json$ ]] || return 1
  [[ ${2%-*} == *-"$(sed -n 's/.*"kind":"\([^"]*\)".*/\1/p' -- "$2" | tail --lines 1)" ]] || return 1
  note=$(sed -n 's/^ *"note": //p' -- "$2")
  [[ -n $note ]] && grep -qF -- "\"message\": ${note%,}" "$1/report.json"
}

# own_run_files FOLDER: prints the run's files, each before those that vouch for it.
own_run_files() {
  local name file
  if is_own_file "$1/report.json"; then
    for file in "$1"/cases/*.json; do
      if is_own_case_file "$1" "$file"; then echo "cases/${file##*/}"; fi
    done
  fi
  for name in journal.jsonl report.json; do
    is_own_file "$1/$name" || continue
    sed -n 's|.*"file": \?"\(tensors/[^"/]*\.safetensors\)".*|\1|p' -- "$1/$name"
  done | sort --unique
  for name in coverage.info compare.md summary.md junit.xml report.html report.json journal.jsonl; do
    if is_own_file "$1/$name"; then echo "$name"; fi
  done
}

# is_among PATH OTHER...
is_among() {
  local other
  for other in "${@:2}"; do [[ ! $1 -ef $other ]] || return 0; done
  return 1
}

# set_aside COMMAND FOLDER SPARED...
set_aside() {
  local out=$2 number=1 names=() name file
  if [[ $1 != faults ]]; then
    mapfile -t names < <(own_run_files "$out")
  elif is_own_file "$out/faults.json"; then
    names=(faults.json)
  fi
  while [[ -e $out/earlier-$number || -L $out/earlier-$number ]]; do number=$((number + 1)); done
  local earlier=$out/earlier-$number
  for name in "${names[@]}"; do
    file=$out/$name
    [[ -f $file ]] || continue
    if [[ $name == */* ]] && { is_among "$file" "${@:3}" || is_among "${file%/*}" "${@:3}"; }; then
      continue
    fi
    { mkdir -p -- "$(dirname -- "$earlier/$name")" && mv -- "$file" "$earlier/$name"; } ||
      die "cannot move an earlier run's files to $earlier"
    if [[ $name == */* ]]; then rmdir -- "${file%/*}" 2>/dev/null || true; fi
  done
  if [[ -d $earlier ]]; then say "an earlier run's files were moved to $earlier"; fi
}

# clear_out_folder WORD...: takes the program's arguments.
clear_out_folder() {
  local command=${1-} out='' named=() resumes=false previous='' word lock
  case $command in run | replay | merge | faults) ;; *) return 0 ;; esac
  for word in "${@:2}"; do
    if [[ $previous == --out ]]; then
      out=$word
    else
      case $word in
        -h | --help) return 0 ;;
        --out) ;;
        --out=*) out=${word#*=} ;;
        --resume | --resume=*) resumes=true ;;
        --*=*) named+=("${word#*=}") ;;
        *) named+=("$word") ;;
      esac
    fi
    previous=$word
  done
  [[ -d $out && -r $out && -w $out ]] || return 0
  if [[ $out == -* ]]; then out=./$out; fi
  if $resumes && [[ -f $out/journal.jsonl ]]; then return 0; fi
  if [[ $command == merge ]]; then
    for word in "${named[@]}"; do
      if is_among "$word" "$out" "$out/journal.jsonl" "$out/report.json"; then return 0; fi
    done
  fi
  # A folder that is busy is left to the program to refuse. Some file systems have no locks.
  local -r busy=99
  local status=0
  exec {lock}<"$out"
  flock --nonblock --conflict-exit-code "$busy" "$lock" 2>/dev/null || status=$?
  if ((status != busy)); then LC_ALL=C set_aside "$command" "$out" "${named[@]}"; fi
  exec {lock}<&-
}
