#!/usr/bin/env bash
# Runs examples/nightly/slurm.sh on a real one-node Slurm. It needs root, and is not in the default
# suite. The daemons get namespaces of their own: their only network is a private loopback, and none
# can outlive this script. The node's GPUs are names only, and the cases run on the emulator.
set -euo pipefail

root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../..
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
readonly example=$root/examples/nightly/slurm.sh
readonly program=${WAVECHECK:-$root/wavecheck}
readonly run=(--target fault:rope-expanded-grad --op rope_cached --op rope --device emu:gfx942
  --no-fixtures --jobs 1 --cases 120)
readonly patience_seconds=600

if [[ ${1-} != --inside ]]; then
  ((EUID == 0)) || die "Slurm's daemons need root"
  mapfile -t packages < <(missing_packages slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client \
    munged:munge ip:iproute2 jq:jq)
  # Installing them may start them as services, which is not for a test to do.
  ((${#packages[@]} == 0)) || die "first run: apt-get install ${packages[*]}"
  "$program" doctor "${run[@]:0:2}" --device emu:gfx942
  scratch=$(mktemp --directory)
  trap 'rm -rf "$scratch"' EXIT
  chmod 755 "$scratch" # munged insists.
  unshare --net --uts --pid --fork --kill-child --mount-proc "$0" --inside "$scratch"
  exit
fi
readonly scratch=$2
cd "$scratch"

fail() {
  tail -n 15 ./*.log ./*/logs/* >&2 || true
  say "FAILED: $*"
  exit 1
}

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + patience_seconds))
  until "${@:2}" &>/dev/null; do
    ((SECONDS < deadline)) || fail "gave up waiting until $1"
    sleep 0.1
  done
}

start_slurm() {
  hostname localhost
  ip link set lo up
  # Slurm resolves no name on a machine whose only address is 127.0.0.1.
  ip address add 127.0.0.2/8 dev lo
  mkdir state spool
  mungekey --create --keyfile "$scratch/munge.key"
  munged --foreground --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
    --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed" &>munged.log &
  await "munged listens" test -S munge.socket

  for gpu in 0 1 2 3; do ln -s /dev/null "gpu$gpu"; done
  echo "Name=gpu File=$scratch/gpu[0-3]" >gres.conf
  export SLURM_CONF=$scratch/slurm.conf
  cat >"$SLURM_CONF" <<END
ClusterName=wavecheck
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket,cred_expire=5
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=3600
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=32 RealMemory=262144 Gres=gpu:4
PartitionName=all Nodes=localhost Default=YES State=UP
END
  slurmctld -D &>slurmctld.log &
  slurmd -D &>slurmd.log &
  await "the node is idle" node_is_idle
}

node_is_idle() { [[ $(sinfo --noheader --format %t) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
has_cases() { (($(grep -c '^\[' "$1/journal.jsonl") >= 3)) || queue_is_empty; }
job_field() { scontrol --oneliner show job "$1" | grep -oP " $2=\K\S+"; }
outcome() { jq --sort-keys '{complete, summary, results, findings}' "$1/report.json"; }

# submit FOLDER OPTION...: sets `array` and `merge`.
submit() {
  "$example" "$@" | tee submitted.log
  array=$(grep -oP '^array job \K\d+' submitted.log)
  merge=$(grep -oP '^merge job \K\d+' submitted.log)
}

expect_merge_status() {
  await "the jobs end" queue_is_empty
  [[ $(job_field "$merge" ExitCode) == "$1:0" ]] ||
    fail "the merge ended with $(job_field "$merge" ExitCode), not with $1"
}

expect_stopped_report() {
  [[ $(jq '.complete == false and .summary.cases > 0' "$1/report.json") == true ]] ||
    fail "$1 has no report of what finished"
}

start_slurm
readonly night="$scratch/50% of a night"

say "one task is requeued, one is cancelled, and one gets the notice of its time limit"
submit "$night" "${run[@]}" --keep "$scratch/kept findings"
requeue() { scontrol requeue "$1"; }
# Slurm looks at time limits twice a minute, so this sends what it would.
give_notice() { scancel --batch --signal TERM "$1"; }
task=0
disturbers=()
for disturb in requeue scancel give_notice; do
  ((++task))
  { await "shard $task has cases" has_cases "$night/shard-$task" && "$disturb" "${array}_$task"; } &
  disturbers+=($!)
done
for disturber in "${disturbers[@]}"; do wait "$disturber" || fail "a task ended undisturbed"; done
await "the jobs end" queue_is_empty
[[ $(job_field "${array}_1" Restarts) == 1 ]] || fail "task 1 was not requeued"
[[ $(jq '.complete and (.invocations | length) == 2' "$night/shard-1/report.json") == true ]] ||
  fail "task 1 did not resume"
expect_stopped_report "$night/shard-2"
expect_stopped_report "$night/shard-3"
cat "$night/logs/merge.log"
[[ $(job_field "$merge" ExitCode) != 0:0 ]] || fail "the merge of stopped shards passed"
[[ $(jq .complete "$night/merged/report.json" 2>/dev/null) != true ]] ||
  fail "the merge of stopped shards is called complete"

say "a second call completes them"
submit "$night" "${run[@]}" --keep "$scratch/kept findings"
expect_merge_status 1
"$program" run "${run[@]}" --seed "$(<"$night/seed")" --out whole &>whole.log || true
[[ $(jq '.complete and (.findings | length) > 0' whole/report.json) == true ]] ||
  fail "the unsharded run did not find the fault"
diff <(outcome whole) <(outcome "$night/merged") || fail "the merge differs from the unsharded run"
compgen -G "kept findings/*.json" >/dev/null || fail "no finding was kept"

say "a failed build leaves no job waiting"
submit "$scratch/unbuilt" --target no-such-target
expect_merge_status 2

say "a real time limit stops a shard with a report"
SBATCH_TIMELIMIT=3 WAVECHECK_SHARDS=1 submit "$scratch/limited" --op roll --device emu:gfx942 \
  --jobs 1 --time 1000
await "the jobs end" queue_is_empty
expect_stopped_report "$scratch/limited/shard-1"
[[ $(job_field "${array}_1" ExitCode) == 3:0 ]] || fail "the shard did not end by itself"

scontrol shutdown
kill "$(<munge.pid)"
wait
say "passed, on $(sinfo --version)"
