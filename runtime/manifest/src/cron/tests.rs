use chrono::{DateTime, TimeZone, Timelike};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use seatunnel_api::SourceText;
use seatunnel_config::Variables;
use seatunnel_crds::SeaTunnelCronJobSpec;
use seatunnel_plan::{Plan, Refusal};
use serde_json::json;

use super::*;
use crate::{load_manifest, plan_manifest};

fn spec(expression: &str, zone: &str) -> SeaTunnelCronJobSpec {
    let time_zone = Some(zone.to_owned());
    SeaTunnelCronJobSpec { schedule: expression.to_owned(), time_zone, ..Default::default() }
}

fn schedule(expression: &str, zone: &str) -> Schedule {
    Schedule::of(&spec(expression, zone)).unwrap()
}

fn at(time: &str) -> Seconds {
    DateTime::parse_from_rfc3339(&format!("{}:00{}", &time[..16], &time[16..])).unwrap().timestamp()
}

/// The times follow each other, forwards and backwards.
#[track_caller]
fn assert_steps(expression: &str, zone: &str, times: &[&str]) {
    let schedule = schedule(expression, zone);
    for pair in times.windows(2) {
        let (earlier, later) = (at(pair[0]), at(pair[1]));
        assert_eq!(schedule.after(earlier), Some(later), "{pair:?}");
        assert_eq!(schedule.after(later - 1), Some(later), "{pair:?}");
        assert_eq!(schedule.until(later - 1), Some(earlier), "{pair:?}");
        assert_eq!(schedule.until(later), Some(later), "{pair:?}");
    }
}

#[test]
fn expressions_mean_what_they_do_in_kubernetes() {
    let utc = |expression, times: &[&str]| assert_steps(expression, "UTC", times);
    utc("@weekly", &["2026-01-04T00:00Z", "2026-01-11T00:00Z"]);
    utc("@monthly", &["2026-12-01T00:00Z", "2027-01-01T00:00Z"]);
    utc("5/20 * * * ?", &["2026-01-01T00:25Z", "2026-01-01T00:45Z", "2026-01-01T01:05Z"]);
    utc("0 9 * jan mon-fri", &["2026-01-30T09:00Z", "2027-01-01T09:00Z", "2027-01-04T09:00Z"]);
    // With both days given, either will do.
    utc("0 0 13 * 5", &["2026-01-09T00:00Z", "2026-01-13T00:00Z", "2026-01-16T00:00Z"]);
    utc("0 0 29 2 *", &["2096-02-29T00:00Z", "2104-02-29T00:00Z"]);
}

#[test]
fn a_skipped_local_time_runs_at_the_end_of_the_gap() {
    let days = ["2026-03-28T02:30+01:00", "2026-03-29T03:00+02:00", "2026-03-30T02:30+02:00"];
    assert_steps("30 2 * * *", "Europe/Berlin", &days);
    let halves = ["2026-03-29T01:30+01:00", "2026-03-29T03:00+02:00", "2026-03-29T03:30+02:00"];
    assert_steps("*/30 * * * *", "Europe/Berlin", &halves);
    // Samoa had no Friday in that week.
    let weeks = ["2011-12-23T12:00-10:00", "2011-12-31T00:00+14:00", "2012-01-06T12:00+14:00"];
    assert_steps("0 12 * * FRI", "Pacific/Apia", &weeks);
}

#[test]
fn a_repeated_local_time_runs_the_first_time_round() {
    assert_steps(
        "30 2 * * *",
        "Europe/Berlin",
        &["2026-10-25T02:30+02:00", "2026-10-26T02:30+01:00"],
    );
    let halves = ["2026-10-25T02:00+02:00", "2026-10-25T02:30+02:00", "2026-10-25T03:00+01:00"];
    assert_steps("*/30 * * * *", "Europe/Berlin", &halves);
    let second_round = at("2026-10-25T02:10+01:00");
    assert_eq!(schedule("30 2 * * *", "Europe/Berlin").until(second_round), Some(at(halves[1])));
}

#[test]
fn a_wrong_schedule_and_a_wrong_zone_are_reported_together() {
    for (expression, words) in [
        ("", "0 field(s)"),
        ("0 0 3 * * *", "6 field(s)"),
        ("61 * * * *", "cannot be read"),
        ("*/0 * * * *", "cannot be read"),
        ("@every 1h", "no word that is known"),
        ("@reboot", "no word that is known"),
        ("CRON_TZ=UTC 0 3 * * *", "names a zone"),
        ("0 0 30 2 *", "no date fits"),
    ] {
        let found = Schedule::of(&spec(expression, "europe/berlin")).unwrap_err();
        assert!(found[0].message.contains(words), "{found}");
        assert_eq!(found[1].hint.as_deref(), Some("did you mean `Europe/Berlin`?"));
    }
}

