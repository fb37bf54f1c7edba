//! What later attempts, late ones and later runs find.

use std::fs;
use std::io::Write;

use seatunnel_api::*;
use serde_json::{Value as Json, json};

use crate::harness::*;
use crate::sink::{named, to};

fn two_people() -> [Batch; 1] {
    [people(json!([[1, "a"], [2, "b"]]))]
}

fn shown(folder: &Folder) -> Vec<String> {
    folder.tree().into_iter().filter(|path| !path.contains("/.") && path != "out").collect()
}

async fn staged_by(sink: &dyn Sink, context: &SinkContext, rows: &[Batch]) -> Vec<Staged> {
    stage(sink, &WriteContext::new(context.clone(), 0), rows).await.unwrap()
}

#[tokio::test]
async fn a_commit_is_repeated_in_peace_after_its_files_were_taken_away() {
    let (folder, rows) = (Folder::new(), two_people());
    let (sink, context) = (sink(to(&folder, json!({"partition_by": ["name"]}))), context(&rows));
    let mut writer = sink.writer(&WriteContext::new(context.clone(), 0)).await.unwrap();
    for _ in 0..3 {
        writer.write(rows[0].clone()).await.unwrap();
        let staged = writer.flush().await.unwrap();
        sink.commit(&context, &staged).await.unwrap();
        for partition in ["out/name=a", "out/name=b"] {
            fs::remove_dir_all(folder.path(partition)).unwrap();
        }
        sink.commit(&context, &staged).await.unwrap();
        assert_eq!((shown(&folder).len(), folder.tree().len()), (0, 1), "one mark stays");
    }
    sink.close(&context).await.unwrap();
    assert_eq!(folder.tree(), ["out"]);
}

#[tokio::test]
async fn a_lost_staged_file_fails_the_commit_although_an_older_one_has_its_name() {
    let (folder, rows) = (Folder::new(), two_people());
    let older = fs::File::open(folder.put("out/f_0.csv", "1,a").path("out/f_0.csv")).unwrap();
    older.set_modified(std::time::UNIX_EPOCH).unwrap();
    let (sink, context) = (sink(named(&folder, json!({"batch_size": 1}))), context(&rows));
    let staged = staged_by(&*sink, &context, &rows).await;
    fs::remove_file(folder.path("out/.seatunnel-run1-0-0/1-0-0")).unwrap();
    for _ in 0..2 {
        assert_eq!(sink.commit(&context, &staged).await.unwrap_err().code, Code::StateLost);
        assert_eq!(shown(&folder), ["out/f_0.csv"]);
    }
}

#[tokio::test]
async fn several_commits_at_once_show_each_file_once() {
    let folder = Folder::new();
    let rows = [people((0..60).map(|id| json!([id, format!("p{id}")])).collect())];
    let (sink, context) = (sink(to(&folder, json!({"partition_by": ["name"]}))), context(&rows));
    let staged = staged_by(&*sink, &context, &rows).await;
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
                runtime.block_on(sink.commit(&context, &staged)).unwrap();
            });
        }
    });
    assert_eq!(shown(&folder).len(), 60);
}

#[tokio::test]
async fn a_shard_discards_only_its_own_files() {
    let (folder, rows) = (Folder::new(), two_people());
    let (sink, first) = (sink(to(&folder, json!({}))), context(&rows));
    let staged = staged_by(&*sink, &first, &rows).await;
    let mut second = first.clone();
    (second.shard, second.epoch) = (1, 2);
    sink.close(&second).await.unwrap();
    sink.commit(&first, &staged).await.unwrap();
    assert_eq!(shown(&folder).len(), 1);
}

