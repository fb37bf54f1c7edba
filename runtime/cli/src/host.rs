//! What the process gets from its machine or container: threads, memory and signals.

use std::num::NonZeroUsize;

use seatunnel_api::Fault;
use seatunnel_engine::{Settings, Stopper};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Left alone, the allocator keeps free pages for seconds, in which a job frees gigabytes.
pub(crate) fn return_free_memory_soon() {
    const MILLISECONDS: std::ffi::c_long = 25;
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, MILLISECONDS);
}

/// The main thread's runtime. Reports and signals stay prompt on it, however busy the workers are.
pub(crate) fn control_runtime() -> Result<Runtime, Fault> {
    Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Fault::io("cannot start", error))
}

/// Runs `control` on this thread, with `threads` workers for the job. The default follows the CPU limit.
pub(crate) fn with_workers<T>(
    threads: Option<NonZeroUsize>,
    control: impl AsyncFnOnce(&tokio::runtime::Handle) -> T,
) -> Result<T, Fault> {
    let threads =
        threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let workers = Builder::new_multi_thread().worker_threads(threads).enable_all().build();
    let workers = workers.map_err(|error| Fault::io("cannot start the worker threads", error))?;
    let result = control_runtime()?.block_on(control(workers.handle()));
    workers.shutdown_background();
    Ok(result)
}

/// The container's memory limit, or the default budget where there is none.
pub(crate) fn memory_limit() -> usize {
    /// The first version of cgroups writes "no limit" as a number near 2^63.
    const UNLIMITED: usize = 1 << 60;
    ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]
        .into_iter()
        .find_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok())
        .filter(|limit| *limit < UNLIMITED)
        .unwrap_or(Settings::DEFAULT_MEMORY)
}

/// An id that no other run has.
pub(crate) fn new_run_id() -> String {
    (rand::random::<u64>() >> 1).to_string()
}

/// Stops the run at the first SIGTERM or SIGINT, and ends the process at the second.
pub(crate) fn stop_on_signal(stopper: Stopper) -> Result<(), Fault> {
    let listen = |kind| signal(kind).map_err(|error| Fault::io("cannot listen for signals", error));
    let (mut terminate, mut interrupt) =
        (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    tokio::spawn(async move {
        let mut next =
            async || tokio::select! { _ = terminate.recv() => (), _ = interrupt.recv() => () };
        next().await;
        stopper.stop();
        next().await;
        std::process::exit(crate::Exit::RunFailed as i32);
    });
    Ok(())
}
