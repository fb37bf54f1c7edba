# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this one read its variables
# The control plane and each node are "hosts": a process tree with its own network, PID, mount,
# UTS, IPC and cgroup namespaces. Killing a host's first process makes the kernel end all its
# processes and drop its mounts and links. No host has a default route or a link to the machine's
# own network.
#
#   10.200.0.1      control plane: API server, DNS, and whatever `cluster exec` runs
#   10.200.0.1N     node-N
#   10.244.N.0/24   pods of node-N
#   10.96.0.0/16    Services

PKI=$DIR/pki
# Every node has this folder at /var/lib/volumes.
VOLUMES=$DIR/volumes
# The stem of two files: .pid, as the control host sees it, while the API server runs, and .wanted.
API_SERVER=$DIR/hosts/control/api-server
CONTROL_IP=10.200.0.1
POD_NET=10.244.0.0/16
SERVICE_NET=10.96.0.0/16
API_SERVICE_IP=10.96.0.1
PAUSE_IMAGE=localhost/pause:1

node_ip() { echo "10.200.0.1$1"; }
pod_net() { echo "10.244.$1.0/24"; }

nodes() { seq "$(<"$DIR/nodes")"; }

# identity STAT_FILE: a live process's pid and start time. Unlike the pid
# alone, the pair is never reused.
identity() {
  local stat fields
  read -r stat 2>/dev/null <"$1" || return 1
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z ]] && echo "${stat%% *} ${fields[19]}"
}

# host_pid HOST: the pid of the host's first process; fails if it is not running.
host_pid() {
  local pid started
  read -r pid started 2>/dev/null <"$DIR/hosts/$1/pid" || return 1
  [[ $(identity "/proc/$pid/stat") == "$pid $started" ]] && echo "$pid"
}
running() { host_pid "$1" >/dev/null; }
stopped() { ! running "$1"; }

# on_network HOST CMD...: run CMD in the host's network namespace only.
on_network() { nsenter --target "$(host_pid "$1")" --net "${@:2}"; }
# on_host HOST CMD...: run CMD in all the host's namespaces.
on_host() { nsenter --target "$(host_pid "$1")" --all "${@:2}"; }
kube() { on_network control kubectl --kubeconfig "$PKI/admin.conf" --cache-dir "$DIR/cache" "$@"; }

# Move this shell into new cgroups below its present ones, so that limits set
# on the caller hold for the cluster too. Records them in the file $2.
enter_cgroups() {
  local controllers path parent
  while IFS=: read -r _ controllers path; do
    [[ $controllers ]] || continue # the v2 hierarchy has no controllers here
    parent=/sys/fs/cgroup/${controllers#name=}${path%/}
    echo "$parent/$1" >>"$2"
    mkdir -p "$parent/$1"
    if [[ $controllers == cpuset ]]; then
      cat "$parent/cpuset.cpus" >"$parent/$1/cpuset.cpus"
      cat "$parent/cpuset.mems" >"$parent/$1/cpuset.mems"
    fi
    echo "$BASHPID" >"$parent/$1/cgroup.procs"
  done <<<"$(</proc/self/cgroup)"
}

start_host() {
  local host=$1 state=$DIR/hosts/$1
  mkdir -p "$state"
  (
    enter_cgroups "k8s-$CLUSTER_ID-$host" "$state/cgroups"
    cd /
    exec env -i PATH="$PATH" HOME="$DIR" CLUSTER_DIR="$DIR" CLUSTER_TOOLS="$CLUSTER_TOOLS" \
      setsid --fork unshare --net --mount --uts --ipc --cgroup --pid --fork \
      bash "$ROOT/e2e/lib/local/boot" "$host"
  ) </dev/null >>"$LOGS/$host.log" 2>&1
  wait_for 20 "$host to boot" running "$host"
}

stop_host() {
  local state=$DIR/hosts/$1 pid cgroup
  if pid=$(host_pid "$1"); then
    kill -KILL "$pid"
    wait_for 60 "$1 to stop" stopped "$1"
  fi
  if [[ -f $state/cgroups ]]; then
    while read -r cgroup; do
      [[ ! -d $cgroup ]] || wait_for 20 "$cgroup to empty" find "$cgroup" -type d -delete
    done <"$state/cgroups"
  fi
  rm -f "$state/pid" "$state/cgroups"
}
