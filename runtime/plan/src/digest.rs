//! Identifies what a job does to rows, so that an edit can be told from tuning.

use seatunnel_api::PluginKind;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::Plan;

fn hash(essence: &serde_json::Value) -> String {
    hex::encode(&Sha256::digest(essence.to_string())[..10])
}

fn hash_of_set(mut members: Vec<String>) -> String {
    members.sort();
    hash(&json!(members))
}

impl Plan {
    /// Identifies which rows the job puts where.
    ///
    /// It covers the mode, the graph and every written option that is not tuning. It is the same
    /// for each form of a job, in whatever order the plugins stand, and wherever it is planned.
    pub fn digest(&self) -> String {
        hash_of_set(self.pipeline_digests())
    }

    /// The same for each pipeline alone.
    pub fn pipeline_digests(&self) -> Vec<String> {
        let mut hashes = vec![String::new(); self.vertices().len()];
        let mode = self.env().mode.to_string();
        for vertex in self.in_flow_order() {
            let inputs: Vec<&String> = vertex.inputs.iter().map(|input| &hashes[input.0]).collect();
            hashes[vertex.id.0] = hash(&json!([
                mode,
                vertex.kind,
                vertex.plugin,
                vertex.output.as_ref().filter(|_| vertex.kind == PluginKind::Source),
                inputs,
                vertex.essence
            ]));
        }
        let pipelines = self.pipelines().iter();
        pipelines
            .map(|pipeline| {
                hash_of_set(pipeline.vertices.iter().map(|id| hashes[id.0].clone()).collect())
            })
            .collect()
    }
}
