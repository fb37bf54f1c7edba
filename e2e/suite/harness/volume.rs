//! A PersistentVolumeClaim, and a way to reach its files on any cluster.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::programs::{cluster_setting, local_cluster};
use super::{Call, Namespace, PATIENCE, eventually, node, yaml};

/// The claim `data`, which pods mount at `/data`, and a pod with a shell that has it too.
pub(crate) struct Volume<'a>(&'a Namespace);

impl<'a> Volume<'a> {
    /// Claims the volume, unless an example has.
    pub(crate) fn claim(namespace: &'a Namespace) -> Self {
        Self::create(namespace, "ReadWriteOnce", None, json!({}))
    }

    /// A volume for both nodes, which stays within reach while the second is cut off.
    pub(crate) fn shared(namespace: &'a Namespace) -> Self {
        node::need_both();
        let node_selector = json!({"kubernetes.io/hostname": node::FIRST});
        Self::create(namespace, "ReadWriteMany", None, node_selector)
    }

    /// A volume on the first node that is kept in memory, and holds no more than this.
    pub(crate) fn small(namespace: &'a Namespace, mebibytes: u64) -> Self {
        local_cluster("fills a volume").line(&format!("small-volume {mebibytes}")).output();
        Self::create(namespace, "ReadWriteOnce", Some("small"), json!({}))
    }

    fn create(
        namespace: &'a Namespace,
        access: &str,
        class: Option<&str>,
        node_selector: Value,
    ) -> Self {
        let mut claim = json!({
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": "data"},
            "spec": {"accessModes": [access], "resources": {"requests": {"storage": "4Gi"}}},
        });
        if let Some(class) = class {
            claim["spec"]["storageClassName"] = json!(class);
        }
        namespace.apply(&claim);
        let mut pod = yaml(
            "
            apiVersion: v1
            kind: Pod
            metadata: {name: toolbox}
            spec:
              terminationGracePeriodSeconds: 0
              automountServiceAccountToken: false
              securityContext:
                runAsNonRoot: true
                runAsUser: 65532
                fsGroup: 65532
                fsGroupChangePolicy: OnRootMismatch
                seccompProfile: {type: RuntimeDefault}
              containers:
                - name: toolbox
                  command: [sleep, '86400']
                  workingDir: /data
                  volumeMounts: [{name: data, mountPath: /data}]
                  securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]",
        );
        pod["spec"]["containers"][0]["image"] = cluster_setting("CLUSTER_TOOLBOX_IMAGE").into();
        pod["spec"]["nodeSelector"] = node_selector;
        eventually("the namespace has its default account", || {
            namespace.kubectl("get serviceaccount default").result().is_ok()
        });
        namespace.kubectl("create -f -").stdin(&pod).output();
        let timeout = PATIENCE.as_secs();
        namespace
            .kubectl(&format!("wait pod/toolbox --for condition=Ready --timeout {timeout}s"))
            .output();
        Self(namespace)
    }

    /// The `podTemplate` of a job that uses the volume.
    pub(crate) fn pod_template() -> Value {
        json!({"spec": {
            "containers": [{"name": "runtime", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}],
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        }})
    }

    /// Copies a local folder to `/data/NAME`.
    #[track_caller]
    pub(crate) fn upload(&self, folder: &Path, name: &str) {
        self.0.kubectl("cp").args([folder]).args([format!("toolbox:/data/{name}")]).output();
    }

    /// A local copy of `/data/NAME`, without the hidden folders in which a job may still write.
    #[track_caller]
    pub(crate) fn download(&self, name: &str) -> TempDir {
        let archive = tempfile::NamedTempFile::new().unwrap();
        self.script(&format!("cd {name}; tar c *")).stdout(archive.reopen().unwrap()).output();
        let copy = TempDir::new().unwrap();
        Call::new("tar").line("-xf").args([archive.path()]).line("-C").args([copy.path()]).output();
        copy
    }

    /// Runs a shell script in `/data`, and gives what it printed.
    #[track_caller]
    pub(crate) fn shell(&self, script: &str) -> String {
        self.script(script).output()
    }

    fn script(&self, script: &str) -> Call {
        self.0.kubectl("exec toolbox -- sh -ec").args([script])
    }
}
