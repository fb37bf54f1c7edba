use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use seatunnel_api::{Code, Diagnostic};
use seatunnel_fuzz::fuzz_text;
use seatunnel_plan::{Plan, Refusal};
use serde_json::json;

use super::*;

const HEAD: &str =
    "apiVersion: seatunnel.dev/v1alpha1\nkind: SeaTunnelJob\nmetadata: {name: job} # é\nspec:\n";
const SINK: &str = "  sink: [{plugin_name: Console}]\n";

/// A manifest whose spec starts on line 5.
fn manifest(spec: &str) -> String {
    format!("{HEAD}{spec}")
}

/// A manifest with these options on line 8.
fn with_source(options: &str) -> String {
    let source = "  source:\n  - plugin_name: FakeSource\n    schema: {fields: [{s: string}]}\n";
    manifest(&format!("{source}    {options}\n{SINK}"))
}

fn plan_with(text: &str, argument: &str) -> Result<Plan, Refusal> {
    let mut variables = Variables::default();
    variables.parse_argument(argument).unwrap();
    load_manifest(&SourceText::new("job.yaml", text), &variables)?
        .plan(&seatunnel_plugins::registry())
}

fn findings(text: &str) -> Vec<Diagnostic> {
    match plan_with(text, "") {
        Ok(plan) => plan.warnings().to_vec(),
        Err(refusal) => refusal.diagnostics.to_vec(),
    }
}

#[track_caller]
fn assert_reports(text: &str, place: &str, words: &str) {
    let all: Vec<String> = findings(text).iter().map(Diagnostic::to_string).collect();
    let fits =
        |one: &String| one.starts_with(&format!("job.yaml:{place}: ")) && one.contains(words);
    assert!(all.iter().any(fits) && !all.concat().contains("hunter2"), "{all:#?}");
}

fn source_option(plan: &Plan, key: &str) -> serde_json::Value {
    plan.describe().pipelines[0].vertices[0].options[key].clone()
}

#[test]
fn every_form_gives_one_plan() {
    let conf =
        "source { FakeSource { row.num = 3, schema->fields->s = string } }, sink { Console {} }";
    let config_map =
        format!("---\nkind: ConfigMap\nmetadata: {{name: jobs}}\ndata: {{a.conf: '{conf}'}}");
    let as_json = json!({"kind": "List", "items": [{
        "apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": "job"}, "spec": {"config": conf},
    }]});
    let expected = plan_with(&with_source("row.num: 3"), "").unwrap().digest();
    for text in [
        with_source("<<: {row.num: &three 3}\n    split.num: 1\n    plugin_id: *three"),
        manifest(&format!("  config: |\n    {conf}\n  resources: {{limits: {{cpu: 1}}}}")),
        manifest("  configFrom: {configMapKeyRef: {name: jobs, key: a.conf}}\n") + &config_map,
        format!("{as_json:#}"),
    ] {
        assert!(is_manifest(&SourceText::new("job", &text)), "{text}");
        assert_eq!(plan_with(&text, "").unwrap().digest(), expected, "{text}");
    }
    assert!(!is_manifest(&SourceText::new("job.conf", conf)));
}

