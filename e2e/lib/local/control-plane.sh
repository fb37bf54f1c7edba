# shellcheck shell=bash
# Boots the control plane. Runs inside the namespaces of its host.

boot_control() {
  local n
  mount -t proc proc /proc
  # A fixed MAC address: a bridge otherwise changes it as nodes come and go.
  ip link add lan address 02:00:00:00:00:01 up type bridge
  ip address add "$CONTROL_IP/24" dev lan
  for n in $(nodes); do ip route add "$(pod_net "$n")" via "$(node_ip "$n")"; done

  # etcd before 3.4.31 cannot serve streaming lists (sendInitialEvents): clients
  # have to list and then watch.
  daemon etcd --data-dir "$DIR/hosts/control/etcd" --unsafe-no-fsync --logger zap \
    --heartbeat-interval 10 --election-timeout 100 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  run_api_server &
  wait_for 120 "the API server" kubectl --kubeconfig "$PKI/admin.conf" get --raw /readyz

  # Shorter than the defaults: 20 s to notice a lost node, 2 s to retry a claim.
  daemon kube-controller-manager --kubeconfig "$PKI/controller-manager.conf" \
    --secure-port 0 --leader-elect=false --use-service-account-credentials \
    --service-account-private-key-file "$PKI/service-account.key" --root-ca-file "$PKI/ca.crt" \
    --flex-volume-plugin-dir "$DIR/hosts/control/flex" \
    --node-monitor-grace-period 20s --pvclaimbinder-sync-period 2s
  daemon kube-scheduler --kubeconfig "$PKI/scheduler.conf" --secure-port 0 --leader-elect=false

  # Answers for cluster.local and forwards nothing.
  cat >"$DIR/hosts/control/Corefile" <<CONF
.:53 {
    bind $CONTROL_IP
    errors
    kubernetes cluster.local in-addr.arpa {
        kubeconfig $PKI/admin.conf test
        pods insecure
    }
}
CONF
  daemon coredns -conf "$DIR/hosts/control/Corefile"
}

# Once the API server has ended, it stays away until api_start asks for it.
run_api_server() {
  while :; do
    daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 \
      --advertise-address "$CONTROL_IP" --service-cluster-ip-range "$SERVICE_NET" \
      --authorization-mode Node,RBAC --enable-admission-plugins NodeRestriction \
      --client-ca-file "$PKI/ca.crt" \
      --tls-cert-file "$PKI/apiserver.crt" --tls-private-key-file "$PKI/apiserver.key" \
      --service-account-issuer https://kubernetes.default.svc.cluster.local \
      --service-account-key-file "$PKI/service-account.key" \
      --service-account-signing-key-file "$PKI/service-account.key" \
      --kubelet-certificate-authority "$PKI/ca.crt" --kubelet-preferred-address-types InternalIP \
      --kubelet-client-certificate "$PKI/apiserver.crt" --kubelet-client-key "$PKI/apiserver.key"
    echo $! >"$API_SERVER.pid"
    wait $! || true
    rm "$API_SERVER.pid"
    until rm "$API_SERVER.wanted" 2>/dev/null; do sleep 0.3; done
  done
}
