//! The rules that allow the same lateness, with the messages that they wait for.

use std::ops::Range;

use upheld_recording::Arrived;
use upheld_signal::{Batch, RuleResult, SECOND, Stream, Time, Timebase, Verdict};
use upheld_spec::Program;

use super::doubts::Doubts;
use super::judge::Judge;
use super::queue::{Queue, empty_stream};
use super::{Decision, Pace};

/// Silence is judged in pieces of at least this length, since each gives a line for every rule.
const SHORTEST_SILENCE: Time = SECOND / 50;

/// Under [`Pace::Every`], a gap of more periods than this between two messages gets one report, for its last period.
const MAX_REPORTS_PER_GAP: Time = 1_000;

#[derive(Clone)]
pub struct Lane {
    pub lateness: Time,
    needs_clock: bool,
    /// For each stream, the messages that came too late, or never.
    pub unjudged: Vec<u64>,
    /// The place of each rule in the whole program.
    places: Vec<usize>,
    judge: Judge,
    doubts: Doubts,
    pace: Pace,
    is_timed: bool,
    /// `None` for the streams that these rules do not read.
    queues: Vec<Option<Queue>>,
    /// The stamps of all messages, read or not, since each lets time pass. `passing` is room to move them in.
    stamps: Queue,
    passing: Stream,
    /// The last that was pushed. Its `until` is `Time::MIN` before the first.
    batch: Batch,
    next_report: Time,
    /// This lane as it was before it took a silence for time passing.
    unguessed: Option<Box<Self>>,
}

impl Lane {
    pub fn new(whole: &Program, places: Vec<usize>, lateness: Time, pace: Pace) -> Self {
        let program = whole.with_rules(places.iter().copied());
        let doubts = Doubts::new(&program);
        let widths = || whole.query.streams.iter().map(|stream| stream.fields.len());
        Self {
            lateness,
            needs_clock: doubts.needs_clock() || matches!(pace, Pace::Every(_)),
            unjudged: vec![0; widths().len()],
            places,
            judge: Judge::new(program),
            pace,
            is_timed: whole.timebase == Timebase::Nanoseconds,
            queues: widths()
                .enumerate()
                .map(|(stream, width)| doubts.reads(stream).then(|| Queue::new(width)))
                .collect(),
            doubts,
            stamps: Queue::new(0),
            passing: Stream::default(),
            batch: Batch { until: Time::MIN, streams: widths().map(empty_stream).collect(), ..Batch::default() },
            next_report: 0,
            unguessed: None,
        }
    }

    /// Queues what is in time, and doubts what the rest would have changed. `newest` is the latest earlier stamp.
    pub fn admit(&mut self, arrived: &Arrived, newest: Time, hear: &mut impl FnMut(Decision)) {
        if let Some(unguessed) = self.unguessed.take()
            && newest.max(arrived.stamps[0]).saturating_sub(self.lateness) < self.batch.until
        {
            self.take_back(*unguessed, hear);
        }
        let floor = |newest: Time| newest.saturating_sub(self.lateness).max(self.batch.until);
        // Each message is measured against those before it, so that it does not matter which came together.
        let mut lates = Vec::new();
        if !arrived.stamps.is_sorted() || arrived.stamps[0] < floor(newest) {
            let mut latest = newest;
            lates.extend(arrived.stamps.iter().map(|&stamp| {
                latest = latest.max(stamp);
                stamp < floor(latest)
            }));
        }
        self.passing.stamps.clone_from(&arrived.stamps);
        let mut earliest = Time::MAX;
        let stretches =
            timely(&arrived.stamps, &arrived.stamps, &lates, |row| earliest = earliest.min(arrived.stamps[row]));
        self.stamps.add(&self.passing, &stretches);
        let mut rejects = Vec::new();
        for (number, (stream, queue)) in arrived.streams.iter().zip(&mut self.queues).enumerate() {
            if let Some(queue) = queue {
                queue.add(stream, &timely(&stream.stamps, &arrived.stamps, &lates, |row| rejects.push((number, row))));
            }
        }
        for (number, row) in rejects {
            let Stream { stamps, columns } = &arrived.streams[number];
            let has = |column: usize| {
                columns[column].rows.as_ref().is_none_or(|rows| rows.binary_search(&(row as u32)).is_ok())
            };
            self.doubt(number, has, (stamps[row], stamps[row]), hear);
        }
        let start = if self.batch.until > Time::MIN { Some(self.batch.start) } else { self.stamps.first() };
        if let Some(start) = start.filter(|&start| earliest < start) {
            self.doubts.raise_start(earliest, start, |decision| {
                hear(Decision { rule: self.places[decision.rule], ..decision })
            });
        }
    }

    /// The source had only stalled. Goes back to before the guess, and takes back what was said since.
    fn take_back(&mut self, unguessed: Self, hear: &mut impl FnMut(Decision)) {
        let (until, mut again) = (self.batch.until, unguessed.clone());
        let mut retracted = Vec::new();
        let mut unsay =
            |decision| retracted.push(Decision { verdict: Verdict::Inconclusive, has_failed: false, ..decision });
        again.release(until, &mut unsay);
        if again.batch.until > Time::MIN && again.batch.until < until {
            again.step(until, &mut unsay);
        }
        // Adjacent ranges of one rule are retracted together.
        retracted.sort_by_key(|decision| (decision.rule, decision.from));
        retracted.dedup_by(|next, merged| {
            let is_adjacent = next.rule == merged.rule && next.from <= merged.through.saturating_add(1);
            if is_adjacent {
                (merged.through, merged.decided_at) =
                    (merged.through.max(next.through), merged.decided_at.max(next.decided_at));
            }
            is_adjacent
        });
        retracted.into_iter().for_each(hear);
        *self = unguessed;
    }

