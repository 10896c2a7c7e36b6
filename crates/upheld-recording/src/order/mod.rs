//! The one ordering stage: from messages in file order to batches in time order, in memory that does not grow.
//!
//! A run that is nearly in order streams through a window. If that overflows, the reading starts again and sorts on
//! disk. So does, from the outset, a run whose span is known only at its end: a flight log, or one on another clock.

mod block;
mod deliver;
mod spill;
mod window;

use upheld_signal::{Clock, FieldQuery, Query, Stream, Time, Timebase};

use self::block::Block;
pub use self::block::{append_rows, gather_rows};
pub(crate) use self::deliver::Receiver;
use self::deliver::{Courier, send};
use self::spill::Spill;
use self::window::Window;
use crate::clock::Restamper;
use crate::format::Extent;
use crate::reset::ResetLimit;
use crate::sink::{Scope, Sink, Stage, empty_streams};
use crate::survey::Survey;
use crate::{Ending, Error, Event, Lookback, Reading, Recording, Result, Selection};

/// The share of a settled reading's progress that goes to reading the file.
const SCAN_SHARE: f64 = 0.7;

enum Sorter {
    Window(Window),
    Spill(Spill),
}

struct Pipeline<'a> {
    selection: &'a Selection,
    restamper: Option<Restamper>,
    sorter: Sorter,
    empty: Block,
    cut: (Time, Time),
    lookback: Option<Lookback>,
    courier: Option<Courier>,
    /// How many of the survey's lost spans the courier has been told of.
    losses: usize,
    overflowed: bool,
    receive: Receiver<'a>,
}

pub(crate) enum Attempt {
    Finished(Ending),
    /// The window overflowed, which it never does in a settled reading.
    Overflowed,
    /// Time starts again, so the run must be read again up to there.
    FoundReset(ResetLimit),
}

pub(crate) fn read(
    recording: &Recording,
    query: &Query,
    reading: Reading,
    limit: Option<ResetLimit>,
    receive: Receiver,
) -> Result<Attempt> {
    let (format, catalogue) = (&*recording.format, recording.catalogue());
    let mut fields = query.streams.iter().flat_map(|stream| &stream.fields);
    if (query.clock == Clock::Publish || fields.any(|field| *field == FieldQuery::PublishTime))
        && !format.has_publish_times()
    {
        return Err(Error::refused("this run does not record when its messages were published: use the log time"));
    }
    keep_freed_memory();
    let (mut restamper, selection) = Restamper::unless_logged(query, catalogue)?;
    let empty = selection.apply(empty_streams(catalogue, selection.plain()));
    let empty = Block(if let Some(restamper) = &mut restamper { restamper.apply(empty)? } else { empty });
    let sorter = if reading.settled || restamper.is_some() || matches!(format.extent(), Extent::Flight { .. }) {
        Sorter::Spill(Spill::new(empty.clone()))
    } else {
        Sorter::Window(Window::new(empty.clone(), catalogue.timebase))
    };
    let cut = recording.cut.resolve(catalogue.timebase)?;
    let selection = &selection;
    let mut pipeline = Pipeline {
        selection,
        restamper,
        sorter,
        empty,
        cut,
        lookback: reading.lookback,
        courier: None,
        losses: 0,
        overflowed: false,
        receive,
    };
    let scope = Scope { rows: recording.rows.clone(), limit };
    let ending = Sink::scan(format, selection.plain(), scope, reading.ahead, &mut pipeline).and_then(|mut survey| {
        pipeline.catch_up(&survey)?;
        for stream in &query.streams {
            let tally = survey.tally(&stream.topic);
            if query.clock == Clock::Log {
                survey.warnings.extend(tally.step_back_warning(&stream.topic, "log time"));
            }
            if tally.messages == 0 && catalogue.topic(&stream.topic).is_none() {
                survey.unseen.push(stream.topic.clone());
            }
        }
        Ok(survey)
    });
    if pipeline.overflowed {
        return Ok(Attempt::Overflowed);
    }
    // The other clocks do not depend on the log time, and the restamper refuses their resets.
    if let Ok(survey) = &ending
        && query.clock == Clock::Log
        && !recording.ignores_resets
        && let Some(limit) = survey.find_reset(|topic| query.streams.iter().any(|stream| stream.topic == topic))
    {
        return Ok(Attempt::FoundReset(limit));
    }
    match ending.and_then(|survey| pipeline.finish(survey, reading, catalogue.timebase)) {
        Err(Error::Stopped) => Ok(Attempt::Finished(Ending::default())),
        ending => ending.map(Attempt::Finished),
    }
}