#[tokio::test]
async fn late_save_modes_spare_what_the_run_has_shown() {
    for (place, mode) in [
        (to as fn(&Folder, Json) -> Json, "DROP_DATA"),
        (named, "DROP_DATA"),
        (to, "ERROR_WHEN_DATA_EXISTS"),
    ] {
        let (folder, rows) = (Folder::new(), two_people());
        if mode == "DROP_DATA" {
            folder.put("out/name=a/T_run10_old.csv", "9");
        }
        let options = place(&folder, json!({"data_save_mode": mode, "partition_by": ["name"]}));
        let (frozen, mut context) = (sink(options.clone()), context(&rows));
        frozen.inspect(&context).await.unwrap();
        write(options, &rows).await;
        let written = folder.tree();
        frozen.prepare(&context).await.unwrap();
        context.resumes = true;
        frozen.inspect(&context).await.unwrap();
        assert_eq!((written.len(), folder.tree()), (2, written));
    }
}

#[tokio::test]
async fn an_added_table_leaves_a_shared_folder_as_it_is() {
    for place in [to, named] {
        let folder = Folder::new();
        let options = place(&folder, json!({"data_save_mode": "DROP_DATA"}));
        write(options.clone(), &two_people()).await;
        let mut added = context(&[batch("added", "x: int", json!([]))]);
        added.resumes = true;
        sink(options).prepare(&added).await.unwrap();
        assert_eq!(shown(&folder).len(), 1);
    }
}

#[tokio::test]
async fn a_run_writes_one_empty_file_however_often_it_commits_or_resumes() {
    for resumes_at_first in [false, true] {
        let folder = Folder::new();
        let sink = sink(to(&folder, json!({"create_empty_file_when_no_data": true})));
        let mut context = context(&two_people());
        for epoch in 1..4 {
            (context.epoch, context.resumes) = (epoch, resumes_at_first || epoch > 1);
            let mut writer = sink.writer(&WriteContext::new(context.clone(), 0)).await.unwrap();
            for _ in 0..2 {
                sink.commit(&context, &writer.flush().await.unwrap()).await.unwrap();
            }
        }
        assert_eq!(shown(&folder).len(), 1);
    }
}

#[test]
fn single_files_and_fixed_names_need_the_whole_input() {
    let folder = Folder::new();
    let needs = |options| sink(options).needs_whole_input();
    assert!(needs(to(&folder, json!({"single_file_mode": true}))));
    assert!(needs(named(&folder, json!({}))));
    assert!(!needs(named(&folder, json!({"file_name_expression": "${uuid}"}))));
    assert!(!needs(to(&folder, json!({}))));
}

fn csv(path: &std::path::Path, table: &str) -> Json {
    let schema = with(schema(), json!({"table": table}));
    json!({"path": path, "file_format_type": "csv", "schema": schema})
}

async fn listing(source: &dyn Source) -> (SplitContext, ReadContext) {
    let tables = source.discover().await.unwrap();
    (SplitContext::new(tables.clone(), 1), ReadContext::new(tables))
}

