//! The part of a `SeaTunnelJob` that says what the job is.

use seatunnel_api::{Code, Diagnostic, Diagnostics, Fault, Location, Node, SourceText, Value};
use seatunnel_config::{Access, Format, Variables};
use seatunnel_crds::{ConfigFormat, KeyRef, SeaTunnelJobSpec, Variable};
use seatunnel_plan::JobBuilder;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::secrets::{SecretValues, defer_references};

const FORMAT_VERSION: u32 = 1;

/// A job and its variables, as the operator accepted them. It may hold literal passwords.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobInput {
    format_version: u32,
    /// The field of the spec that the job came from.
    field: String,
    form: Form,
    variables: Vec<Variable>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Form {
    Structured(serde_json::Value),
    Text { format: ConfigFormat, content: String },
}

impl JobInput {
    /// `referenced_text` is the value of the ConfigMap key that `configFrom` names.
    pub fn new(spec: &SeaTunnelJobSpec, referenced_text: Option<&str>) -> Result<Self, Diagnostic> {
        let (field, form) = match (&spec.config, &spec.config_from) {
            (Some(content), _) => (
                "spec.config",
                Form::Text {
                    format: spec.config_format.unwrap_or_default(),
                    content: content.clone(),
                },
            ),
            (None, Some(source)) => {
                let reference = &source.config_map_key_ref;
                let content = referenced_text.ok_or_else(|| missing_text(reference))?.to_owned();
                ("spec.configFrom", Form::Text { format: config_format(&reference.key), content })
            }
            (None, None) => {
                let mut job = serde_json::json!({
                    "env": spec.env, "source": spec.source, "transform": spec.transform, "sink": spec.sink,
                });
                job.sort_all_objects();
                ("spec", Form::Structured(job))
            }
        };
        Ok(Self {
            format_version: FORMAT_VERSION,
            field: field.to_owned(),
            form,
            variables: spec.variables.clone(),
        })
    }

    /// The input as it is stored for the job's pods.
    pub fn encode(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Reads what [`encode`](Self::encode) gave, in this release or an earlier one.
    pub fn decode(stored: &str) -> Result<Self, Fault> {
        // The cause is left out, since it may quote the job.
        let input = serde_json::from_str(stored)
            .ok()
            .filter(|input: &Self| input.format_version <= FORMAT_VERSION);
        input.ok_or_else(|| {
            Fault::new(
                Code::StateLost,
                "the job that the operator stored is damaged, or is from a newer release",
            )
            .hint("use a runtime image of the operator's release")
        })
    }

    /// Identifies the input. `salt` keeps a literal password from being looked up by its digest.
    pub fn digest(&self, salt: &str) -> String {
        let digest = Sha256::new().chain_update(salt).chain_update(self.encode()).finalize();
        hex::encode(&digest[..8])
    }

    /// Every Secret key that the job names, once and in order.
    pub fn secret_references(&self) -> Vec<KeyRef> {
        let from_variables =
            self.variables.iter().filter_map(|variable| variable.value_from.as_ref());
        let mut references: Vec<KeyRef> =
            from_variables.map(|source| source.secret_key_ref.clone()).collect();
        if let Form::Structured(job) = &self.form {
            references.extend(defer_references(&mut job.clone().into(), &mut Diagnostics::new()));
        }
        references.sort();
        references.dedup();
        references
    }

    /// Reads the job, reaching no file and no environment.
    pub fn load(&self, secrets: &SecretValues) -> Result<JobBuilder, Diagnostics> {
        let variables = variables(&self.variables, secrets)?;
        match &self.form {
            Form::Structured(job) => load_structured(job.clone().into(), &variables, secrets),
            Form::Text { format, content } => {
                let text = SourceText::new(&self.field, content);
                let loaded = seatunnel_config::load(
                    &text,
                    text_format(*format),
                    &variables,
                    Access::Sealed,
                )?;
                Ok(JobBuilder::from_tree(loaded.root)
                    .with_findings(loaded.warnings)
                    .with_secrets(&loaded.secrets))
            }
        }
    }

    /// A place in the job as a path from the resource's root.
    pub fn resource_path(&self, path: &str) -> String {
        match (path, &self.form) {
            ("", _) => self.field.clone(),
            _ if path.starts_with("spec.") => path.to_owned(),
            (_, Form::Structured(_)) => format!("{}.{path}", self.field),
            (_, Form::Text { .. }) => format!("{}:{path}", self.field),
        }
    }
}

fn missing_text(reference: &KeyRef) -> Diagnostic {
    let message =
        format!("there is no ConfigMap `{}` with the key `{}`", reference.name, reference.key);
    Diagnostic::error(
        Code::MissingConfigMap,
        &Location::at_path("spec.configFrom.configMapKeyRef"),
        message,
    )
    .hint(format!(
        "create it in the job's namespace: kubectl create configmap {} --from-file={}",
        reference.name, reference.key
    ))
}

/// The language of the job file under this key of a ConfigMap.
pub fn config_format(key: &str) -> ConfigFormat {
    match Format::of_file(key) {
        Format::Hocon => ConfigFormat::Hocon,
        Format::Json => ConfigFormat::Json,
        Format::Sql => ConfigFormat::Sql,
    }
}

pub(crate) fn text_format(format: ConfigFormat) -> Format {
    match format {
        ConfigFormat::Hocon => Format::Hocon,
        ConfigFormat::Json => Format::Json,
        ConfigFormat::Sql => Format::Sql,
    }
}

/// The values of `spec.variables`.
pub(crate) fn variables(
    declared: &[Variable],
    secrets: &SecretValues,
) -> Result<Variables, Diagnostics> {
    let mut variables = Variables::default();
    Diagnostics::gather(declared.iter().enumerate().map(|(index, variable)| {
        let mut value = match &variable.value_from {
            Some(source) => secrets.node(&source.secret_key_ref),
            None => Value::String(variable.value.clone().unwrap_or_default()).into(),
        };
        value.location = Location::at_path(format!("spec.variables[{index}]"));
        variables.set(&variable.name, value)
    }))?;
    Ok(variables)
}

/// The job of the structured form. `root` holds the spec's `env`, `source`, `transform` and `sink`.
pub(crate) fn load_structured(
    mut root: Node,
    variables: &Variables,
    secrets: &SecretValues,
) -> Result<JobBuilder, Diagnostics> {
    root.visit_mut(&mut |node| node.unordered = true);
    root.locate("".into());
    let mut found = Diagnostics::new();
    defer_references(&mut root, &mut found);
    // Secrets go in last, so that a `${` in a password stays as it is.
    let mut loaded = seatunnel_config::load_tree(root, variables)?;
    secrets.fill(&mut loaded.root);
    Ok(JobBuilder::from_tree(loaded.root)
        .with_findings(found)
        .with_findings(loaded.warnings)
        .with_secrets(&loaded.secrets))
}

#[cfg(test)]
mod tests {
    use seatunnel_fuzz::fuzz_text;

