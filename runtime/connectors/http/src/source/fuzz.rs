//! Mutated options and replies. Requests are built, and none is sent.

use std::sync::Arc;

use seatunnel_api::options::FromNode;
use seatunnel_api::{Factory, Fault, JobMode, Node, PluginContext};
use seatunnel_fuzz::{any_of, fuzz_text};

use super::paging::Page;
use super::{Feed, HttpSourceFactory, SourceOptions};

const OPTIONS: [&str; 4] = [
    r#"{"url": "http://ops:pw@127.0.0.1/a?p=${page}&k=1", "params": {"k": "2", "page": "0"},
        "headers": {"Authorization": "Bearer 12345678"}, "pageing": {"batch_size": 1},
        "format": "json", "schema": {"fields": {"id": "int"}}, "content_field": "$.data[*]"}"#,
    r#"{"url": "http://127.0.0.1", "method": "POST", "body": "{\"a\": {\"after\": \"${after}\"}}",
        "pageing": {"page_type": "Cursor", "cursor_field": "after", "cursor_response_field": "$.next"},
        "format": "json", "schema": {"fields": {"id": "int", "n": "string"}},
        "json_field": {"id": "$.data[*].id", "n": "$.data[*].n"}}"#,
    r#"{"url": "http://127.0.0.1", "method": "POST", "body": "{\"a\": [1], \"b\": null}",
        "params": {"c": "d e"}, "keep_params_as_form": true, "enable_multi_lines": true,
        "format": "json", "schema": {"fields": {"id": "int"}}}"#,
    r#"{"url": "http://127.0.0.1", "method": "POST", "body": "page=${page}",
        "pageing": {"total_page_size": 2}}"#,
];

const REPLIES: [&str; 2] = [
    r#"{"id": 0, "data": [{"id": 1, "n": "é"}, {"id": 2, "n": null}], "next": "a \"b\"&c"}"#,
    "[{\"id\": 1}, {\"id\": 2}]\n\n{\"id\": 3}\n",
];

fn feed_of(options: &str) -> Result<Arc<Feed>, String> {
    let json: serde_json::Value =
        serde_json::from_str(options).map_err(|error| error.to_string())?;
    let mut node = Node::from(json);
    node.locate("http".into());
    let mut context = PluginContext::new(node.location.clone(), JobMode::Batch);
    let options = SourceOptions::from_node(&node).map_err(|found| found.to_string())?;
    let source = HttpSourceFactory.create(options, &mut context);
    source.map(|source| source.0).map_err(|found| found.to_string())
}

/// Builds the first request, reads `reply` as its answer, and builds the next.
fn turn_page(feed: &Feed, reply: &str) -> Result<(), Fault> {
    let Feed { client, requests, paging, records, .. } = feed;
    let build = |page: &Page| -> Result<(), Fault> {
        requests.build(client.endpoint.parts()?, paging.as_ref(), page).map(drop)
    };
    let (first, mut decoder) = (Page::default(), records.decoder()?);
    build(&first)?;
    let count =
        records.each(reply, &mut |message| decoder.push(Some(message.as_bytes())).map(|_| 1))?;
    let Some(paging) = paging else { return Ok(()) };
    paging.next(&first, records.last_part(reply), count)?.as_ref().map_or(Ok(()), build)
}

#[test]
fn fuzz_urls_headers_and_bodies() {
    fuzz_text(OPTIONS, |options| {
        let feed = feed_of(options)?;
        let _ = feed.client.endpoint.explain(Fault::bad_data(options.to_owned()));
        turn_page(&feed, REPLIES[0]).map_err(|fault| fault.to_string())
    });
}

#[test]
fn fuzz_replies() {
    let feeds = OPTIONS.map(|options| feed_of(options).unwrap());
    fuzz_text(REPLIES, |reply| any_of(feeds.iter().map(|feed| turn_page(feed, reply))));
}