#[tokio::test]
async fn each_run_of_a_schedule_reads_the_files_after_its_tables_last() {
    let folder = Folder::new();
    let tables = ["a", "b"].map(|name| csv(&folder.path(name), name));
    assert!(!source(json!({"tables_configs": tables})).has_cursor());
    let source = source(json!({"tables_configs": tables, "file_cursor": true}));
    assert!(source.has_cursor());
    let mut cursor = None;
    for (added, expected) in [
        (&["a/1/x", "a/2/m", "b/1/x"][..], &["a/1/x", "a/2/m", "b/1/x"][..]),
        (&[], &[]),
        (&["a/2/a", "a/2/z", "b/2/a"], &["a/2/z", "b/2/a"]),
        (&["b/3/a"], &["b/3/a"]),
        (&[], &[]),
    ] {
        added.iter().for_each(|file| _ = folder.put(file, "1,a"));
        let mut context = listing(&*source).await.0;
        context.cursor = cursor;
        let splits = source.splits(&context).await.unwrap();
        let files: Vec<_> = splits.iter().map(|split| &split.id[split.id.len() - 5..]).collect();
        assert_eq!(files, expected);
        cursor = source.next_cursor(&context, &splits).unwrap();
    }
    let mut context = listing(&*source).await.0;
    context.cursor =
        Some(serde_json::from_str(include_str!("../../fixtures/cursor-1.json")).unwrap());
    assert_eq!(cursor, context.cursor);
    assert!(source.splits(&context).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_file_that_changes_while_it_is_read_or_before_a_resume_is_an_error() {
    for format in ["csv", "parquet"] {
        let folder = Folder::new();
        let rows = [people((0..20_000).map(|id| json!([id, "name"])).collect())];
        let options = named(&folder, json!({"file_format_type": format}));
        write_within(options.clone(), &rows, 64 << 20).await.unwrap();
        let source = source(to(&folder, json!({"file_format_type": format, "schema": schema()})));
        let (context, mut reading) = listing(&*source).await;
        let split = &source.splits(&context).await.unwrap()[0];
        let mut reader = source.open(split, &reading).await.unwrap();
        reading.resume = Some(reader.position());
        let file = fs::File::options().append(true).open(folder.path(&folder.tree()[0]));
        file.unwrap().write_all(b"\n").unwrap();
        let read = reader.read(&mut Output::new()).await.unwrap_err();
        for fault in [read, source.open(split, &reading).await.err().unwrap()] {
            assert!(fault.message.contains("changed after it was listed"), "{fault}");
        }
    }
}

#[tokio::test]
async fn a_resume_does_not_read_what_lies_before_its_place() {
    for format in ["csv", "json", "parquet"] {
        let folder = Folder::new();
        let part = |n| people((0..2000).map(|id| json!([n * 2000 + id, "name"])).collect());
        let options = named(&folder, json!({"file_format_type": format, "single_file_mode": true}));
        write_within(options, &(0..10).map(part).collect::<Vec<_>>(), 1).await.unwrap();
        let source = source(to(&folder, json!({"file_format_type": format, "schema": schema()})));
        let (context, mut reading) = listing(&*source).await;
        reading.batch_rows = 1500;
        let split = &source.splits(&context).await.unwrap()[0];
        let (mut reader, mut before) = (source.open(split, &reading).await.unwrap(), Output::new());
        while before.batches().map(Batch::len).sum::<usize>() < 15_000 {
            reader.read(&mut before).await.unwrap();
        }
        // The second quarter turns to junk, and the file keeps its size and time.
        let file = fs::File::options().write(true).open(folder.path(&folder.tree()[0])).unwrap();
        let was = file.metadata().unwrap();
        let junk = vec![b'"'; was.len() as usize / 4];
        std::os::unix::fs::FileExt::write_all_at(&file, &junk, was.len() / 4).unwrap();
        file.set_modified(was.modified().unwrap()).unwrap();

        reading.resume = Some(reader.position());
        let mut after = Output::new();
        source.open(split, &reading).await.unwrap().read(&mut after).await.unwrap();
        let next = before.batches().map(Batch::len).sum::<usize>() as i64;
        assert_eq!(after.batches().next().unwrap().row(0).unwrap()[0], Datum::Int(next));
    }
}

#[tokio::test]
async fn splits_compress_to_a_few_bytes_a_file() {
    const FILES: usize = 1000;
    let folder = Folder::new();
    for file in 0..FILES {
        folder.put(&format!("in/day={}/part-{file:06}.csv", file / 100), "1,a");
    }
    let source = source(csv(&folder.path("in"), "shop.orders"));
    let splits = source.splits(&listing(&*source).await.0).await.unwrap();
    let mut packed = flate2::write::DeflateEncoder::new(Vec::new(), Default::default());
    packed.write_all(&serde_json::to_vec(&splits).unwrap()).unwrap();
    let bytes = packed.finish().unwrap().len();
    assert!(splits.len() == FILES && bytes < 16 * FILES, "{bytes} bytes");
}

#[tokio::test]
async fn drop_data_removes_the_files_of_an_earlier_run_that_had_the_same_id() {
    let (folder, rows) = (Folder::new(), two_people());
    for _ in 0..2 {
        write(to(&folder, json!({"data_save_mode": "DROP_DATA"})), &rows).await;
    }
    assert_eq!(shown(&folder).len(), 1);
}
