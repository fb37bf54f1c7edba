# shellcheck shell=bash
# A default storage class for the local cluster. No provisioner runs, so it has a fixed stock of
# volumes that all nodes share, each good for one claim.

VOLUME_STOCK=80

stock_volumes() {
  local n
  {
    cat <<YAML
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
YAML
    for n in $(seq "$VOLUME_STOCK"); do
      mkdir -p "$VOLUMES/$n"
      cat <<YAML
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local-$n}
spec:
  storageClassName: local
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce, ReadWriteMany]
  local: {path: /var/lib/volumes/$n}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]
YAML
    done
  } | kube create --validate=false -f - >/dev/null
}

# A volume that can be filled. Only the operator's node mounts it, so it goes with the cluster and
# never shows on the machine. As with the others, the capacity that it states is nominal.
small_volume() {
  local path
  [[ $1 =~ ^[1-9][0-9]{0,3}$ ]] || die "give a size from 1 to 9999 MiB"
  path=$(mktemp -d "$VOLUMES/small-XXXXXX")
  path=/var/lib/volumes/${path##*/}
  on_host "$OPERATOR_NODE" mount -t tmpfs -o "size=$1m,mode=777" small "$path"
  kube create --validate=false -f - >/dev/null <<YAML
apiVersion: v1
kind: PersistentVolume
metadata: {generateName: small-}
spec:
  storageClassName: small
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce]
  local: {path: $path}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [$OPERATOR_NODE]}]
YAML
}
