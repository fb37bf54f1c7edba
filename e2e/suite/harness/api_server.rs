//! The API server of the local cluster.

use super::Call;
use super::programs::local_cluster;

fn cluster() -> Call {
    local_cluster("stops the API server")
}

/// Keeps the API server away until it is dropped.
pub(crate) struct Outage(());

impl Outage {
    #[track_caller]
    pub(crate) fn start() -> Self {
        let outage = Self(());
        cluster().line("api-stop").output();
        outage
    }
}

impl Drop for Outage {
    fn drop(&mut self) {
        if let Err(failure) = cluster().line("api-start").result() {
            eprintln!("{failure}");
            assert!(std::thread::panicking(), "the API server did not come back");
        }
    }
}
