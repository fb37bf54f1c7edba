//! When checkpoints are taken. The conformance suite holds them to crashes and frozen writers.

use seatunnel_api::Position;
use seatunnel_state::{MemoryStore, Slot, StateStore, Summary};

use super::*;

fn start_on(job: JobBuilder, store: &Arc<MemoryStore>) -> Running {
    let (registry, world) = plugins::registry();
    let (plan, control) = (job.plan(&registry).unwrap(), Control::default());
    let task = tokio::spawn(resume(plan, store.clone(), Settings::new("test"), control.clone()));
    Running { world, control, task }
}

async fn summary(store: &MemoryStore) -> Summary {
    let deal = store.load(&Slot::Head).await.unwrap().unwrap().deal.unwrap();
    let shard = Slot::Shard(deal.shards().next().unwrap());
    store.load(&shard).await.unwrap().unwrap().checkpoint.unwrap().summary
}

fn slow_batch(source: PluginSpec) -> JobBuilder {
    JobBuilder::new().env("read_limit.rows_per_second", 100).source(source.option("rows", 3000))
}

#[tokio::test(start_paused = true)]
async fn a_batch_shows_rows_inside_a_split_and_goes_on_from_a_stop() {
    let store = Arc::default();
    let job = || slow_batch(numbers("n")).sink(keep("a"));
    let mut first = start_on(job(), &store);
    first.until(|running| !running.committed().is_empty()).await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    first.control.stopper.stop();
    assert_eq!(first.end().await.unwrap(), Ending::Stopped);
    let stopped = summary(&store).await;
    assert_eq!((stopped.number, stopped.rows_written), (2, first.committed().len() as u64));

    let mut second = start_on(job(), &store);
    assert_eq!(second.end().await.unwrap(), Ending::Finished);
    let all: Vec<String> = (0..3000).map(|id| format!("a: [{id}]")).collect();
    assert_eq!([first.committed(), second.committed()].concat(), all);
    assert!(second.calls().contains(&"verify[3000] a".to_owned()));
    assert!(!second.calls().contains(&"prepare a".to_owned()));
}

#[tokio::test(start_paused = true)]
async fn a_split_that_commits_whole_holds_up_only_its_own_lane() {
    let source = numbers("n").option("splits", 2).option("trick", "first is whole");
    let mut running =
        start_on(slow_batch(source).env("parallelism", 2).sink(keep("a")), &Arc::default());
    running.until(|running| !running.committed().is_empty()).await;
    running.control.stopper.stop();
    assert_eq!(running.end().await.unwrap(), Ending::Stopped);
    assert!(running.committed().iter().all(|row| row.starts_with("a: [100") && row.len() == 12));
}

#[tokio::test(start_paused = true)]
async fn an_idle_stream_saves_nothing_more() {
    let store = Arc::default();
    let job = JobBuilder::new().env("job.mode", "STREAMING");
    let running =
        start_on(job.source(numbers("n").option("trick", "endless")).sink(keep("a")), &store);
    tokio::time::sleep(Duration::from_millis(1500)).await;
    assert_eq!(running.committed().len(), 10);
    let first = summary(&store).await;
    tokio::time::sleep(Duration::from_secs(600)).await;
    assert_eq!((summary(&store).await, first.number), (first.clone(), 1));
}