const PIECES: [&str; 8] = ["*", "*", "*/2", "1", "2", "1-5", "2,4", "31"];
const NOISE: [&str; 12] = ["/0", "/70000", "-", ",", "?", "#5", "#", "L", "W", "@", "+", "é"];

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 128, ..Default::default()
    })]

    /// A clock is followed minute by minute, and runs whenever it first passes a local time that fits.
    #[test]
    fn times_are_those_at_which_a_clock_first_passes_them(
        (zone, change) in prop::sample::select(vec![
            ("Europe/Berlin", "2026-03-29T01:00Z"),
            ("Europe/Berlin", "2026-10-25T01:00Z"),
            ("America/Santiago", "2026-04-05T03:00Z"),
            ("America/Santiago", "2026-09-06T04:00Z"),
            ("Australia/Lord_Howe", "2026-04-04T15:00Z"),
            ("Australia/Lord_Howe", "2026-10-03T15:30Z"),
        ]),
        (minutes, hours) in (1..60u32, 1..4u32),
        offset in -7200..7200i64,
    ) {
        let schedule = schedule(&format!("*/{minutes} */{hours} * * *"), zone);
        let local = |instant| schedule.zone().timestamp_opt(instant, 0).unwrap().naive_local();
        let start = at(change) - 8 * 3600;
        let (mut passed, mut runs) = (local(start), Vec::new());
        for instant in (start..start + 16 * 3600).step_by(60) {
            while passed < local(instant) {
                passed += chrono::Duration::minutes(1);
                let fits = passed.minute() % minutes == 0 && passed.hour() % hours == 0;
                runs.extend(fits.then_some(instant));
            }
        }
        let now = at(change) + offset;
        prop_assert_eq!(schedule.after(now), runs.iter().copied().find(|run| *run > now));
        prop_assert_eq!(schedule.until(now), runs.iter().copied().rfind(|run| *run <= now));
    }

    #[test]
    fn any_text_is_a_schedule_with_times_or_an_error(
        fields in prop::collection::vec(prop::sample::select(&PIECES[..]), 5),
        (noise, place) in (prop::sample::select(&NOISE[..]), 0..10usize),
    ) {
        let noisy = fields.iter().enumerate().map(|(index, field)| {
            format!("{field}{}", if index == place { noise } else { "" })
        });
        match Schedule::of(&spec(&noisy.collect::<Vec<_>>().join(" "), "UTC")) {
            Ok(schedule) => prop_assert!(schedule.after(1 << 31) > schedule.until(1 << 31)),
            Err(found) => prop_assert_eq!(&*found[0].location.path, "spec.schedule"),
        }
    }
}

#[test]
fn a_run_gets_the_variables_that_it_mentions_in_the_zone_of_the_schedule() {
    let expected = [
        ("scheduled_time", "2026-03-30T00:30:00+02:00"),
        ("scheduled_datetime", "2026-03-30 00:30:00"),
        ("scheduled_date", "2026-03-30"),
        ("scheduled_stamp", "20260330T003000"),
        ("scheduled_unix", "1774823400"),
        ("scheduled_year", "2026"),
        ("scheduled_month", "03"),
        ("scheduled_day", "30"),
        ("scheduled_hour", "00"),
        ("previous_scheduled_time", "2026-03-29T00:30:00+01:00"),
        ("window_start_date", "2026-03-20"),
    ];
    let uses = expected.map(|(name, _)| format!("${{{name}}}")).concat();
    let job =
        serde_json::from_value(json!({"config": uses + " ${?window_start_day} ${table_name}"}));
    let schedule = schedule("30 0 * * *", "Europe/Berlin");
    let times = schedule.run_times(at("2026-03-29T22:30Z"), Some(at("2026-03-19T23:30Z")));
    let variables = time_variables(&job.unwrap(), None, &schedule, times);
    let given: Vec<_> = variables.iter().map(|v| (&*v.name, v.value.as_deref().unwrap())).collect();
    assert_eq!(given, [&expected[..], &[("window_start_day", "20")]].concat());
}

const MANIFEST: &str = "\
apiVersion: seatunnel.dev/v1alpha1
kind: SeaTunnelCronJob
metadata: {name: nightly, annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}}
spec:
  schedule: '0 3 * * *'
  jobTemplate:
    spec:
      source:
        - {plugin_name: LocalFile, path: '/in/${scheduled_date}', file_format_type: parquet}
      sink: [{plugin_name: Console}]
";

fn plan(text: &str, argument: &str) -> Result<Plan, Refusal> {
    let mut variables = Variables::default();
    variables.parse_argument(argument).unwrap();
    plan_manifest(&SourceText::new("cron.yaml", text), &variables, &seatunnel_plugins::registry())
}

/// Each finding's line, path and message.
fn findings(text: &str) -> Vec<String> {
    let found =
        plan(text, "").map_or_else(|refusal| refusal.diagnostics, |plan| plan.warnings().clone());
    let line = |found: &seatunnel_api::Diagnostic| {
        let line = found.location.span.as_ref().map_or(0, |span| span.line());
        format!("{line} {}: {}", found.location.path, found.message)
    };
    found.iter().map(line).collect()
}

#[track_caller]
fn assert_reports(text: &str, starts: &[&str]) {
    let found = findings(text);
    let fits =
        found.len() == starts.len() && found.iter().zip(starts).all(|(a, b)| a.starts_with(b));
    assert!(fits, "{found:#?}");
}

