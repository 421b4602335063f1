#!/usr/bin/env bash
# slurm.sh DIR [OPTION...]: submits `wavecheck run OPTION...` as a Slurm array. See docs/reference/shards.md.
#
#   examples/nightly/slurm.sh "nights/$(date +%F)" --tier nightly --time 3000 --keep nights/kept
#
# It submits itself three times: to build, as the array, and to merge into DIR/merged. Called again
# with the same words, it completes the shards that were stopped. The nodes must share DIR, the
# current folder and wavecheck's build.
#
#   WAVECHECK_SHARDS   how many tasks (4)
#   WAVECHECK          the program (this checkout's, or else the one on PATH)
#
# Edit the lines below for your cluster, or set SBATCH_PARTITION, SBATCH_GPUS, SBATCH_TIMELIMIT and
# the like. The build and the merge ask for the same nodes, since a build suits one kind of machine.
#
#SBATCH --nodes=1
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=64G
#SBATCH --time=2:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --export=ALL
set -euo pipefail

# SIGTERM comes this long before the time limit, so that a shard can write its report.
readonly notice_seconds=120
# The build job imports the target first, which may compile an extension.
readonly import_seconds=1800

refuse() {
  echo "slurm.sh: $*" >&2
  exit 2
}

# pick NAME... -- WORD...: sets `picked` to those options among the words, as NAME=VALUE.
pick() {
  local names=' ' word previous=''
  while [[ $1 != -- ]]; do names+="$1 " && shift; done
  picked=()
  for word in "${@:2}"; do
    if [[ $names == *" $previous "* ]]; then
      picked+=("$previous=$word")
    elif [[ $word == --*=* && $names == *" ${word%%=*} "* ]]; then
      picked+=("$word")
    fi
    previous=$word
  done
}

# `exec`, because Slurm's notice goes to this very process.
run_job() {
  local job=$1 folder=$2 shards=() shard
  shift 2
  case $job in
    build)
      pick --target --device -- "$@"
      exec "$WAVECHECK" doctor --warm-timeout "$import_seconds" "${picked[@]}"
      ;;
    shard) exec "$WAVECHECK" run "$@" --out "$folder/shard-$SLURM_ARRAY_TASK_ID" --resume ;;
    merge)
      pick --keep -- "$@"
      for ((shard = 1; shard <= WAVECHECK_SHARDS; shard++)); do shards+=("$folder/shard-$shard"); done
      exec "$WAVECHECK" merge "${shards[@]}" --out "$folder/merged" "${picked[@]}"
      ;;
  esac
}

if [[ ${1-} == --job ]]; then run_job "${@:2}"; fi

[[ -n ${1-} && $1 != -* ]] || refuse "usage: slurm.sh DIR [options of wavecheck run]"
command -v sbatch >/dev/null || refuse "there is no sbatch on PATH"
script=$(readlink -f "${BASH_SOURCE[0]}")
folder=$(realpath --canonicalize-missing -- "$1")
shift
[[ $folder != *\\* ]] || refuse "Slurm cannot name logs in a folder with a backslash"
pick --out --shard --resume -- "$@" ''
((${#picked[@]} == 0)) || refuse "${picked[0]%%=*} is this script's to set"

export WAVECHECK_SHARDS=${WAVECHECK_SHARDS:-4}
[[ $WAVECHECK_SHARDS =~ ^[1-9][0-9]*$ ]] || refuse "WAVECHECK_SHARDS takes a whole number from 1"
if [[ -z ${WAVECHECK-} ]]; then
  WAVECHECK=${script%/*}/../../wavecheck
  [[ -f $WAVECHECK ]] || WAVECHECK=wavecheck
fi
command -v "$WAVECHECK" >/dev/null || refuse "there is no program '$WAVECHECK'; set WAVECHECK"
export WAVECHECK
mkdir -p "$folder/logs"

# All shards need one seed, and so does a second call. The release tier has its own.
pick --seed --tier -- "$@"
if [[ " ${picked[*]} " != *" --seed="* && " ${picked[*]} " != *" --tier=release "* ]]; then
  [[ -s $folder/seed ]] || od -An -N4 -tu4 /dev/urandom | tr -d ' ' >"$folder/seed"
  set -- "$@" --seed "$(<"$folder/seed")"
  echo "seed $(<"$folder/seed")"
fi
options=("$@")

# submit JOB LOG SBATCH_OPTION...: prints the job's number.
submit() {
  sbatch --parsable --job-name "wavecheck-$1" --output "${folder//%/%%}/logs/$2.log" "${@:3}" \
    "$script" --job "$1" "$folder" "${options[@]}" | cut -d ';' -f 1
}

build=$(submit build build)
array=$(submit shard shard-%a --array "1-$WAVECHECK_SHARDS" --dependency "afterok:$build" \
  --kill-on-invalid-dep=yes --signal "B:TERM@$notice_seconds")
# A shard with findings exits with 1, so the merge must not wait for success.
merge=$(submit merge merge --dependency "afterany:$array")
echo "build job $build"
echo "array job $array"
echo "merge job $merge, whose exit status is the run's; it writes $folder/merged"
