use seatunnel_api::Batch;
use seatunnel_fuzz::fuzz_text;

use super::{SAMPLE, bind, process};

/// The tests whose lines are `expression => outcome`. Together they call every kind of function.
const CHECKS: [&str; 5] = [
    include_str!("dates.rs"),
    include_str!("expressions.rs"),
    include_str!("nested.rs"),
    include_str!("numbers.rs"),
    include_str!("text.rs"),
];

fn run(query: &str) -> Result<Vec<Batch>, String> {
    let binding = bind(query, SAMPLE.table()).map_err(|found| found.to_string())?;
    process(&binding, &SAMPLE).map_err(|fault| fault.to_string())
}

#[test]
fn fuzz_expressions() {
    let checks = CHECKS.into_iter().flat_map(str::lines).filter_map(|line| line.split_once(" => "));
    let samples = checks
        .filter(|(_, outcome)| !outcome.starts_with("refused") && !outcome.starts_with("fails"))
        .map(|(expression, _)| expression.trim());
    fuzz_text(samples, |expression| run(&format!("SELECT {expression} AS x FROM dual")));
}

#[test]
fn fuzz_queries() {
    let samples = [
        "SELECT * FROM dual WHERE i > 0 AND s LIKE 'a%' -- a comment",
        "select t, r.inner.x, upper( s ), i+-1, cast(i as Long), `n` `a b`, d \"q\" from dual;",
        "SELECT m :: varchar(9), ts at time zone 'UTC', tags.k /* a comment */ FROM dual",
        "SELECT case when ok then concat(s, 'it''s') end, 1e1, .5 FROM dual",
        "SELECT t, e FROM dual LATERAL VIEW EXPLODE(SPLIT(s, '-')) AS e WHERE t = 3",
        "SELECT list FROM dual LATERAL VIEW OUTER EXPLODE(list) AS list",
    ];
    fuzz_text(samples, run);
}