    use super::*;

    const FIRST_FORMAT: [&str; 2] = [
        include_str!("../fixtures/input-1-structured.json"),
        include_str!("../fixtures/input-1-text.json"),
    ];

    #[test]
    fn inputs_of_the_first_format_open_whole() {
        for stored in FIRST_FORMAT {
            let json: serde_json::Value = serde_json::from_str(stored).unwrap();
            assert_eq!(JobInput::decode(stored).unwrap().encode(), json.to_string());
        }
    }

    #[test]
    fn a_damaged_or_newer_input_is_refused() {
        for stored in [
            &FIRST_FORMAT[0][..50],
            &FIRST_FORMAT[0].replace("\"formatVersion\": 1", "\"formatVersion\": 2"),
        ] {
            assert_eq!(JobInput::decode(stored).err().unwrap().code, Code::StateLost);
        }
    }

    #[test]
    fn the_operator_and_a_pod_plan_alike_and_show_no_secret() {
        let registry = seatunnel_plugins::registry();
        for stored in FIRST_FORMAT {
            let input = JobInput::decode(stored).unwrap();
            let mut secrets = SecretValues::default();
            let in_operator = input.load(&secrets).unwrap().plan(&registry).unwrap();
            let [reference] = &input.secret_references()[..] else { panic!() };
            secrets.insert(reference, "hunter2-${rows}".to_owned());
            let in_pod = input.load(&secrets).unwrap().plan(&registry).unwrap();
            assert_eq!(in_operator.digest(), in_pod.digest());
            assert_eq!(in_pod.redactor().redact("hunter2-${rows}"), "******");
            assert!(!format!("{in_pod:?}").contains("hunter2"));
        }
    }

    #[test]
    fn fuzz_inputs() {
        let registry = seatunnel_plugins::registry();
        fuzz_text(FIRST_FORMAT, |stored| {
            JobInput::decode(stored).map(|input| {
                let loaded = input.load(&SecretValues::default());
                loaded.is_ok_and(|job| job.plan(&registry).is_ok())
            })
        });
    }
}