#[test]
fn findings_in_embedded_text_point_into_the_file() {
    let job = "\n    # 数据\n    source {\n\n      FakeSource { row.num = many }\n    }\n    sink { Console {} }\n";
    let text = manifest(&format!("  config: | # source {{{job}"));
    assert_reports(&text, "9:30", "`many`");
    assert_reports(&text.replace('\n', "\r\n"), "9:30", "`many`");
    assert_reports(&text.replace("many", "[many"), "9:36", "the `[` on line 9");
    assert_reports(&manifest(r#"  config: "a = 1\nb = \"""#), "5:11", "not closed");
}

#[test]
fn what_the_api_server_would_refuse_is_reported() {
    let with = |field: &str| with_source("") + field;
    for (text, place, words) in [
        (with("  maxPod: 1"), "10:3", "did you mean `maxPods`?"),
        (with("  maxPods: 0"), "10:12", "1 or more"),
        (with("  state: {url: 'gs://a'}"), "10:11", "neither"),
        (with("  suspend: 'true'"), "10:12", "true or false"),
        (with("  config: x"), "4:1", "more than one form"),
        (with("  configFormat: Json"), "10:3", "goes with `config`"),
        (with("  variables: [{name: a, value: 1234}]"), "10:32", "in quotes"),
        (with("  variables: [{name: a}]"), "10:15", "either `value` or `valueFrom`"),
        (with("  variables: [{name: a, value: b}, {name: a, value: b}]"), "10:43", "same `name`"),
        (with("  variables: [{name: table_name, value: b}]"), "10:22", "reserved"),
        (with("  sink: []"), "10:3", "already set on line 9"),
        (with("\tsuspend: true"), "10:2", "spaces"),
        (manifest(SINK), "4:1", "both `source` and `sink`"),
        (manifest("  config: x\n  configFormat: hocon"), "6:17", "did you mean `Hocon`?"),
        (manifest("  configFrom: {configMapKeyRef: {name: A}}"), "5:40", "does not allow"),
        (manifest("  configFrom: {configMapKeyRef: {name: a, key: b}}"), "5:3", "no ConfigMap `a`"),
        (with("").replace("v1alpha1", "v1"), "1:13", "v1alpha1"),
        (with("").replace("name: job", "name: My_Job"), "3:18", "lower-case"),
        (with("").replace("SeaTunnelJob", "SeatunnelJob"), "2:7", "no SeaTunnelJob"),
        (with("---\n") + &with(""), "11:1", "more than one"),
    ] {
        assert_reports(&text, place, words);
    }
}

#[test]
fn what_would_change_on_the_way_to_the_cluster_is_reported() {
    assert_reports(
        &with_source("").replace("[{s: string}]", "{s: int, a: int}"),
        "7:14",
        "[{a: int}, {s: int}]",
    );
    assert_reports(&with_source("").replace("{s: ", "{y: "), "7:24", "as the boolean `true`");
    assert_reports(&with_source("string.template: [NO]"), "8:23", "write `\"NO\"`");
    assert_reports(&with_source("row.num: 010"), "8:14", "octal");
    assert_eq!(findings(&with_source("string.template: ['NO', !!str on]")), []);

    let placeholder = with_source("string.template: [\"a${b}\"]");
    assert_reports(&placeholder, "8:25", "Flux");
    let opt_out = format!("name: job, labels: {{{}: disabled}}", flux::OPT_OUT);
    assert_eq!(findings(&placeholder.replace("name: job", &opt_out)), []);
}

#[test]
fn secrets_come_from_the_same_file_or_are_deferred() {
    let job = with_source("row.num: {valueFrom: {secretKeyRef: {name: s, key: rows}}}");
    let with_secret = |data: &str| format!("{job}---\nkind: Secret\nmetadata: {{name: s}}\n{data}");
    let is_made = |text: &str| {
        plan_with(text, "").unwrap().describe().pipelines[0].vertices[0].tables.is_some()
    };
    assert!(!is_made(&job));
    assert!(is_made(&with_secret("data: {rows: Nw==}")));
    let plan = plan_with(&with_secret("data: {rows: '!'}\nstringData: {rows: '7'}"), "").unwrap();
    assert_eq!(source_option(&plan, "row.num"), "<secret s/rows>");
    assert_reports(&with_secret("stringData: {row: hunter2}"), "8:5", "did you mean `row`?");
    assert_reports(&with_secret("data: {rows: hunter2}"), "8:5", "not text in base64");

    let elsewhere =
        with_secret("data: {rows: Nw==}").replace("{name: s}", "{name: s, namespace: a}");
    assert!(!is_made(&elsewhere.replace("name: job", "name: job, namespace: b")));
}

#[test]
fn a_variable_on_the_command_line_wins() {
    let text = with_source("row.num: ${rows}") + "  variables: [{name: rows, value: '2'}]";
    assert_eq!(source_option(&plan_with(&text, "").unwrap(), "row.num"), "2");
    assert_eq!(source_option(&plan_with(&text, "rows=9").unwrap(), "row.num"), "9");
}

#[test]
fn deep_nesting_and_expanding_aliases_are_refused() {
    let doubling: String =
        (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for text in ["- ".repeat(10_000), format!("a0: &a0 x\n{doubling}")] {
        assert_eq!(findings(&text)[0].code, Code::LimitExceeded);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_spec_gives_findings_with_hints(spec in r#"(  |\n|- |config: |source: |sink: |\||>|é|\[|\]|\{|\}|&a |\*a|<<: |"|#|y|1){0,14}"#) {
        prop_assert!(findings(&manifest(&spec)).iter().all(|finding| finding.hint.is_some()));
    }
}

#[test]
fn what_pasting_from_a_web_page_leaves_is_named() {
    let plain = with_source("row.num: 1");
    for (text, words) in [
        (plain.replacen(": ", ":\u{a0}", 1), "no-break spaces"),
        (format!("```yaml\n{plain}```\n"), "backticks"),
    ] {
        let hint = findings(&text).remove(0).hint.unwrap();
        assert!(hint.contains(words), "{hint}");
    }
}

#[test]
fn fuzz_manifests() {
    let notations = "note: !!str &a 'it''s'\n    same: *a\n    folded: >-\n      a\n      b\n    \
        <<: {row.num: 0x10, escaped: \"\\u00e9\\n\"}";
    let notations = with_source(notations);
    let samples = [
        notations.as_str(),
        include_str!("../../../../examples/chain.yaml"),
        include_str!("../../../../examples/config-map.yaml"),
        include_str!("../../../../examples/cron.yaml"),
        include_str!("../../../../examples/inline-config.yaml"),
        include_str!("../../../../examples/streaming.yaml"),
        include_str!("../../../../examples/variables.yaml"),
    ];
    let registry = seatunnel_plugins::registry();
    fuzz_text(samples, |text| {
        plan_manifest(&SourceText::new("job.yaml", text), &Variables::default(), &registry)
            .map_err(|refusal| refusal.diagnostics.to_string())
    });
}
