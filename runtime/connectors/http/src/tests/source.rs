use seatunnel_api::{Code, Diagnostics, JobMode, Node, Plugin, PluginKind, Split};
use serde_json::{Value, json};

use super::{Server, create, merged, open, open_behind, read, step};

async fn rows_of(reply: &'static str, options: Value) -> String {
    let server = Server::replying(&[reply]).await;
    match read(server.records(&options)).await {
        Ok(rows) => rows.join(" "),
        Err(fault) => fault.message.replace(&format!("{}/: ", server.url), ""),
    }
}

#[tokio::test]
async fn without_a_schema_a_reply_or_a_line_is_one_row() {
    let server = Server::replying(&["a\r\nb\n", "a\r\nb\n", ""]).await;
    assert_eq!(read(server.options(&json!({}))).await.unwrap(), ["a\r\nb\n"]);
    assert_eq!(
        read(server.options(&json!({"enable_multi_lines": true}))).await.unwrap(),
        ["a", "b"]
    );
    assert!(read(server.options(&json!({}))).await.unwrap().is_empty());
}

#[tokio::test]
async fn records_are_the_reply_or_what_a_path_finds_in_it() {
    let nested = r#"{"data": [{"id": 1, "name": "a"}, {"id": 2}, {"id": 3}]}"#;
    let at = |path: &str| json!({"content_field": path});
    for (reply, options, expected) in [
        (r#"{"id": 1}"#, json!({}), "1|null"),
        (r#"[{"id": 1}, {"id": "x"}]"#, json!({}), "record 2: column `id`: `x` is not a valid int"),
        ("{\"id\": 1}\n\n[{\"id\": 2}]", json!({"enable_multi_lines": true}), "1|null 2|null"),
        (nested, at("$.data[*]"), "1|a 2|null 3|null"),
        (nested, at("$.data"), "1|a 2|null 3|null"),
        (nested, at("$.data[?(@.id > 2)]"), "3|null"),
        (nested, at("$.gone"), ""),
        (r#"{"data": [[1, "a"]]}"#, at("$.data[*]"), "1|a"),
        ("<html>Log in</html>", at("$.data"), "the text is not JSON: <html>Log in</html>"),
    ] {
        assert_eq!(rows_of(reply, options).await, expected);
    }
}

#[tokio::test]
async fn the_values_of_json_field_stay_with_their_record() {
    let fields = json!({"json_field": {"name": "$[*].by.name", "id": "$[*].id"}});
    let lacks_key = r#"[{"id": 1, "by": {}}, {"id": 2, "by": {"name": "b"}}]"#;
    let lacks_object = r#"[{"id": 1}, {"id": 2, "by": {"name": "b"}}]"#;
    assert_eq!(rows_of(lacks_key, fields.clone()).await, "1|null 2|b");
    let uneven = "`$[*].id` has 2 values, and `$[*].by.name` has 1";
    assert_eq!(rows_of(lacks_object, fields.clone()).await, uneven);
    let filling = merged(fields, &json!({"json_filed_missed_return_null": true}));
    assert_eq!(rows_of(lacks_object, filling).await, "1|null 2|b");
}

#[tokio::test]
async fn numbered_pages_end_at_the_last_or_at_one_that_is_not_full() {
    let pages = [r#"[{"id": 1}, {"id": 2}]"#, r#"[{"id": 3}]"#, "", r#"[{"id": 4}]"#];
    let server = Server::replying(&pages).await;
    let rows =
        read(server.records(&json!({"pageing": {"batch_size": 2, "start_page_number": 0}}))).await;
    assert_eq!(rows.unwrap().len(), 3);
    assert_eq!(server.lines(), ["GET /?page=0", "GET /?page=1"]);

    let server = Server::replying(&pages).await;
    let rows = read(server.records(&json!({"pageing": {"total_page_size": 4}}))).await;
    assert_eq!((rows.unwrap().len(), server.lines().len()), (4, 4));
}

#[tokio::test]
async fn a_reader_goes_on_from_its_stored_page() {
    let server = Server::replying(&[r#"{"next": "a b&", "id": 1}"#]).await;
    let cursors =
        json!({"page_type": "Cursor", "cursor_field": "c", "cursor_response_field": "$.next"});
    for (paging, stored) in [
        (json!({"total_page_size": 2}), include_str!("../../fixtures/position-1-page.json")),
        (cursors, include_str!("../../fixtures/position-1-cursor.json")),
    ] {
        let options = server.records(&json!({"pageing": paging}));
        let mut reader = open(options.clone(), JobMode::Batch, None).await;
        assert!(!step(&mut *reader).await.unwrap().1);
        let stored: Value = stored.parse().unwrap();
        assert_eq!(reader.position().0, stored);
        let mut resumed = open(options, JobMode::Batch, Some(stored)).await;
        assert!(step(&mut *resumed).await.unwrap().1);
    }
    assert_eq!(server.lines(), ["GET /?page=1", "GET /?page=2", "GET /", "GET /?c=a+b%26"]);
}

#[tokio::test]
async fn the_stored_split_is_the_one_that_is_listed() {
    let server = Server::replying(&["[]"]).await;
    let options = server.records(&json!({
        "schema": {"table": "db.people", "fields": {"id": "int"}},
        "pageing": {"page_type": "Cursor", "cursor_field": "c", "cursor_response_field": "$.next"},
    }));
    let stored: Split = serde_json::from_str(include_str!("../../fixtures/split-1.json")).unwrap();
    assert_eq!(open_behind(options, JobMode::Batch, None, &[]).await.0, stored);
}

#[tokio::test]
async fn a_batch_commits_by_the_number_of_its_page_or_else_whole() {
    let server = Server::replying(&[r#"[{"id": 1}, {"id": 2}, {"id": 3}]"#, "[]"]).await;
    let numbers = server.records(&json!({"pageing": {"total_page_size": 9}}));
    let (split, mut reader) = open_behind(numbers, JobMode::Batch, None, &[2]).await;
    for pages in 0..3 {
        assert_eq!((split.whole, reader.sequence()), (false, Some(pages)));
        step(&mut *reader).await.unwrap();
    }
    let cursors =
        json!({"page_type": "Cursor", "cursor_field": "c", "cursor_response_field": "$.next"});
    for (mode, whole) in [(JobMode::Batch, true), (JobMode::Streaming, false)] {
        let options = server.records(&json!({"pageing": cursors}));
        assert_eq!(open_behind(options, mode, None, &[]).await.0.whole, whole);
    }
}

#[tokio::test]
async fn polls_after_a_crash_come_after_all_that_a_sink_has_committed() {
    let server = Server::replying(&[r#"{"id": 1}"#, "[]"]).await;
    let options = server.records(&json!({"poll_interval_millis": 1}));
    let stored: Option<Value> =
        Some(include_str!("../../fixtures/position-1-poll.json").parse().unwrap());
    let alone = open(options.clone(), JobMode::Streaming, stored.clone()).await;
    assert_eq!(alone.sequence(), Some(3));
    let (_, mut reader) = open_behind(options, JobMode::Streaming, stored, &[7, 5]).await;
    assert_eq!(reader.sequence(), Some(7));
    // A poll without rows leaves nothing to save.
    for _ in 0..2 {
        step(&mut *reader).await.unwrap();
        assert_eq!((reader.sequence(), reader.position().0), (Some(8), json!({"replies": 8})));
    }
}

#[tokio::test]
async fn pages_that_go_round_in_a_circle_are_an_error() {
    let cursors =
        json!({"page_type": "Cursor", "cursor_field": "c", "cursor_response_field": "$.next"});
    for paging in [json!({"batch_size": 1}), cursors] {
        let server =
            Server::start(|number| Some(json!({"id": 1, "next": number % 3}).to_string())).await;
        let fault = read(server.records(&json!({"pageing": paging}))).await.unwrap_err();
        assert!(fault.message.contains("the same pages again"), "{fault}");
    }
}

#[tokio::test]
async fn a_stream_polls_its_last_page_for_more() {
    let server = Server::replying(&[r#"{"id": 1}"#, "[]", r#"{"id": 2}"#, "[]"]).await;
    let options = server.records(&json!({"pageing": {"batch_size": 1}, "poll_interval_millis": 1}));
    let (mut reader, mut all) = (open(options, JobMode::Streaming, None).await, Vec::new());
    for _ in 0..4 {
        let (rows, ended) = step(&mut *reader).await.unwrap();
        assert!(!ended);
        all.extend(rows);
    }
    assert_eq!(all, ["1|null", "2|null"]);
    assert_eq!(server.lines(), [1, 2, 2, 3].map(|page| format!("GET /?page={page}")));
}

#[tokio::test]
async fn a_post_sends_json_or_a_form() {
    let (json, form) = ("application/json", "application/x-www-form-urlencoded");
    for (options, line, content_type) in [
        (json!({"params": {"a": 1}}), "POST /?a=1 {}", json),
        (json!({"body": "{\"a\": {\"b\": 1.50}}"}), r#"POST / {"a": {"b": 1.50}}"#, json),
        (json!({"body": "{id:1}"}), r#"POST / {"id":1}"#, json),
        (
            json!({"body": "<a/>", "headers": {"content-type": "text/xml"}}),
            "POST / <a/>",
            "text/xml",
        ),
        (json!({"body": {"a": "x y"}, "headers": {"Content-Type": form}}), "POST / a=x+y", form),
        (
            json!({"body": {"a": 1}, "params": {"b": 2}, "keep_params_as_form": true}),
            "POST / a=1&b=2",
            form,
        ),
    ] {
        let server = Server::replying(&[""]).await;
        read(server.options(&merged(options, &json!({"method": "post"})))).await.unwrap();
        assert_eq!(server.lines(), [line]);
        assert_eq!(server.header(0, "content-type").unwrap(), content_type);
    }
}

#[tokio::test]
async fn the_page_goes_where_the_job_has_a_place_for_it() {
    let numbers = json!({"page_field": "p", "start_page_number": 7, "total_page_size": 8});
    let by_placeholder = merged(numbers.clone(), &json!({"use_placeholder_replacement": true}));
    let cursors =
        json!({"page_type": "Cursor", "cursor_field": "p", "cursor_response_field": "$.next"});
    let post = |body: &str| json!({"method": "POST", "body": body});
    let in_params = merged(post(r#"{"p":1}"#), &json!({"keep_page_param_as_http_param": true}));
    for (paging, options, expected) in [
        (&numbers, json!({"params": {"p": 1}}), ["GET /?p=7", "GET /?p=8"]),
        (&numbers, json!({"headers": {"p": "1"}}), ["GET /", "GET /"]),
        (
            &numbers,
            post(r#"{"a": {"p": "${p}"}}"#),
            [r#"POST / {"a":{"p":7}}"#, r#"POST / {"a":{"p":8}}"#],
        ),
        (&numbers, in_params, [r#"POST /?p=7 {"p":1}"#, r#"POST /?p=8 {"p":1}"#]),
        (
            &by_placeholder,
            post(r#"{"p":1,"q":${p}0}"#),
            [r#"POST / {"p":1,"q":70}"#, r#"POST / {"p":1,"q":80}"#],
        ),
        (&cursors, json!({"params": {"p": "start"}}), ["GET /?p=start", "GET /?p=%22"]),
        (&cursors, json!({"params": {"after": "${p}"}}), ["GET /", "GET /?after=%22"]),
        (&cursors, post(r#"{"q":"${p}"}"#), [r#"POST / {"q":""}"#, r#"POST / {"q":"\""}"#]),
    ] {
        let server = Server::replying(&[r#"{"next": "\""}"#, "{}"]).await;
        read(server.options(&merged(options.clone(), &json!({"pageing": paging})))).await.unwrap();
        assert_eq!(server.lines(), expected);
        assert_eq!(server.header(1, "p"), options.get("headers").map(|_| "8".to_owned()));
    }
    let server = Server::replying(&[""]).await;
    for path in ["/?p=1&s=a%7Eb", "/pages/${p}"] {
        let options = json!({"url": server.url.clone() + path, "pageing": {"page_field": "p", "start_page_number": 2}});
        read(options).await.unwrap();
    }
    assert_eq!(server.lines(), ["GET /?s=a%7Eb&p=2", "GET /pages/2"]);
}

fn places(found: &Diagnostics) -> Vec<(&str, Code)> {
    assert!(found.iter().all(|one| one.hint.is_some()));
    found.iter().map(|one| (&*one.location.path, one.code)).collect()
}

#[test]
fn mistakes_are_reported_together_and_idle_options_are_warnings() {
    let source = |options: Value| create(PluginKind::Source, options.into(), JobMode::Batch);
    let schema = json!({"fields": {"id": "int"}});
    let wrong = json!({
        "url": "example.test/x", "headers": {"a b": "c"}, "schema": schema,
        "pageing": {"page_type": "Cursor", "cursor_field": "c"}, "method": "POST", "body": "{\"a",
    });
    let expected = [
        ("http.url", Code::InvalidOption),
        ("http.headers.a b", Code::InvalidOption),
        ("http.pageing.cursor_response_field", Code::MissingOption),
        ("http.format", Code::InvalidOption),
    ];
    assert_eq!(places(&source(wrong).err().unwrap()), expected);
    let body = json!({"url": "http://example.test", "method": "POST", "body": "{\"a"});
    assert_eq!(places(&source(body).err().unwrap()), [("http.body", Code::InvalidOption)]);

    let idle = json!({
        "url": "http://example.test", "format": "json", "schema": schema, "body": "{}",
        "json_field": {"Id": "$.id"}, "poll_interval_millis": 5,
    });
    let (_, warnings) = source(idle).unwrap();
    let paths: Vec<&str> = places(&warnings).into_iter().map(|(path, _)| path).collect();
    assert_eq!(
        paths,
        ["http.json_field.Id", "http.json_field", "http.body", "http.poll_interval_millis"]
    );
}

#[test]
fn the_table_is_known_without_the_secrets() {
    let mut options = Node::from(json!({"url": "", "headers": {"a": ""}, "params": {"b": ""}}));
    options.visit_mut(&mut |node| {
        if node.as_text().is_some() {
            node.value = seatunnel_api::Value::Deferred("a Secret".to_owned());
        }
    });
    let Ok((Plugin::Source(source), _)) = create(PluginKind::Source, options, JobMode::Batch)
    else {
        panic!("no source")
    };
    assert_eq!(source.tables().unwrap()[0].columns()[0].name, "content");
}
