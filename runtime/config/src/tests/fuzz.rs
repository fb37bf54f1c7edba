use seatunnel_fuzz::fuzz_text;

use super::read;
use crate::{Format, Variables};

const HOCON: &str = r#"# a comment
base { size = 1.5e3, on = true, none = null, list = [1, "two", {x: 3}] } // another
base->more = ${base->size} units
base { list += 4 }
copy = ${base} { size = ${?missing} }
joined = ${base->list} [5]
"quoted key" : """a "long"
text"""
escapes = "\u00e9\t\"${name:default}"
source { FakeSource { row.num = 3 } }
"#;

const JSON: &str = r#"{
  "env": {"job.mode": "BATCH", "parallelism": 2},
  "source": [{"plugin_name": "In", "rows": [[-1.5e3, true, null]], "a": "\ud83d\ude00\n${n:7}"}],
  "sink": [{"plugin_name": "Out"}]
}"#;

const SQL: &str = r#"/* config
env { job.mode = BATCH }
*/
CREATE TABLE people WITH ( -- a comment
  'connector' = 'In', 'type' = 'source', row.num = 5,
  'schema' = '{ fields { z = int, a = "it''s" } }', 'tab' = '\t', 'n' = '${n:7}'
);
create table adults as select extract(year from born) y, ';' from db.`people` where age > 17;
CREATE TABLE out WITH ('connector' = 'Out', 'type' = 'sink', 'keys' = '[a]');
INSERT INTO out SELECT y FROM adults; INSERT INTO out SELECT people;
"#;

const SHADED: &str = r#"env { shade.identifier = base64 }
source { In { username = "b3Bz", password = "aHVudGVyMg==" } }
"#;

/// The tree or the findings, as they would be shown.
fn shown(format: Format, text: &str, variables: &Variables) -> Result<String, String> {
    match read(format, text, variables) {
        Ok(job) => Ok(format!("{} {}", job.root.to_json(), job.warnings)),
        Err(found) => Err(found.to_string()),
    }
}

#[test]
fn fuzz_hocon() {
    let samples = [HOCON, JSON, SHADED, include_str!("../../../../examples/hello.conf")];
    fuzz_text(samples, |text| shown(Format::Hocon, text, &Variables::default()));
}

#[test]
fn fuzz_json() {
    fuzz_text([JSON], |text| shown(Format::Json, text, &Variables::default()));
}

#[test]
fn fuzz_sql() {
    fuzz_text([SQL], |text| shown(Format::Sql, text, &Variables::default()));
}

#[test]
fn fuzz_variables() {
    // The first line is the argument, and the rest is the job.
    let samples = [
        "a=0, b=[x,y=z],c=\"p,q=r\",d=\nbare = [${a}, ${b}, ${c}, ${d}]",
        "n=1,list=[a,b],empty=\n\"${n}\" = [\"${list}\", \"${empty: d }\", \"${gone:}\", \"${${n}}\"]",
    ];
    fuzz_text(samples, |sample| {
        let (argument, text) = sample.split_once('\n').unwrap_or((sample, ""));
        let mut variables = Variables::default();
        variables.parse_argument(argument).map_err(|found| found.to_string())?;
        shown(Format::Hocon, text, &variables)
    });
}
