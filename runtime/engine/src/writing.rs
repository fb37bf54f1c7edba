//! A writer's task: drains its queue into the sink.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use seatunnel_api::{Change, Fault, Sink, Table, WriteContext, Writer};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::Progress;
use crate::queue::{Flushed, Message};
use crate::routing::unplanned;

/// Lets an idle thread take this writer or its reader, before so many rows are written.
///
/// Tokio runs a woken task next on its waker's thread, where no other may take it, so the two would
/// take turns on one core. While all threads are busy that is best, as the rows stay in its cache.
async fn make_way(rows: u64) {
    const WORTH_A_WAKING: u64 = 256;
    if rows >= WORTH_A_WAKING && has_idle_thread() {
        tokio::task::yield_now().await;
    }
}

fn has_idle_thread() -> bool {
    let threads = tokio::runtime::Handle::current().metrics();
    (0..threads.num_workers()).any(|thread| threads.worker_park_unpark_count(thread) % 2 == 1)
}

/// Waits for a message. What the writer has due comes first, however busy its queue is.
async fn next(
    writer: &mut dyn Writer,
    messages: &mut UnboundedReceiver<Message>,
) -> Result<Option<Message>, Fault> {
    while let Some(due) = writer.due() {
        let left = due.saturating_duration_since(std::time::Instant::now());
        if !left.is_zero()
            && let Ok(message) = tokio::time::timeout(left, messages.recv()).await
        {
            return Ok(message);
        }
        writer.tick().await?;
        if let Ok(message) = messages.try_recv() {
            return Ok(Some(message));
        }
        tokio::task::yield_now().await;
    }
    Ok(messages.recv().await)
}

/// Runs one writer until its queue closes.
pub(crate) async fn write(
    sink: &dyn Sink,
    context: &WriteContext,
    mut messages: UnboundedReceiver<Message>,
    progress: &Progress,
) -> Result<(), Fault> {
    let positions: HashMap<_, usize> =
        context.sink.tables.iter().map(|table| table.path()).zip(0..).collect();
    let mut rows = vec![0; context.sink.tables.len()];
    let count = |rows: &mut [u64], table: &Table, count: u64| {
        rows[*positions.get(table.path()).ok_or_else(|| unplanned(table.path()))?] += count;
        progress.written.fetch_add(count, Relaxed);
        Ok::<_, Fault>(())
    };
    let mut writer = sink.writer(context).await?;
    // Nobody waits for an answer only if the pipeline is already ending.
    while let Some(message) = next(writer.as_mut(), &mut messages).await? {
        match message {
            Message::Change(Change::Rows(batch), _room) => {
                let (table, taken) = (Arc::clone(batch.table()), batch.len() as u64);
                make_way(taken).await;
                writer.write(batch).await?;
                count(&mut rows, &table, taken)?;
            }
            Message::Change(Change::Schema(table), _room) => writer.change_schema(&table).await?,
            Message::Change(..) => {
                return Err(Fault::internal("a writer got a change of an unknown kind"));
            }
            Message::Committed(table, taken, _room) => count(&mut rows, &table, taken)?,
            Message::Count(reply) => drop(reply.send(rows.clone())),
            Message::Flush(receipt, reply) => {
                let staged = writer.flush().await?;
                if let Some(receipt) = receipt {
                    writer.commit(&receipt).await?;
                }
                let rows = std::mem::replace(&mut rows, vec![0; context.sink.tables.len()]);
                drop(reply.send(Flushed { staged, rows }));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn a_reader_goes_on_while_its_writer_holds_a_thread() {
        let (queue, batch) = tokio::sync::oneshot::channel();
        let (read_on, has_read_on) = std::sync::mpsc::channel();
        let (waiting, is_waiting) = tokio::sync::oneshot::channel();
        let writer = tokio::spawn(async move {
            waiting.send(()).unwrap();
            make_way(batch.await.unwrap()).await;
            has_read_on.recv_timeout(Duration::from_secs(20))
        });
        is_waiting.await.unwrap();
        tokio::spawn(async move {
            // The other thread must stay idle, and not only be so for a moment.
            while !(0..20).all(|_| {
                std::thread::sleep(Duration::from_millis(5));
                has_idle_thread()
            }) {}
            queue.send(1000).unwrap();
            tokio::task::yield_now().await;
            read_on.send(())
        });
        assert_eq!(writer.await.unwrap(), Ok(()));
    }
}
