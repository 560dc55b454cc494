#!/usr/bin/env bash
# Run the demo on a one-node Slurm, and compare it with results/ from `make demo`. Then cancel a
# transport job, and add a sample. Needs root, and Debian's slurm-wlm, munge and iproute2.
# The cluster lives in namespaces of its own: it has only loopback, and ends with this script.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
if [ -z "${IN_NAMESPACES:-}" ]; then
  IN_NAMESPACES=1 exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc "$0" "$@"
fi
cd "${1:-$(mktemp -d)}"
export PATH="$root/.venv/bin:$PATH"

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, the resolver reports no IPv4
hostname localhost
mkdir -p cluster/{etc,state,spool}
mount --bind cluster/etc /etc/slurm # the executor plugin drops SLURM_CONF
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/munge
mungekey --create --keyfile /run/munge/key
munged --force --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=$PWD/cluster/state
SlurmdSpoolDir=$PWD/cluster/spool
SlurmctldLogFile=$PWD/cluster/controller.log
SlurmdLogFile=$PWD/cluster/node.log
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=43200
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=32 RealMemory=128000
PartitionName=main Nodes=localhost Default=YES State=UP
CONF
slurmctld
slurmd
timeout 60 sh -c 'until [ "$(sinfo --noheader --format %T)" = idle ]; do sleep 1; done'

cp -r "$root/config" "$root/resources" .
echo "transport: {shards: 4}" >>config/config.yaml
run() {
  localgenes run --configfile config/config.yaml --profile slurm --slurm-status-command squeue \
    --slurm-no-account --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2 "$@"
}
same_as_local() { python "$root/tests/deployment/compare.py" "$root/results" results; }
shards() { find results -name 'shard_*.npz' -printf '%p %T@\n' | sort; }

echo "== a transport job is cancelled midway"
run --retries 0 >first.log 2>&1 &
until job=$(squeue --noheader --states RUNNING --format '%i %k' | grep -m1 solve_transport); do
  kill -0 $!
  sleep 0.2
done
scancel "${job%% *}"
if wait $!; then echo "the run should have failed" && exit 1; fi
shards >finished.txt
echo "$(wc -l <finished.txt) of 8 shards were finished"
test "$(wc -l <finished.txt)" -eq 7

echo "== the run resumes, and equals the local one"
run >second.log 2>&1
test "$(shards | grep -cFf finished.txt)" -eq 7
same_as_local

echo "== one more sample"
shards >finished.txt
cp resources/demo/blood.h5ad more.h5ad
printf 'more\tmore.h5ad\t\n' >>config/samples.tsv
touch before
run >third.log 2>&1
test -s results/lmd/more/modules.tsv
redone=$(find results/{samples,lmd,dicolo,handover} -type f -newer before -not -path '*/more*')
test -z "$redone" || { echo "redone: $redone" && exit 1; }
echo "Slurm: all three checks passed"
