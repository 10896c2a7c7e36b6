//! An open run, and what reading it gives.

use std::ops::ControlFlow;
use std::sync::Arc;

use upheld_signal::{Batch, Catalogue, Query, Stream, Time};

use crate::episode::RowScope;
use crate::format::Format;
use crate::order::{Attempt, Receiver};
use crate::relay::{Post, relay};
use crate::survey::Survey;
use crate::{Cut, Options, Result, Tally, order};

#[derive(Clone)]
pub struct Recording {
    pub(crate) format: Arc<dyn Format>,
    pub(crate) cut: Cut,
    pub(crate) rows: RowScope,
    /// nfer's events are a set, so they are sorted even if time starts again.
    pub(crate) ignores_resets: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// Sort the whole run before the first batch, so that there is no [`Event::Restart`]. For output that is printed.
    pub settled: bool,
    /// Leave samples after the end of a flight log at their own stamps. Otherwise they come at its last stamp.
    pub strays: bool,
    /// Read on other threads, while this one takes the events.
    pub ahead: bool,
    /// Deliver this much of the run before a cut as [`Event::History`]. With `None`, the first batch has only the
    /// values that are held at the cut.
    pub lookback: Option<Lookback>,
}

/// How much of the run before a cut affects the results inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lookback {
    /// Every message at most this long before the cut is delivered.
    pub duration: Time,
    /// Of earlier messages, only those at each field's last `timestamp_count` timestamps are.
    pub timestamp_count: usize,
}

#[derive(Debug)]
pub enum Event<'a> {
    /// The receiver may take it, and leave any other in its place.
    Batch(&'a mut Batch),
    /// A batch that ends at or before the cut, of a run that starts at `origin`. See [`Reading::lookback`].
    History { origin: Time, batch: &'a Batch },
    /// The run is truncated, so messages with this timestamp, which is its last, may be missing. Precedes their batch.
    Truncated(Time),
    /// The share of the file that has been read, from 0 to 1.
    Progress(f64),
    /// The file is too far out of order, or its time starts again. Forget every batch: they all come again, sorted on disk. At most once.
    Restart,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ending {
    /// Nothing is lost, and the reading was not stopped.
    pub complete: bool,
    /// The first and last stamp of the run, after any cut. `None` if it has no messages.
    pub span: Option<(Time, Time)>,
    pub damage: Vec<Damage>,
    pub warnings: Vec<String>,
    /// Every topic of the whole file, listed or not, on the log clock.
    pub topics: Vec<(String, Tally)>,
    /// Names that the catalogue did not list, that were asked for, and that never came.
    pub unseen: Vec<String>,
}

impl Ending {
    pub(crate) fn new(survey: Survey, span: Option<(Time, Time)>) -> Self {
        let Survey { damage, warnings, topics, unseen, .. } = survey;
        Self { complete: damage.is_empty(), span, damage, warnings, topics, unseen }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Damage {
    pub what: String,
    pub offset: Option<u64>,
    /// The first and last stamp that may be missing, on the log clock. `None` for the end of the run.
    pub lost: Option<(Time, Time)>,
}

impl std::fmt::Display for Damage {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.what)?;
        self.offset.map_or(Ok(()), |offset| write!(out, " (at byte {offset})"))
    }
}

impl Recording {
    pub(crate) fn new(format: Box<dyn Format>, options: &Options) -> Self {
        Self { format: format.into(), cut: options.cut, rows: RowScope::default(), ignores_resets: options.bare_times }
    }

    /// The topics and the columns, without the time and the other columns that only organize a table.
    pub fn list_signal_names(&self) -> Vec<String> {
        crate::table::list_signal_names(self.catalogue())
    }

    /// Whether only a time range of the run is read.
    pub fn is_cut(&self) -> bool {
        self.cut != Cut::default()
    }

    pub fn catalogue(&self) -> &Catalogue {
        self.format.catalogue()
    }

    /// Reads the run from its start, until its end or until `receive` breaks.
    pub fn read(
        &self,
        query: &Query,
        reading: Reading,
        mut receive: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Ending> {
        let read = |receive: Receiver| {
            let (mut reading, mut limit) = (reading, None);
            loop {
                match order::read(self, query, reading, limit.clone(), receive)? {
                    Attempt::Finished(ending) => return Ok(ending),
                    Attempt::Overflowed => {}
                    Attempt::FoundReset(found) => limit = Some(found),
                }
                // A settled reading gives no batch before it has read the whole run.
                if !std::mem::replace(&mut reading.settled, true) && receive(Event::Restart).is_break() {
                    return Ok(Ending::default());
                }
            }
        };
        if reading.ahead { read_ahead(read, &mut receive) } else { read(&mut receive) }
    }

    /// Pushes every batch into a state, which `begin` makes anew if the reading restarts.
    pub fn fold<S>(
        &self,
        query: &Query,
        mut begin: impl FnMut() -> S,
        mut push: impl FnMut(&mut S, &Batch),
        mut progress: impl FnMut(f64),
    ) -> Result<(S, Ending)> {
        let mut state = begin();
        let ending = self.read(query, Reading::default(), |event| {
            match event {
                Event::Batch(batch) => push(&mut state, batch),
                Event::Progress(share) => progress(share),
                Event::Restart => state = begin(),
                Event::History { .. } | Event::Truncated(_) => {}
            }
            ControlFlow::Continue(())
        })?;
        Ok((state, ending))
    }
}

/// An [`Event`] on its way from one thread to another.
#[derive(Default)]
enum Posted {
    Batch(Batch),
    History(Time, Batch),
    Truncated(Time),
    Progress(f64),
    #[default]
    Restart,
}

fn read_ahead(read: impl FnOnce(Receiver) -> Result<Ending> + Send, receive: Receiver) -> Result<Ending> {
    let make = |post: Post<Posted>| {
        read(&mut |event| match event {
            Event::Batch(batch) => {
                let bytes = batch.streams.iter().map(Stream::bytes).sum();
                let mut posted = Posted::Batch(std::mem::take(batch));
                post(&mut posted, bytes)?;
                if let Posted::Batch(spent) = posted {
                    *batch = spent;
                }
                ControlFlow::Continue(())
            }
            Event::History { origin, batch } => {
                post(&mut Posted::History(origin, batch.clone()), batch.streams.iter().map(Stream::bytes).sum())
            }
            Event::Truncated(timestamp) => post(&mut Posted::Truncated(timestamp), 0),
            Event::Progress(share) => post(&mut Posted::Progress(share), 0),
            Event::Restart => post(&mut Posted::Restart, 0),
        })
    };
    let take = |posted: &mut Posted| match posted {
        Posted::Batch(batch) => receive(Event::Batch(batch)),
        Posted::History(origin, batch) => receive(Event::History { origin: *origin, batch }),
        Posted::Truncated(timestamp) => receive(Event::Truncated(*timestamp)),
        Posted::Progress(share) => receive(Event::Progress(*share)),
        Posted::Restart => receive(Event::Restart),
    };
    relay(make, take)?.continue_value().unwrap_or_else(|| Ok(Ending::default()))
}