#[test]
fn a_manifest_is_planned_with_sample_times_or_with_those_given() {
    let from_config_map = MANIFEST.split("      source:").next().unwrap().to_owned()
        + "      configFrom: {configMapKeyRef: {name: jobs, key: a.conf}}\n---\nkind: ConfigMap\n\
           metadata: {name: jobs, labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}}\n\
           data: {a.conf: 'source { LocalFile { path = /in/${scheduled_date}, \
           file_format_type = parquet } }, sink { Console {} }'}";
    for text in [MANIFEST, &from_config_map] {
        let path = |argument| {
            plan(text, argument).unwrap().describe().pipelines[0].vertices[0].options["path"]
                .clone()
        };
        assert_reports(text, &[]);
        assert_eq!([path(""), path("scheduled_date=today")], ["/in/2026-01-01", "/in/today"]);
    }
}

#[test]
fn mistakes_around_the_job_and_in_it_are_reported_together_at_their_lines() {
    let wrong = MANIFEST
        .replace("0 3", "0 25")
        .replace("Console", "Consol")
        .replace("d_date", "d_dte")
        + "      state: {name: shared, deletionPolicy: Retain}\n"
        + "      variables: [{name: scheduled_time, value: now}]\n"
        + "    metadata: {labels: {a: 'b c', 'a b': c}, annotations: {seatunnel.dev/cursors: x}}\n"
        + "  cursorOverride: {revision: 1, values: {files: a.csv, others: ''}}\n  timezone: UTC\n";
    assert_reports(
        &wrong,
        &[
            "5 spec.schedule",
            "10 sink[0].plugin_name",
            "11 spec.jobTemplate.spec.state.name",
            "11 spec.jobTemplate.spec.state.deletionPolicy",
            "12 spec.jobTemplate.spec.variables[0]: the schedule sets",
            "13 spec.jobTemplate.metadata.labels.a:",
            "13 spec.jobTemplate.metadata.labels.a b:",
            "13 spec.jobTemplate.metadata.annotations.seatunnel.dev/cursors",
            "14 spec.cursorOverride.values.files",
            "15 spec.timezone: unknown field",
            "7 spec.jobTemplate.spec: the schedule sets no variable `scheduled_dte`",
            "12 spec.jobTemplate.spec.variables[0].name: the variable `scheduled_time` is never used",
        ],
    );
    assert_reports(&MANIFEST.replace("nightly", &"n".repeat(53)), &["3 metadata.name"]);
    assert_reports(
        &format!("{MANIFEST}      env: {{job.mode: STREAMING}}"),
        &["7 spec.jobTemplate.spec: a STREAMING"],
    );
    assert_reports(&MANIFEST.replace("  schedule: '0 3 * * *'\n", ""), &["4 spec.schedule"]);
    assert_reports(
        &MANIFEST.replace("      sink: [{plugin_name: Console}]\n", ""),
        &["7 spec.jobTemplate.spec: a job needs both"],
    );
}

#[test]
fn a_source_that_has_or_may_have_a_cursor_rules_out_allow_and_replace() {
    let with = |cursor: &str, policy: &str| {
        MANIFEST.replace("parquet}", &format!("parquet, file_cursor: {cursor}}}"))
            + &format!("  concurrencyPolicy: {policy}")
    };
    let secret = "{valueFrom: {secretKeyRef: {name: a, key: b}}}";
    for policy in ["Allow", "Replace"] {
        assert_reports(&with("false", policy), &[]);
        assert_reports(&with("true", policy), &["11 spec.concurrencyPolicy"]);
        assert_reports(&with(secret, policy), &["11 spec.concurrencyPolicy"]);
    }
    assert_reports(&with("true", "Forbid"), &[]);
    assert_reports(&with(secret, "null"), &[]);
}

#[test]
fn a_cron_job_is_not_loaded_to_be_run_with_sample_times() {
    let found = load_manifest(&SourceText::new("cron.yaml", MANIFEST), &Variables::default());
    assert!(found.unwrap_err()[0].message.contains("only `check` and `explain`"));
}

#[test]
fn fuzz_schedules() {
    let samples = [
        "30 2 * * *\tEurope/Berlin",
        "5/15 0-6,22 1,15 JAN-MAR MON-FRI\tAustralia/Lord_Howe",
        "0 0 29 2 *\tUTC",
        "@weekly\tAmerica/New_York",
    ];
    let now = at("2026-03-29T00:30Z");
    seatunnel_fuzz::fuzz_text(samples, |sample| {
        let (expression, zone) = sample.split_once('\t').unwrap_or((sample, "UTC"));
        Schedule::of(&spec(expression, zone)).map(|read| (read.after(now), read.until(now)))
    });
}

#[test]
fn fuzz_time_placeholders() {
    let cron = spec("@daily", "Europe/Berlin");
    let samples = [r#"a = "${scheduled_date}/${window_start_hour:0}", b = ${?scheduled_dya}"#];
    seatunnel_fuzz::fuzz_text(samples, |text| {
        let _ = super::variables::check(&cron.job_template.spec, Some(text));
        sample_variables(&cron, Some(text)).pop().ok_or("it names no time")
    });
}