/// glibc hands freed blocks back to the kernel, so each new one is faulted in page by page, until it has seen a larger
/// block freed. This one is never touched.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
}

impl Stage for Pipeline<'_> {
    fn block(&mut self, streams: Vec<Stream>, survey: &Survey) -> Result<()> {
        let streams = self.selection.apply(streams);
        let block = Block(if let Some(restamper) = &mut self.restamper { restamper.apply(streams)? } else { streams });
        let ready = match &mut self.sorter {
            Sorter::Spill(spill) => return spill.push(block),
            Sorter::Window(window) => window.push(block),
        };
        let (Some((block, until)), Some((start, end))) = (ready.map_err(|_| self.overflow())?, survey.span()) else {
            return Ok(());
        };
        self.courier.get_or_insert_with(|| Courier::new(start, self.cut, self.lookback, self.empty.clone()));
        self.catch_up(survey)?;
        self.courier.as_mut().map_or(Ok(()), |courier| courier.push(block, until, end, self.receive))
    }

    fn lost(&mut self, lookback: Time) {
        self.restamper.iter_mut().for_each(|restamper| restamper.lose(lookback));
    }

    fn spent(&mut self) -> Vec<Stream> {
        self.courier.as_mut().map(|courier| std::mem::take(&mut courier.spent)).unwrap_or_default()
    }

    fn progress(&mut self, share: f64) -> Result<()> {
        let scale = if matches!(self.sorter, Sorter::Spill(_)) { SCAN_SHARE } else { 1.0 };
        send(self.receive, Event::Progress(share * scale))
    }
}

impl Pipeline<'_> {
    fn overflow(&mut self) -> Error {
        self.overflowed = true;
        Error::Stopped
    }

    /// Checks that nothing learnt since the last batch contradicts it.
    fn catch_up(&mut self, survey: &Survey) -> Result<()> {
        let Some(courier) = &mut self.courier else { return Ok(()) };
        let lost = &survey.lost[std::mem::replace(&mut self.losses, survey.lost.len())..];
        courier.lose(lost);
        let moved = survey.span().is_some_and(|(start, _)| start != courier.origin);
        if moved || lost.iter().any(|(first, _)| *first < courier.covered) { Err(self.overflow()) } else { Ok(()) }
    }

    fn finish(self, mut survey: Survey, reading: Reading, timebase: Timebase) -> Result<Ending> {
        let Self { restamper, sorter, empty, cut, courier, losses, receive, .. } = self;
        let span = restamper.map_or(Ok(survey.span()), |restamper| restamper.finish(&mut survey))?;
        dedup(&mut survey.warnings);
        dedup(&mut survey.unseen);
        let Some((origin, end)) = span else { return Ok(Ending::new(survey, None)) };
        let mut courier = courier.unwrap_or_else(|| Courier::new(origin, cut, reading.lookback, empty.clone()));
        if courier.start > end {
            let (from, length) = (timebase.duration(cut.0), timebase.duration(end.saturating_sub(origin)));
            return Err(Error::refused(format!("the cut begins at {from}, but the run lasts only {length}")));
        }
        courier.lose(&survey.lost[losses..]);
        let mut last = end;
        match sorter {
            Sorter::Window(window) => courier.push(window.finish(), end, end, receive)?,
            Sorter::Spill(spill) => {
                spill.finish(|block, until| {
                    if reading.strays {
                        last = last.max(block.stamps().max().unwrap_or(last));
                    }
                    courier.push(block, until, last, receive)?;
                    let share = (until as f64 - origin as f64) / (end as f64 - origin as f64 + 1.0);
                    send(receive, Event::Progress(SCAN_SHARE + (1.0 - SCAN_SHARE) * share.clamp(0.0, 1.0)))
                })?;
            }
        }
        if survey.cut_off && courier.stop >= last && timebase == Timebase::Nanoseconds {
            send(receive, Event::Truncated(last))?;
        }
        courier.finish(last, receive)?;
        let (start, stop) = (courier.start, courier.stop);
        let inside = |&(first, last): &(Time, Time)| first <= stop && (last >= start || start == origin);
        let reaches_end = stop >= end;
        let damaged = survey.lost.iter().any(inside) || (survey.cut_off && reaches_end);
        if !damaged && (start > origin || !reaches_end) {
            survey.warnings.extend(survey.damage.drain(..).map(|damage| format!("outside the cut, {damage}")));
        }
        Ok(Ending::new(survey, Some((start, stop.min(end)))))
    }
}

fn dedup(texts: &mut Vec<String>) {
    let mut seen = std::collections::HashSet::new();
    texts.retain(|text| seen.insert(text.clone()));
}
