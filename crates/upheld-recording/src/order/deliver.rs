//! From sorted messages to batches: the run's start and end, cuts, and lost spans.

use std::ops::ControlFlow;

use upheld_signal::{Batch, Stream, Time};

use super::block::Block;
use crate::{Error, Event, Lookback, Result};

pub(crate) type Receiver<'a> = &'a mut dyn FnMut(Event) -> ControlFlow<()>;

pub(super) fn send(receive: Receiver, event: Event) -> Result<()> {
    if receive(event).is_break() { Err(Error::Stopped) } else { Ok(()) }
}

pub(super) struct Courier {
    /// The start of the whole run.
    pub origin: Time,
    /// The first and last stamps that the cut keeps.
    pub start: Time,
    pub stop: Time,
    /// The first timestamp that batches cover: `origin` if history is delivered, and otherwise `start`.
    first: Time,
    /// Before this timestamp, only the samples at each field's last `timestamp_count` timestamps are kept.
    history_start: Time,
    timestamp_count: usize,
    /// Batches have covered all stamps before this.
    pub covered: Time,
    /// The streams of the last batch.
    pub spent: Vec<Stream>,
    waiting: Block,
    /// First and last stamps, sorted and apart.
    lost: Vec<(Time, Time)>,
}

impl Courier {
    pub fn new(origin: Time, (from, to): (Time, Time), lookback: Option<Lookback>, empty: Block) -> Self {
        let (start, stop) = (origin.saturating_add(from), origin.saturating_add(to).min(Time::MAX - 1));
        let first = if lookback.is_some() { origin } else { start };
        let Lookback { duration, timestamp_count } = lookback.unwrap_or(Lookback { duration: 0, timestamp_count: 1 });
        let history_start = start.saturating_sub(duration).max(origin);
        Self {
            origin,
            start,
            stop,
            first,
            history_start,
            timestamp_count,
            covered: Time::MIN,
            spent: Vec::new(),
            waiting: empty,
            lost: Vec::new(),
        }
    }

    pub fn lose(&mut self, spans: &[(Time, Time)]) {
        if spans.is_empty() {
            return;
        }
        self.lost.extend_from_slice(spans);
        self.lost.sort();
        self.lost.dedup_by(|next, kept| {
            let touch = next.0 <= kept.1.saturating_add(1);
            kept.1 = if touch { kept.1.max(next.1) } else { kept.1 };
            touch
        });
    }

    /// Takes the messages stamped before `until`. The run is known to reach `end`, whose stamp waits for `finish`.
    pub fn push(&mut self, mut block: Block, until: Time, end: Time, receive: Receiver) -> Result<()> {
        if self.stop < end {
            block = block.take_before(self.stop + 1);
        }
        if self.history_start > self.origin && self.covered == Time::MIN {
            self.waiting.append(block.take_before(self.history_start));
            // A value from before a loss is not known to be the one held at the cut.
            if let Some((_, last)) = self.lost.iter().rfind(|(first, _)| *first < self.history_start) {
                self.waiting.take_before(last.saturating_add(1).min(self.history_start));
            }
            let mut held = self.waiting.take_before(self.history_start);
            held.keep_last_timestamps(self.timestamp_count);
            held.append(std::mem::take(&mut self.waiting));
            self.waiting = held;
        }
        self.waiting.append(block);
        self.cover(until.min(end).min(self.stop), receive)
    }

    /// Ends the run at `end`, which is where any later samples come.
    pub fn finish(&mut self, end: Time, receive: Receiver) -> Result<()> {
        let end = end.min(self.stop);
        self.waiting.0.iter_mut().flat_map(|stream| &mut stream.stamps).for_each(|stamp| *stamp = end.min(*stamp));
        self.cover(end + 1, receive)
    }

    fn cover(&mut self, until: Time, receive: Receiver) -> Result<()> {
        if until <= self.history_start {
            return Ok(());
        }
        // No batch spans the start of the cut.
        self.cover_range(until.min(self.start), receive)?;
        self.cover_range(until, receive)
    }

    fn cover_range(&mut self, until: Time, receive: Receiver) -> Result<()> {
        let from = self.covered.max(self.first);
        if until <= from {
            return Ok(());
        }
        let block = self.waiting.take_before(until);
        let lost = self.lost[self.lost.partition_point(|(_, last)| *last < from)..].iter();
        let lost: Vec<_> = lost.take_while(|(first, _)| *first < until).copied().collect();
        if lost.is_empty() {
            return self.send(block, until, false, receive);
        }
        // Messages that survive inside a lost span are evidence all the same, so the span is split around them.
        let mut intact: Vec<Time> = block.stamps().collect();
        intact.sort_unstable();
        intact.dedup();
        for (first, last) in lost {
            let (mut first, end) = (first.max(from), last.min(until - 1) + 1);
            let inside = intact[intact.partition_point(|&stamp| stamp < first)..].iter().copied();
            for stamp in inside.take_while(|&stamp| stamp < end).chain([end]) {
                if first < stamp {
                    self.send_intact(&block, first, receive)?;
                    self.send(block.empty_like(), stamp, true, receive)?;
                }
                first = stamp.saturating_add(1);
            }
        }
        self.send_intact(&block, until, receive)
    }

    fn send_intact(&mut self, block: &Block, until: Time, receive: Receiver) -> Result<()> {
        if until <= self.covered.max(self.first) {
            return Ok(());
        }
        let mut part = block.empty_like();
        block.copy_into(self.covered..until, &mut part);
        self.send(part, until, false, receive)
    }

    fn send(&mut self, block: Block, until: Time, lost: bool, receive: Receiver) -> Result<()> {
        self.covered = until;
        let mut batch = Batch { start: self.start, until, lost, streams: block.0 };
        if until <= self.start {
            send(receive, Event::History { origin: self.origin, batch: &batch })?;
        } else {
            send(receive, Event::Batch(&mut batch))?;
        }
        self.spent = batch.streams;
        Ok(())
    }
}
