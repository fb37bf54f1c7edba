//! The source: one split, whose position is the next page.

#[cfg(test)]
mod fuzz;
mod paging;
mod reader;
mod records;
mod request;

use std::sync::Arc;
use std::time::Duration;

use seatunnel_api::options::{Located, flatten, option};
use seatunnel_api::{
    Diagnostics, Factory, Fault, JobMode, PluginContext, ReadContext, Source, Split, SplitContext,
    SplitReader, Table, async_trait, options,
};

use crate::client::Client;
use crate::endpoint::{Endpoint, no_effect};
use paging::{Paging, PagingOptions};
use reader::Reader;
use records::{RecordOptions, Records};
use request::{RequestOptions, Requests};

const USUAL_POLL_INTERVAL: u32 = 1000;

options! {
    pub(crate) struct SourceOptions {
        endpoint: Endpoint = flatten();
        request: RequestOptions = flatten();
        records: RecordOptions = flatten();
        /// How to ask for one page after another.
        paging: Option<Located<PagingOptions>> = option("pageing");
        /// The pause between polls in a streaming job, in milliseconds. By default 1000.
        poll_interval: Option<Located<u32>> = option("poll_interval_millis").fallback(&["poll_interval_ms"]).forward();
    }
}

pub(crate) struct HttpSourceFactory;

impl Factory for HttpSourceFactory {
    const IDENTIFIER: &'static str = "Http";
    const SUMMARY: &'static str =
        "Reads the replies of an HTTP server, page by page or by polling.";
    type Options = SourceOptions;
    type Plugin = HttpSource;

    fn create(
        &self,
        options: SourceOptions,
        context: &mut PluginContext,
    ) -> Result<HttpSource, Diagnostics> {
        let SourceOptions { endpoint, request, records, paging, poll_interval } = options;
        let mut found = Diagnostics::new();
        found.take(endpoint.check());
        let paging = found.take(paging.map(|options| Paging::new(options, context)).transpose());
        let records = found.take(Records::new(records, context));
        let requests = paging
            .as_ref()
            .and_then(|paging| found.take(Requests::new(request, paging.as_ref(), context)));
        let poll_interval = if context.mode == JobMode::Streaming {
            let interval = poll_interval.map_or(USUAL_POLL_INTERVAL, |interval| interval.value);
            Some(Duration::from_millis(interval.into()))
        } else {
            let idle = |one: Located<u32>| {
                no_effect(&one.location, "poll_interval_millis", "in a batch job")
            };
            context.warnings.extend(poll_interval.map(idle));
            None
        };
        let (Some(paging), Some(records), Some(requests)) = (paging, records, requests) else {
            return Err(found);
        };
        let client = Client::new(endpoint);
        found.or(HttpSource(Arc::new(Feed { client, requests, paging, records, poll_interval })))
    }
}

/// All that a reader needs to know of the job.
struct Feed {
    client: Client,
    requests: Requests,
    paging: Option<Paging>,
    records: Records,
    /// `None` in a batch job.
    poll_interval: Option<Duration>,
}

pub(crate) struct HttpSource(Arc<Feed>);

#[async_trait]
impl Source for HttpSource {
    fn tables(&self) -> Option<Vec<Arc<Table>>> {
        Some(vec![Arc::clone(&self.0.records.table)])
    }

    fn is_bounded(&self) -> bool {
        self.0.poll_interval.is_none()
    }

    /// Makes no request: one may be paid for, or take its rows off a queue.
    async fn discover(&self) -> Result<Vec<Arc<Table>>, Diagnostics> {
        Ok(self.tables().unwrap_or_default())
    }

    async fn splits(&self, _: &SplitContext) -> Result<Vec<Split>, Fault> {
        let split = Split::new("replies", None, &())?.of_table(self.0.records.table.path());
        // A receipt cannot hold a cursor, and pages that are asked for again may end elsewhere.
        let has_cursors = self.0.paging.as_ref().is_some_and(Paging::has_cursors);
        Ok(vec![if has_cursors && self.is_bounded() { split.whole() } else { split }])
    }

    async fn open(&self, _: &Split, context: &ReadContext) -> Result<Box<dyn SplitReader>, Fault> {
        Ok(Box::new(Reader::new(Arc::clone(&self.0), context)?))
    }
}
