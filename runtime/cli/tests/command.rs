//! Checking, explaining and running a job that has no state.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::folder::Folder;

const PEOPLE: &str = r#"FakeSource {
    plugin_output = people
    schema { fields { id = int, name = string } }
    rows = [{kind = INSERT, fields = [1, "Ada"]}, {kind = INSERT, fields = [2, "数据"]}]
  }"#;

#[test]
fn rows_go_to_stdout_and_the_summary_to_stderr() {
    let job = Folder::with_job(
        PEOPLE,
        r#"Sql { query = "select name from people where id > ${least}" }"#,
        "Console {}",
    );
    for line in ["run -i least=1", "-m local -i least=1"] {
        let ran = job.seatunnel(line);
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        assert_eq!(
            ran.stdout,
            "subtaskIndex=0  rowIndex=1:  SeaTunnelRow#tableId=people SeaTunnelRow#kind=INSERT : 数据\n"
        );
        assert!(ran.stderr.ends_with(": 2 rows read, 1 written\n"), "{}", ran.stderr);
    }
    let summary = job.seatunnel("run -i least=0 --output json").json();
    assert_eq!(summary["progress"], json!({"rowsRead": 2, "rowsWritten": 2, "rowsRejected": 0}));
}

#[test]
fn one_row_is_counted_in_the_singular() {
    let source = "FakeSource { row.num = 1, schema { fields { id = int } } }";
    let ran = Folder::with_job(source, "", "Console {}").seatunnel("run");
    assert!(ran.stderr.ends_with(": 1 row read, 1 written\n"), "{}", ran.stderr);
}

#[test]
fn bash_completes_the_public_commands_and_their_flags() {
    let complete = |words: &str| {
        let script = format!(
            r#"eval "$("$0" completions bash)"; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _seatunnel seatunnel "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo "${{COMPREPLY[*]}}""#
        );
        let bash =
            Command::new("bash").args(["-c", &script, env!("CARGO_BIN_EXE_seatunnel")]).output();
        String::from_utf8(bash.unwrap().stdout).unwrap()
    };
    assert_eq!(complete("seatunnel p"), "plugins\n");
    assert_eq!(complete("seatunnel run --thr"), "--threads\n");
}

