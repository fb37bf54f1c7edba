//! `spec.state`, whose values the API server does not check.

use seatunnel_api::{Code, Diagnostic, Diagnostics, Fault, Location};
use seatunnel_crds::SeaTunnelJobSpec;

const MAX_NAME_BYTES: usize = 253;
/// With a namespace, a name and a file's own, it stays under the 1,024 bytes of a key in S3.
const MAX_URL_BYTES: usize = 512;

const URL_FORMS: &str = "write `s3://bucket/prefix` or `file:///path`";

/// Reports each mistake in the fields outside the job itself.
pub fn check_settings(spec: &SeaTunnelJobSpec) -> Diagnostics {
    let mut found = Diagnostics::new();
    let wrong = |path: &str, message: &str, hint: &str| {
        Diagnostic::error(Code::InvalidManifest, &Location::at_path(path), message).hint(hint)
    };
    if written_name(spec).is_some_and(|name| !is_object_name(name)) {
        let hint = "use at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end";
        found.push(wrong("spec.state.name", "this cannot name an object in Kubernetes", hint));
    }
    if let Some(flaw) = written_url(spec).and_then(url_flaw) {
        found.push(wrong("spec.state.url", flaw, URL_FORMS));
    }
    found
}

/// `spec.state.name`, unless it is absent, empty or wrong.
pub fn state_name(spec: &SeaTunnelJobSpec) -> Option<&str> {
    written_name(spec).filter(|name| is_object_name(name))
}

/// `spec.state.url`, unless it is absent, empty or wrong.
pub fn state_url(spec: &SeaTunnelJobSpec) -> Option<&str> {
    written_url(spec).filter(|url| url_flaw(url).is_none())
}

/// Whether state can be kept at `url`. The fault does not quote it, as it may hold a password.
pub fn check_url(url: &str) -> Result<(), Fault> {
    url_flaw(url).map_or(Ok(()), |flaw| Err(Fault::new(Code::InvalidOption, flaw).hint(URL_FORMS)))
}

fn written_name(spec: &SeaTunnelJobSpec) -> Option<&str> {
    spec.state.as_ref()?.name.as_deref().filter(|name| !name.is_empty())
}

fn written_url(spec: &SeaTunnelJobSpec) -> Option<&str> {
    spec.state.as_ref()?.url.as_deref().filter(|url| !url.is_empty())
}

fn is_object_name(name: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_part = |part: &str| {
        part.starts_with(plain)
            && part.ends_with(plain)
            && part.chars().all(|c| plain(c) || c == '-')
    };
    name.len() <= MAX_NAME_BYTES && name.split('.').all(is_part)
}

fn url_flaw(url: &str) -> Option<&'static str> {
    let Some((scheme @ ("s3" | "file"), rest)) = url.split_once("://") else {
        return Some("the state's URL starts with neither `s3://` nor `file://`");
    };
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let in_bucket = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.' | '_');
    let is_odd = |c: char| c.is_control() || c.is_whitespace() || matches!(c, '%' | '\\');
    let mut folders = path.split_terminator('/');
    Some(if url.len() > MAX_URL_BYTES {
        "the state's URL is longer than 512 bytes"
    } else if host.contains('@') {
        "the state's URL holds credentials, which belong in the environment"
    } else if rest.contains(['?', '#']) {
        "the state's URL has a query or a fragment"
    } else if scheme == "s3" && (host.is_empty() || !host.chars().all(in_bucket)) {
        "the state's URL does not name a bucket"
    } else if scheme == "file" && (!host.is_empty() || path.is_empty()) {
        "the state's URL does not name a folder by its absolute path"
    } else if path.contains(is_odd) {
        "the state's URL holds a space, a control character, `%` or `\\`"
    } else if folders.any(|folder| matches!(folder, "" | "." | "..")) {
        "the state's URL has `.`, `..` or an empty name in its path"
    } else {
        return None;
    })
}

#[cfg(test)]
mod tests {
    use seatunnel_fuzz::fuzz_text;
    use serde_json::json;

    use super::*;

    fn paths(state: serde_json::Value) -> Vec<String> {
        let spec = serde_json::from_value(json!({"state": state})).unwrap();
        check_settings(&spec).iter().map(|found| found.location.path.to_string()).collect()
    }

    #[test]
    fn a_url_names_a_folder_and_nothing_more() {
        for url in ["s3://bucket", "s3://bucket/", "s3://my.bucket/a/b/", "file:///var/state"] {
            assert!(check_url(url).is_ok(), "{url}");
        }
        for url in [
            "",
            "/var/state",
            "gs://bucket",
            "s3://",
            "s3://key:hunter2@bucket/a",
            "s3://host:9000/a",
            "s3://bucket/a?token=hunter2",
            "s3://bucket/a/../b",
            "s3://bucket/a/%2e%2e/b",
            "s3://bucket//a",
            "file://host/a",
            "file:///",
            &format!("s3://bucket/{}", "a".repeat(600)),
        ] {
            assert!(!check_url(url).expect_err(url).to_string().contains("hunter2"));
        }
    }

    #[test]
    fn empty_settings_are_absent_and_wrong_ones_are_named_by_path() {
        assert!(paths(json!({"name": "", "url": ""})).is_empty());
        assert!(paths(json!({"name": "orders.v2-eu", "url": "s3://state"})).is_empty());
        for name in ["Orders", "a/b", "a..b", "-a", &"a".repeat(254)] {
            assert_eq!(
                paths(json!({"name": name, "url": "x"})),
                ["spec.state.name", "spec.state.url"]
            );
        }
    }

    #[test]
    fn fuzz_state_urls() {
        fuzz_text(["s3://my.bucket/a/b%20c/", "file:///var/state"], check_url);
    }
}
