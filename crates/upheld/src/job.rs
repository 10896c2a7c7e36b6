//! Working on many runs at once, with progress and cancellation.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use rayon::prelude::*;
use upheld_recording::{Ending, Event, Inspection, Options, Reading, Recording};
use upheld_signal::{Batch, Catalogue, Query, RuleResult, Unlisted, nearest_names};
use upheld_spec::Program;

use crate::feed::{compute_lookback, feed_monitor};
use crate::seen::Seen;
use crate::{Error, Monitor, Result, Rules, Run};

type Progress = dyn Fn(f64) -> ControlFlow<()> + Send + Sync;

/// How to read runs, and whom to tell how far the work has come.
#[derive(Clone, Default)]
pub struct Job {
    pub options: Options,
    progress: Option<Arc<Progress>>,
}

impl Job {
    pub fn new(options: Options) -> Self {
        Self { options, progress: None }
    }

    /// `progress` hears the share of the bytes that have been read, from any thread. It cancels the job by breaking.
    pub fn with_progress(self, progress: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(progress)), ..self }
    }

    /// This job, but reading tables as `rules` ask.
    pub fn under(&self, rules: &Rules) -> Self {
        Self { options: rules.reading(&self.options), ..self.clone() }
    }

    /// Opens each run and works on it, in parallel. The results are in the order of `runs`.
    ///
    /// A run that fails stops no other. After a cancellation, those not yet done are [`Error::Cancelled`].
    pub fn each<T: Send>(&self, runs: &[Run], work: impl Fn(&Reader) -> Result<T> + Sync) -> Vec<Result<T>> {
        let meter = self.meter(runs);
        match runs {
            [run] => vec![meter.work_on(run, work)],
            _ => runs.par_iter().with_max_len(1).map(|run| meter.work_on(run, &work)).collect(),
        }
    }

    /// Opens one run and works on it, on this thread.
    pub fn one<T>(&self, run: &Run, work: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        self.meter(std::slice::from_ref(run)).work_on(run, work)
    }

    /// Topics, fields, counts, rates, clocks and damage.
    pub fn inspect(&self, run: &Run) -> Result<Inspection> {
        self.one(run, |reader| reader.inspect())
    }

    fn meter(&self, runs: &[Run]) -> Meter<'_> {
        Meter {
            job: self,
            total: runs.iter().map(weight).sum(),
            done: 0.into(),
            cancelled: false.into(),
            runs: runs.len(),
        }
    }
}

/// A smaller run is over before a second thread would help.
const READ_AHEAD_BYTES: u64 = 4 << 20;
/// Rules are shared out among cores, with at least this many for each. What two shares both need is worked out twice.
const SHARE_OF_RULES: usize = 32;

fn weight(run: &Run) -> u64 {
    run.size().max(1 << 16)
}

struct Meter<'a> {
    job: &'a Job,
    total: u64,
    done: AtomicU64,
    cancelled: AtomicBool,
    runs: usize,
}

impl Meter<'_> {
    fn work_on<T>(&self, run: &Run, work: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        if self.advance(0).is_break() {
            return Err(Error::Cancelled);
        }
        let recording = run.open(&self.job.options)?;
        work(&Reader { name: &run.name, recording, meter: self, weight: weight(run), counted: 0.into() })
    }

    fn advance(&self, bytes: u64) -> ControlFlow<()> {
        let share = (self.done.fetch_add(bytes, Relaxed) + bytes) as f64 / self.total as f64;
        if self.job.progress.as_ref().is_some_and(|progress| progress(share).is_break()) {
            self.cancelled.store(true, Relaxed);
        }
        if self.cancelled.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// An open run of a job. Reading through it reports progress, and stops when the job is cancelled.
pub struct Reader<'a> {
    pub name: &'a str,
    pub recording: Arc<Recording>,
    meter: &'a Meter<'a>,
    weight: u64,
    /// The part of `weight` that the meter has heard of. A second reading adds nothing.
    counted: AtomicU64,
}