    pub fn miss(&mut self, stream: usize, from: Time, through: Time, hear: &mut impl FnMut(Decision)) {
        if self.queues[stream].is_some() {
            self.unguessed.iter_mut().for_each(|lane| lane.doubt(stream, |_| true, (from, through), &mut |_| {}));
            self.doubt(stream, |_| true, (from, through), hear);
        }
    }

    fn doubt(
        &mut self,
        stream: usize,
        has: impl Fn(usize) -> bool,
        stamps: (Time, Time),
        hear: &mut impl FnMut(Decision),
    ) {
        self.unjudged[stream] += 1;
        let places = &self.places;
        self.doubts.raise(stream, has, stamps, |decision| hear(Decision { rule: places[decision.rule], ..decision }));
    }

    /// Judges all that is stamped before `until`.
    pub fn release(&mut self, until: Time, hear: &mut impl FnMut(Decision)) {
        if self.batch.until == Time::MIN {
            let Some(start) = self.stamps.first().filter(|&first| first < until) else { return };
            (self.batch.start, self.batch.until, self.next_report) = (start, start, start);
        }
        while self.batch.until < until {
            let through = match self.pace {
                // The time up to a stamp is judged with it, so that the lines do not depend on when messages came.
                Pace::Stamps => match self.stamps.first() {
                    Some(next) if next < until => next,
                    _ => return,
                },
                Pace::Blocks => until - 1,
                Pace::Every(period) => {
                    let gap_end = self.stamps.first().map_or(until, |next| next.min(until));
                    let skipped = gap_end.saturating_sub(self.next_report).saturating_sub(1) / period;
                    if skipped >= MAX_REPORTS_PER_GAP {
                        self.next_report += skipped * period;
                    }
                    self.next_report.min(until - 1)
                }
            };
            self.step(through + 1, hear);
        }
    }

    /// How far to judge when the run's clock shows `now`, and no message is newer than `newest`.
    pub fn horizon(&self, now: Time, newest: Time) -> Time {
        // Running ahead of the data risks making the next message late, so it is done only where it decides something.
        let until = now.saturating_sub(self.lateness);
        if self.needs_clock { until } else { until.min(newest.saturating_add(1)) }
    }

    /// Judges all that is stamped before `until`, and also the silence after the last message.
    pub fn pass(&mut self, until: Time, hear: &mut impl FnMut(Decision)) {
        self.release(until, hear);
        if self.batch.until > Time::MIN && until.saturating_sub(self.batch.until) >= SHORTEST_SILENCE {
            self.step(until, hear);
        }
    }

    /// The same, where the next message may yet show that the time has not passed.
    pub fn guess(&mut self, until: Time, hear: &mut impl FnMut(Decision)) {
        if self.unguessed.is_none() && until > self.batch.until {
            self.unguessed = Some(Box::new(self.clone()));
        }
        self.pass(until, hear);
    }

    #[inline]
    fn step(&mut self, until: Time, hear: &mut impl FnMut(Decision)) {
        self.batch.until = until;
        self.stamps.take(until, &mut self.passing);
        for (queue, stream) in self.queues.iter_mut().zip(&mut self.batch.streams) {
            queue.iter_mut().for_each(|queue| queue.take(until, stream));
        }
        self.judge.push(&self.batch);
        if self.is_timed {
            self.doubts.observe(&self.batch);
        }
        self.tell(hear);
    }

    #[inline]
    fn tell(&mut self, hear: &mut impl FnMut(Decision)) {
        let Self { judge, doubts, places, .. } = self;
        let mut relay = |decision: Decision| hear(Decision { rule: places[decision.rule], ..decision });
        match self.pace {
            Pace::Every(period) if self.next_report < self.batch.until => {
                self.next_report = self.next_report.saturating_add(period);
                judge.present().for_each(|decision| doubts.qualify(decision, &mut relay));
            }
            Pace::Every(_) => {}
            Pace::Stamps | Pace::Blocks => judge.decisions(|decision| doubts.qualify(decision, &mut relay)),
        }
    }

    /// How much of the run has been judged.
    pub fn duration(&self) -> Time {
        self.batch.until.saturating_sub(self.batch.start).max(1) - 1
    }

    /// Each result, with its rule's place.
    pub fn finish(mut self, end: Time, complete: bool, hear: &mut impl FnMut(Decision)) -> Vec<(usize, RuleResult)> {
        if !complete && self.is_timed {
            // The guess that the last timestamp had all its messages is not borne out.
            if let Some(unguessed) = self.unguessed.take().filter(|_| self.batch.until == end) {
                self.take_back(*unguessed, hear);
            }
            self.judge.truncate(end.saturating_sub(1));
        }
        self.release(end, hear);
        let mut results = self.judge.finish(complete);
        if self.batch.until > Time::MIN {
            self.tell(hear);
        }
        self.doubts.amend(&mut results);
        self.places.into_iter().zip(results).collect()
    }
}

/// The stretches of a stream that are not late. Its `stamps` are some of `all`, and `lates` is empty if none is late.
fn timely(stamps: &[Time], all: &[Time], lates: &[bool], mut reject: impl FnMut(usize)) -> Vec<Range<usize>> {
    let (mut stretches, mut from, mut lines) = (Vec::new(), 0, all.iter().zip(lates));
    for (row, stamp) in stamps.iter().enumerate().take(lates.len()) {
        if lines.find(|(line, _)| *line == stamp).is_some_and(|(_, is_late)| *is_late) {
            stretches.push(std::mem::replace(&mut from, row + 1)..row);
            reject(row);
        }
    }
    stretches.push(from..stamps.len());
    stretches
}