#[test]
fn an_error_points_into_the_job_and_exits_with_two() {
    let job =
        Folder::with_job(PEOPLE, r#"Sql { query = "select nmae from people" }"#, "Console {}");
    for line in ["run", "check", "explain", "--check"] {
        let ran = job.seatunnel(line);
        assert_eq!((ran.code, ran.stdout.as_str()), (2, ""));
        for part in [
            "error[UnknownColumn]",
            "job.conf:9:25",
            "select nmae from people",
            "did you mean `name`?",
        ] {
            assert!(ran.stderr.contains(part), "{part} is not in {}", ran.stderr);
        }
    }
    let finding = &job.seatunnel("check --output json").json()["diagnostics"][0];
    assert_eq!(
        (&finding["path"], &finding["line"], &finding["column"]),
        (&json!("transform[0].query"), &json!(9), &json!(25))
    );
}

#[test]
fn a_failed_run_exits_with_one_and_publishes_nothing() {
    let sinks = "LocalFile { path = out }\nAssert { rules { row_rules = [{rule_type = MIN_ROW, rule_value = 3}] } }";
    let job = Folder::with_job(PEOPLE, "", sinks);
    let ran = job.seatunnel("run --output json");
    assert_eq!(
        (ran.code, &ran.json()["diagnostics"][0]["code"], job.files("out")),
        (1, &json!("AssertionFailed"), 0)
    );
}

#[test]
fn only_connect_looks_at_real_files() {
    let job = Folder::with_job(
        "LocalFile { path = missing, file_format_type = parquet }",
        "",
        "Console {}",
    );
    assert_eq!(
        job.seatunnel("check --output json").json()["unchecked"],
        json!(["source[0]", "sink[0]"])
    );
    assert_eq!((job.seatunnel("check --connect").code, job.seatunnel("run").code), (2, 2));
}

#[test]
fn a_column_that_only_a_folder_could_add_is_a_warning_until_the_folder_is_seen() {
    let source =
        r#"LocalFile { path = in, file_format_type = csv, schema { fields { id = int } } }"#;
    for (folder, code) in [("day=1", 0), ("plain", 2)] {
        let job = Folder::with_job(source, "Filter { include_fields = [id, day] }", "Console {}");
        job.put(&format!("in/{folder}/ids.csv"), "1\n");
        let checked = job.seatunnel("check --output json");
        assert_eq!(
            (checked.code, &checked.json()["diagnostics"][0]["code"]),
            (0, &json!("Unconfirmed"))
        );
        assert!(
            job.seatunnel("explain").stdout.contains("(id: int)\n      the real source may add")
        );
        let ran = job.seatunnel("run");
        assert_eq!((ran.code, ran.stderr.contains("Unconfirmed")), (code, false));
    }
}

#[test]
fn a_save_mode_may_not_empty_what_the_job_reads() {
    let source =
        r#"LocalFile { path = "data/in", file_format_type = csv, schema { fields { id = int } } }"#;
    let job = Folder::with_job(
        source,
        "",
        r#"LocalFile { path = "./data/", data_save_mode = DROP_DATA }"#,
    );
    job.put("data/in/ids.csv", "1\n");
    let ran = job.seatunnel("run --output json");
    assert_eq!(
        (ran.code, &ran.json()["diagnostics"][0]["code"], job.files("data/in")),
        (2, &json!("SaveMode"), 1)
    );
}

#[test]
fn two_sinks_may_not_write_one_file() {
    let sink =
        "LocalFile { path = out, is_enable_transaction = false, file_name_expression = people }\n";
    let ran = Folder::with_job(PEOPLE, "", &sink.repeat(2)).seatunnel("run --output json");
    assert_eq!((ran.code, &ran.json()["diagnostics"][0]["path"]), (2, &json!("sink[1].path")));
}

#[test]
fn a_plan_shows_as_text_json_and_mermaid() {
    let job = Folder::with_job(
        PEOPLE,
        r#"Filter { include_fields = [id], plugin_output = "a\"b" }"#,
        "Console {}\nLocalFile { plugin_input = people, path = out }",
    );
    let text = job.seatunnel("explain").stdout;
    assert!(
        text.contains("  transform[0]: people -> Filter -> a\"b\n      people (id: int)\n"),
        "{text}"
    );

    let plan: Value = serde_json::from_str(&job.seatunnel("explain --output json").stdout).unwrap();
    assert_eq!(
        plan["pipelines"][0]["vertices"][3]["tables"][0]["columns"][1],
        json!({"name": "name", "type": "string"})
    );

    let mermaid = job.seatunnel("explain --output mermaid").stdout;
    let edges: Vec<&str> =
        mermaid.lines().map(str::trim).filter(|line| line.contains("-->")).collect();
    assert_eq!(
        edges,
        [r#"p1v0 -->|"people"| p1v1"#, r#"p1v1 -->|"a#34;b"| p1v2"#, r#"p1v0 -->|"people"| p1v3"#]
    );
    assert_eq!(job.files("out"), 0);
}

#[test]
fn no_output_shows_a_secret() {
    let transform = r#"Sql { query = "select '${db_password}' as p from people" }"#;
    let job = Folder::with_job(
        PEOPLE,
        transform,
        r#"Console { password = hunter1, url = "ftp://ops:hunter2@host" }"#,
    );
    for line in ["check", "explain --output json", "check --output json"] {
        let ran = job.seatunnel(&format!("{line} -i db_password=hunter3"));
        assert_eq!(ran.code, 0);
        assert!(
            !(ran.stdout.clone() + &ran.stderr).contains("hunter"),
            "{}{}",
            ran.stdout,
            ran.stderr
        );
    }
}

#[test]
fn a_credential_that_no_variable_fills_is_a_warning() {
    let source = r#"Http {
        url = "http://localhost/orders?api_key=${api_key}"
        headers { Authorization = "Bearer ${token}", X-Signature = "a${b}c" }
        params { page_token = "${next_token}" }
        pageing { page_type = Cursor, cursor_field = next_token, cursor_response_field = "$.next" }
        format = json, schema { fields { id = int } }
    }"#;
    let sink = r#"Jdbc {
        url = "jdbc:postgresql://localhost/shop", username = ops, password = "${pw}"
        generate_sink_sql = true, database = shop, table = "${table_name}"
    }"#;
    let job = Folder::with_job(source, "", sink);
    let unfilled = |line: &str| -> Vec<String> {
        let report = job.seatunnel(line).json();
        assert_eq!(report["valid"], true, "{report}");
        let all = report["diagnostics"].as_array().unwrap().iter();
        let warnings = all.filter(|one| one["code"] == "InvalidVariable");
        warnings.map(|one| one["hint"].as_str().unwrap().to_owned()).collect()
    };
    let hints = unfilled("check --output json");
    assert_eq!(hints.len(), 3, "{hints:?}");
    for wanted in ["-i api_key=", "-i token=", "-i pw="] {
        assert!(hints.iter().any(|hint| hint.contains(wanted)), "{hints:?}");
    }
    let hints = unfilled("check --output json -i api_key=hunter1,token=hunter2,pw=hunter3");
    assert!(hints.is_empty(), "{hints:?}");
}

#[test]
fn a_stream_publishes_what_it_has_read_when_it_is_stopped() {
    let job = Folder::with_job(
        PEOPLE,
        "",
        "LocalFile { path = out }\nConsole {}\n}\nenv { job.mode = STREAMING, checkpoint.interval = 9999999",
    );
    let mut running =
        job.command("run").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut rows = BufReader::new(running.stdout.take().unwrap()).lines();
    assert_eq!(rows.by_ref().take(2).count(), 2);
    assert!(Command::new("kill").arg(running.id().to_string()).status().unwrap().success());
    assert_eq!((running.wait().unwrap().code(), job.files("out")), (Some(0), 1));
}

#[test]
fn a_cron_job_is_checked_and_explained_but_not_run() {
    let (job, example) = (Folder::in_memory(), include_str!("../../../examples/cron.yaml"));
    job.put("job.conf", example);
    assert_eq!(job.seatunnel("check --output json").json()["diagnostics"], json!([]));
    assert!(job.seatunnel("explain").stdout.contains("sold: string"));
    assert_eq!(job.seatunnel("run").code, 2);

    job.put("job.conf", &example.replace("Europe/Berlin", "Europe/Berlim"));
    let wrong = job.seatunnel("check");
    assert!(wrong.code == 2 && wrong.stderr.contains("`Europe/Berlin`?"), "{}", wrong.stderr);
}
