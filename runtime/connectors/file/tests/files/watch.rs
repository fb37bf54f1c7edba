//! Watching a folder, and keeping a run's columns while files come and go.

use std::time::Duration;

use seatunnel_api::*;
use serde_json::json;
use tokio::time::sleep;

use crate::harness::*;

fn watching(folder: &Folder) -> std::sync::Arc<dyn Source> {
    source(json!({
        "path": folder.path(""), "file_format_type": "csv", "schema": schema(),
        "discovery_mode": "continuous", "scan_interval": "PT2S", "file_settle_time": "3S",
    }))
}

async fn ready(source: &dyn Source) -> Vec<Split> {
    source.splits(&SplitContext::new(source.likely_tables().unwrap(), 1)).await.unwrap()
}

fn names(splits: &[Split]) -> Vec<&str> {
    splits.iter().map(|split| split.id.rsplit('/').next().unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_file_is_offered_once_it_has_stopped_growing() {
    let folder = Folder::new();
    let source = watching(folder.put("a.csv", "1,a\n").put("b.csv", "2,").put("c.csv.part", "3,c"));
    assert_eq!(
        (source.is_bounded(), source.listing_interval()),
        (false, Some(Duration::from_secs(2)))
    );
    assert_eq!(ready(&*source).await, []);
    folder.put("b.csv", "2,b\n");
    sleep(Duration::from_secs(3)).await;
    assert_eq!(names(&ready(&*source).await), ["a.csv"]);
    sleep(Duration::from_secs(3)).await;
    let splits = ready(&*source).await;
    assert_eq!(names(&splits), ["a.csv", "b.csv"]);

    // A new process offers nothing at first, and must not forget what it has not yet offered.
    std::fs::remove_file(folder.path("a.csv")).unwrap();
    let restarted = watching(&folder);
    assert_eq!(ready(&*restarted).await, []);
    assert_eq!([0, 1].map(|at| restarted.may_forget(&splits[at].id)), [true, false]);
}

#[tokio::test(start_paused = true)]
async fn a_file_that_waits_its_turn_may_be_replaced_or_withdrawn() {
    let folder = Folder::new();
    let source = watching(folder.put("a.csv", "1,a\n").put("b.csv", "2,b\n"));
    ready(&*source).await;
    sleep(Duration::from_secs(3)).await;
    let splits = ready(&*source).await;
    std::fs::remove_file(folder.put("a.csv", "1,a\n3,c\n").path("b.csv")).unwrap();
    for (split, rows) in splits.iter().zip([2, 0]) {
        let (context, mut output) =
            (ReadContext::new(source.likely_tables().unwrap()), Output::new());
        let mut reader = source.open(split, &context).await.unwrap();
        while reader.read(&mut output).await.unwrap() == ReadStatus::More {}
        assert_eq!(output.batches().map(Batch::len).sum::<usize>(), rows);
    }
}

async fn settled(source: &dyn Source) -> Vec<Split> {
    ready(source).await;
    sleep(Duration::from_secs(3)).await;
    ready(source).await
}

#[tokio::test(start_paused = true)]
async fn a_file_that_is_empty_for_a_moment_stays_known() {
    let folder = Folder::new();
    let source = watching(folder.put("a.csv", "1,a\n"));
    let splits = settled(&*source).await;
    folder.put("a.csv", "");
    assert_eq!(settled(&*source).await, []);
    assert!(!source.may_forget(&splits[0].id));
}

#[tokio::test(start_paused = true)]
async fn a_file_that_was_away_or_growing_at_its_turn_is_offered_anew() {
    for grows in [false, true] {
        let folder = Folder::new();
        let source = watching(folder.put("a.csv", "1,a\n"));
        let splits = settled(&*source).await;
        std::fs::remove_file(folder.path("a.csv")).unwrap();
        let grow = async {
            for rows in (2..9).filter(|_| grows) {
                folder.put("a.csv", "1,a\n".repeat(rows));
                sleep(Duration::from_secs(2)).await;
            }
        };
        let (context, mut output) =
            (ReadContext::new(source.likely_tables().unwrap()), Output::new());
        let ((), reader) = tokio::join!(grow, source.open(&splits[0], &context));
        assert_eq!(reader.unwrap().read(&mut output).await.unwrap(), ReadStatus::End);
        assert_eq!(output.batches().count(), 0);

        folder.put("a.csv", "1,a\n");
        assert_eq!(settled(&*source).await, []);
        assert!(source.has_put_off(&splits[0].id));
        assert_eq!(names(&settled(&*source).await), ["a.csv"]);
    }
}

#[tokio::test]
async fn a_stored_split_is_read_from_its_stored_position() {
    let folder = Folder::new();
    let path = folder.put("a.csv", "1,a\n2,b\n").path("a.csv");
    std::fs::File::open(&path)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH + Duration::from_secs(9))
        .unwrap();
    let source = source(json!({"path": path, "file_format_type": "csv", "schema": schema()}));
    let stored = include_str!("../../fixtures/split-1.json");
    let split: Split =
        serde_json::from_str(&stored.replace("/in/a.csv", path.to_str().unwrap())).unwrap();
    assert_eq!(ready(&*source).await, std::slice::from_ref(&split));

    let (mut context, mut output) =
        (ReadContext::new(source.likely_tables().unwrap()), Output::new());
    let position = include_str!("../../fixtures/position-1.json");
    context.resume = Some(serde_json::from_str(position).unwrap());
    let mut reader = source.open(&split, &context).await.unwrap();
    assert_eq!(Some(reader.position()), context.resume);
    while reader.read(&mut output).await.unwrap() == ReadStatus::More {}
    let rows =
        output.batches().flat_map(|batch| (0..batch.len()).map(|row| batch.row(row).unwrap()));
    assert_eq!(rows.collect::<Vec<_>>(), [[Datum::Int(2), Datum::String("b".into())]]);
}