#[tokio::test(start_paused = true)]
async fn a_stuck_sink_fails_the_attempt_at_the_timeout() {
    for mode in ["BATCH", "STREAMING"] {
        let job = JobBuilder::new().env("checkpoint.timeout", 5000).env("job.mode", mode);
        let job = job.env("checkpoint.interval", 10_000);
        let job = job.source(numbers("n")).sink(keep("a").option("trick", "stall"));
        let cause = start_on(job, &Arc::default()).cause().await;
        assert_eq!((cause.code, cause.code.may_pass()), (Code::CheckpointTimeout, true));
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_timeout_does_not_fail_a_batch_that_asks_for_no_checkpoints() {
    let job = JobBuilder::new().env("checkpoint.timeout", 10).source(numbers("n"));
    let mut running = start_on(job.sink(keep("a").option("trick", "stall")), &Arc::default());
    tokio::time::sleep(Duration::from_secs(60)).await;
    running.world.permits.add_permits(10);
    assert_eq!(running.end().await.unwrap(), Ending::Finished);
    assert_eq!(running.committed().len(), 10);
}

#[tokio::test(start_paused = true)]
async fn min_pause_spaces_checkpoints_out() {
    let store = Arc::default();
    let job = slow_batch(numbers("n")).env("checkpoint.interval", 100).env("min-pause", 20_000);
    start_on(job.sink(keep("a")), &store).end().await.unwrap();
    assert_eq!(summary(&store).await.number, 3);
}

#[tokio::test(start_paused = true)]
async fn a_quiet_position_moves_on_before_a_transactional_sink_has_had_a_row() {
    let store = Arc::default();
    let source = numbers("n").option("trick", "heartbeat").option("rows", 0);
    let job = JobBuilder::new().env("job.mode", "STREAMING").source(source);
    let running = start_on(job.sink(keep("a").option("trick", "transactional")), &store);
    tokio::time::sleep(Duration::from_secs(12)).await;
    assert_eq!(*running.world.acknowledged.lock().unwrap(), [Position(3.into())]);
    assert!(!summary(&store).await.published);
}

#[tokio::test(start_paused = true)]
async fn a_split_that_comes_back_is_not_covered_by_its_old_receipt() {
    let store = Arc::default();
    let job = || {
        let job = JobBuilder::new().env("job.mode", "STREAMING").env("checkpoint.interval", 60_000);
        let job = job.source(numbers("n").option("trick", "folder"));
        job.sink(keep("a").option("trick", "transactional"))
    };
    let first = start_on(job(), &store);
    for (listed, seconds) in [(vec![1], 70), (vec![], 5), (vec![1], 5)] {
        *first.world.listed.lock().unwrap() = listed;
        tokio::time::sleep(Duration::from_secs(seconds)).await;
    }
    first.task.abort();
    assert_eq!(first.world.splits_opened.load(Ordering::Relaxed), 2);
    assert_eq!(first.committed().len(), 10);

    let second = start_on(job(), &store);
    *second.world.listed.lock().unwrap() = vec![1];
    *second.world.receipt.lock().unwrap() = first.world.receipt.lock().unwrap().clone();
    tokio::time::sleep(Duration::from_secs(70)).await;
    assert_eq!(second.committed(), first.committed());
}

#[tokio::test(start_paused = true)]
async fn work_that_has_got_nowhere_saves_no_checkpoint_to_reset_the_retries() {
    let silent = JobBuilder::new().source(numbers("n").option("trick", "silent").option("rows", 0));
    let whole = || slow_batch(numbers("n").option("trick", "first is whole"));
    for job in [silent, whole(), whole().env("job.mode", "STREAMING")] {
        let running = start_on(job.sink(keep("a")), &Arc::default());
        tokio::time::sleep(Duration::from_secs(25)).await;
        assert!(!running.task.is_finished());
        assert_eq!(running.control.progress.checkpoints(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_waits_for_a_stuck_sink_only_until_the_timeout() {
    let job = JobBuilder::new().env("checkpoint.timeout", 5000).env("checkpoint.interval", 10_000);
    let job = job.source(numbers("n").option("rows", 5_000_000));
    let mut running = start_on(job.sink(keep("a").option("trick", "stall")), &Arc::default());
    tokio::time::sleep(Duration::from_secs(1)).await;
    running.control.stopper.stop();
    assert_eq!(running.cause().await.code, Code::CheckpointTimeout);
}

#[tokio::test(start_paused = true)]
async fn a_copy_that_fails_after_another_took_over_is_not_worth_a_retry() {
    let store = Arc::default();
    let job = || slow_batch(numbers("n")).sink(keep("a").option("trick", "flush"));
    let mut first = start_on(job(), &store);
    tokio::time::sleep(Duration::from_secs(1)).await;
    let _second = start_on(job(), &store);
    assert_eq!(first.cause().await.code, Code::Superseded);
}
