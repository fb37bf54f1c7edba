# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this one read its variables
# Real Kubernetes with real pods, as plain processes on this machine. It pulls no image and needs
# no Docker engine.

source "$ROOT/e2e/lib/archive.sh"
source "$ROOT/e2e/lib/local/hosts.sh"
source "$ROOT/e2e/lib/local/credentials.sh"
source "$ROOT/e2e/lib/local/images.sh"
source "$ROOT/e2e/lib/local/storage.sh"

TOOLBOX_IMAGE=localhost/toolbox:1
# Tests cut off other nodes, never this one.
OPERATOR_NODE=node-1

need_suitable_machine() {
  local path
  if ((EUID != 0)) || [[ ! -d /sys/fs/cgroup/memory ]] || ! installed apt-get; then
    die "the local cluster needs root on Debian with cgroup v1" \
      "Elsewhere, install Docker and kind (https://kind.sigs.k8s.io)," \
      "or name a cluster with CLUSTER_CONTEXT and E2E_IMAGE."
  fi
  for path in "$ROOT" "$DIR" "$CLUSTER_TOOLS"; do
    [[ ! $(realpath -m "$path") =~ ^/(run|var/lib|var/log)(/|$) ]] ||
      die "$path would be hidden from the nodes; use another folder"
  done
}

provider_install() {
  need_suitable_machine
  [[ ${E2E_BINARIES:-} ]] || need_rust
  debian_install containerd runc containernetworking-plugins etcd-server iproute2 nftables \
    iptables openssl gcc libc6-dev busybox-static ca-certificates tzdata
  conda_install "$CLUSTER_TOOLS" "kubernetes-"{server,node}"=$KUBERNETES_VERSION" coredns=1.8.4
  [[ -f $CLUSTER_TOOLS/pause.tar ]] || build_pause_image
  [[ -f $CLUSTER_TOOLS/toolbox.tar ]] || build_toolbox_image
}

provider_up() {
  local n count=${CLUSTER_NODES:-2}
  need_suitable_machine
  [[ $count == [1-9] ]] || die "CLUSTER_NODES must be 1 to 9"
  [[ -f $CLUSTER_TOOLS/toolbox.tar ]] || die "run 'e2e/cluster install' first"
  echo "$count" >"$DIR/nodes"
  mkdir -p "$VOLUMES"
  make_credentials
  cp "$PKI/admin.conf" "$DIR/kubeconfig"
  start_host control
  wait_for 180 "the API server" kube get --raw /readyz
  for n in $(nodes); do start_host "node-$n"; done
  route_services
  stock_volumes
  for n in $(nodes); do wait_for 180 "node-$n" node_ready "node-$n"; done
  wait_for 60 "the controllers" kube get serviceaccount/default configmap/kube-root-ca.crt
}

provider_running() { running control; }

provider_exec() {
  unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
  export CLUSTER_HOST_IP=$CONTROL_IP
  exec nsenter --target "$(host_pid control)" --net -- "$@"
}

provider_down() {
  local state
  for state in "$DIR"/hosts/node-* "$DIR/hosts/control"; do stop_host "${state##*/}"; done
  rm -rf --one-file-system "$DIR/hosts" "$DIR/nodes" "$VOLUMES" "$PKI"
}

# The control plane reaches Services (webhooks, `exec`) through the kube-proxy
# of the first running node.
route_services() {
  local n
  for n in $(nodes); do
    running "node-$n" || continue
    on_network control ip route replace "$SERVICE_NET" via "$(node_ip "$n")"
    return
  done
}

# Ready in this boot, not merely left Ready by the last one: the kubelet answers
# and kube-proxy has written its rules.
node_ready() {
  local state
  kube get --raw "/api/v1/nodes/$1/proxy/healthz" --request-timeout 2s &&
    on_network "$1" nft list map ip kube-proxy service-ips | grep -F "$API_SERVICE_IP " &&
    state=$(kube get node "$1" -o jsonpath='{.status.conditions[?(@.type=="Ready")].status} {.spec.taints[*].key}') &&
    [[ $state == True* && $state != *not-ready* && $state != *unreachable* ]]
}

need_node() {
  [[ $1 == [1-9] && $1 -le $(<"$DIR/nodes") ]] || die "give a node number from 1 to $(<"$DIR/nodes")"
}

node_stop() {
  need_node "$1"
  # The kernel would remove the link too, but perhaps after the next node-start.
  on_network control ip link delete "node-$1" 2>/dev/null || true
  stop_host "node-$1"
  route_services
}

node_start() {
  need_node "$1"
  stopped "node-$1" || die "node-$1 is already running"
  node_stop "$1" # in case it died by itself
  start_host "node-$1"
  wait_for 120 "node-$1" node_ready "node-$1"
  route_services
}

# The link stays up, so that packets vanish and nothing on the node is told.
node_cut() {
  need_node "$1"
  on_network control ip link set "node-$1" nomaster
}

node_join() {
  need_node "$1"
  on_network control ip link set "node-$1" master lan
  wait_for 120 "node-$1" node_ready "node-$1"
}

api_stop() {
  [[ -f $API_SERVER.pid ]] || die "the API server is already stopped"
  on_host control bash -c "kill -KILL $(<"$API_SERVER.pid")"
  wait_for 60 "the API server to stop" test ! -f "$API_SERVER.pid"
}

api_start() {
  local n
  [[ -f $API_SERVER.pid ]] || touch "$API_SERVER.wanted"
  wait_for 180 "the API server" kube get --raw /readyz --request-timeout 5s
  for n in $(nodes); do
    stopped "node-$n" || wait_for 120 "node-$n" node_ready "node-$n"
  done
}

# From the node, since a container's first process ignores KILL and STOP from within.
signal() {
  local place
  (($# == 3)) || die "give a signal, a namespace and a pod"
  place=$(kube get pod --namespace "$2" "$3" \
    -o jsonpath='{.spec.nodeName} {.status.containerStatuses[0].containerID}')
  [[ $place == *://* ]] || die "the pod $3 has no container yet"
  on_host "${place%% *}" ctr --namespace k8s.io tasks kill --signal "SIG$1" "${place##*://}"
}