impl Reader<'_> {
    /// With `in_full`, as a glob needs, an event log is first read through to list its events.
    pub fn catalogue(&self, in_full: bool) -> Result<Cow<'_, Catalogue>> {
        let catalogue = self.recording.catalogue();
        if !in_full || catalogue.unlisted != Unlisted::Events {
            return Ok(Cow::Borrowed(catalogue));
        }
        let topics = self.inspect()?.topics.into_iter().map(|found| found.topic).collect();
        Ok(Cow::Owned(Catalogue { topics, unlisted: Unlisted::Nothing, ..catalogue.clone() }))
    }

    pub fn inspect(&self) -> Result<Inspection> {
        let inspection = self.recording.inspect(|share| _ = self.report(share))?;
        self.unless_cancelled(inspection)
    }

    /// Pushes every batch into a state, which `begin` makes anew if the reading must start again to sort the run.
    pub fn fold<S>(
        &self,
        query: &Query,
        begin: impl FnMut() -> S,
        mut push: impl FnMut(&mut S, &Batch),
    ) -> Result<(S, Ending)> {
        self.fold_events(query, self.reading(), begin, |state, event| {
            if let Event::Batch(batch) = event {
                push(state, batch);
            }
            Ok(())
        })
    }

    /// Stops at the first error of `push`.
    fn fold_events<S>(
        &self,
        query: &Query,
        reading: Reading,
        mut begin: impl FnMut() -> S,
        mut push: impl FnMut(&mut S, &Event) -> Result<()>,
    ) -> Result<(S, Ending)> {
        let (mut state, mut pushed) = (begin(), Ok(()));
        let ending = self.recording.read(query, reading, |event| {
            match event {
                Event::Restart => state = begin(),
                Event::Progress(share) => return self.report(share),
                event => pushed = push(&mut state, &event),
            }
            if pushed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        pushed?;
        self.unless_cancelled((state, ending))
    }

    /// Runs a monitor over the run, and shows `observe` what each batch gave. The caller finishes the monitor.
    pub fn monitor<S>(
        &self,
        program: &Program,
        mut begin: impl FnMut() -> S,
        mut observe: impl FnMut(&mut S, &Monitor, &Batch),
    ) -> Result<(Monitor, S, Ending)> {
        let push = |(monitor, state): &mut (Monitor, S), event: &Event| {
            feed_monitor(monitor, program, event, |monitor, batch| observe(state, monitor, batch))
        };
        let ((monitor, state), ending) = self.fold_for(program, || (Monitor::new(program), begin()), push)?;
        self.require_names(program, &ending)?;
        Ok((monitor, state, ending))
    }

    /// The result of each of a program's rules.
    pub fn judge(&self, program: &Program) -> Result<(Vec<RuleResult>, Ending)> {
        let (results, ending) = self.evaluate_rules(program)?;
        self.require_names(program, &ending)?;
        Ok((results, ending))
    }

    /// The same, but it leaves the names that the run turned out to lack to the caller.
    pub(crate) fn evaluate_rules(&self, program: &Program) -> Result<(Vec<RuleResult>, Ending)> {
        let count = program.rules.len();
        let shares = if count < 2 * SHARE_OF_RULES { 1 } else { self.cores().min(count / SHARE_OF_RULES) };
        let share = |at: usize| Monitor::new(&program.with_rules(at * count / shares..(at + 1) * count / shares));
        let push = |(monitors, seen): &mut (Vec<Monitor>, Seen), event: &Event| {
            if let Event::Batch(batch) = event {
                seen.observe(&batch.streams, batch.start);
            } else if let Event::History { batch, .. } = event {
                seen.observe(&batch.streams, batch.start);
            }
            let push = |monitor: &mut Monitor| feed_monitor(monitor, program, event, |_, _| {});
            if let [only] = &mut monitors[..] { push(only) } else { monitors.par_iter_mut().try_for_each(push) }
        };
        let begin = || ((0..shares).map(share).collect(), Seen::new(program));
        let ((mut monitors, seen), ending) = self.fold_for(program, begin, push)?;
        let mut results: Vec<_> = monitors.iter_mut().flat_map(|monitor| monitor.finish(ending.complete)).collect();
        seen.amend(program, &mut results);
        Ok((results, ending))
    }

    /// Folds over what `program` reads, and refuses a run that it cannot be run on.
    fn fold_for<S>(
        &self,
        program: &Program,
        begin: impl FnMut() -> S,
        push: impl FnMut(&mut S, &Event) -> Result<()>,
    ) -> Result<(S, Ending)> {
        let reading = Reading { lookback: Some(compute_lookback(program)), ..self.reading() };
        self.fold_events(&program.query, reading, begin, push)
    }

    /// Runs a monitor over the run with no restart, for output that cannot be taken back, until `observe` breaks.
    /// `strays` leaves the samples after a flight log's end at their own stamps. The caller finishes the monitor.
    pub fn stream(
        &self,
        program: &Program,
        strays: bool,
        mut observe: impl FnMut(&Monitor, &Batch) -> ControlFlow<()>,
    ) -> Result<(Monitor, Ending)> {
        let reading = Reading { settled: true, strays, lookback: Some(compute_lookback(program)), ..self.reading() };
        let (mut monitor, mut pushed, mut flow) = (Monitor::new(program), Ok(()), ControlFlow::Continue(()));
        let ending = self.recording.read(&program.query, reading, |event| {
            if let Event::Progress(share) = event {
                return self.report(share);
            }
            pushed = feed_monitor(&mut monitor, program, &event, |monitor, batch| {
                if flow.is_continue() {
                    flow = observe(monitor, batch);
                }
            });
            if pushed.is_ok() { flow } else { ControlFlow::Break(()) }
        })?;
        pushed?;
        self.unless_cancelled((monitor, ending))
    }

    /// Refuses the names that `program` reads and that the run turned out to lack, unless they are `optional`.
    pub fn require_names(&self, program: &Program, ending: &Ending) -> Result<()> {
        let errors: Vec<_> = self.describe_unseen_names(program, ending).into_iter().map(|(_, error)| error).collect();
        if errors.is_empty() { Ok(()) } else { Err(Error::Refused(errors.join("\n"))) }
    }

    /// Each of those names, with its error message.
    pub(crate) fn describe_unseen_names(&self, program: &Program, ending: &Ending) -> Vec<(String, String)> {
        let present = || ending.topics.iter().filter(|(_, tally)| tally.messages > 0).map(|(name, _)| name);
        let explain = |name: &String| match nearest_names(name, present()).first() {
            Some(near) => format!("this run has no `{name}`; did you mean `{near}`?"),
            None => {
                format!("this run has no `{name}`; if it is an event that a run may lack, declare `optional {name}`")
            }
        };
        let is_excused = |name| program.optional.contains(name) && program.find_case_variant(name, present()).is_none();
        let missing = ending.unseen.iter().filter(|name| !is_excused(name));
        missing.map(|name| (name.clone(), explain(name))).collect()
    }

    /// This run's part of the job's threads.
    fn cores(&self) -> usize {
        (rayon::current_num_threads() / self.meter.runs).max(1)
    }

    fn reading(&self) -> Reading {
        Reading { ahead: self.weight >= READ_AHEAD_BYTES && self.cores() > 1, ..Reading::default() }
    }

    fn report(&self, share: f64) -> ControlFlow<()> {
        let read = (share.clamp(0.0, 1.0) * self.weight as f64) as u64;
        self.meter.advance(read.saturating_sub(self.counted.fetch_max(read, Relaxed)))
    }

    fn unless_cancelled<T>(&self, result: T) -> Result<T> {
        if self.report(1.0).is_break() { Err(Error::Cancelled) } else { Ok(result) }
    }
}
