//! What verdicts say about values: when they came, how far they ranged, and what they were a moment ago.

use std::collections::BTreeMap;
use std::ops::Index;

use upheld_signal::{Batch, Instant, Span, Time, Values};
use upheld_spec::Program;
use upheld_spec::program::{Condition, ConditionId, Part, SetId, ValueId};

use super::staleness::{Cadence, GapSummary, find_fields, find_set_fields};
use crate::conditions::{Conditions, SideId};
use crate::engine::{Clock, Engine};
use crate::values::{Floats, Series, Signals};

/// How many earlier samples of one value are kept for witnesses.
const MAX_HISTORY: usize = 1 << 16;

#[derive(Clone)]
pub struct Observers {
    all: Vec<Observer>,
    /// Where each value's observer is in `all`.
    places: Vec<Option<usize>>,
    /// For each condition, how far its windows reach in all.
    reaches: Vec<Time>,
    /// The sides of comparisons, and how far back a witness may look for the moment at which one held or failed.
    recalled: BTreeMap<SideId, Time>,
}

#[derive(Clone)]
pub struct Observer {
    value: ValueId,
    is_timed: bool,
    pub first: Option<Time>,
    last: Time,
    longest: Time,
    /// The least and the greatest, if they are wanted.
    range: Option<[f64; 2]>,
    history: Option<History>,
    /// Only for a field.
    pub cadence: Option<Cadence>,
}

/// The samples of earlier batches, back to the one that was held `reach` ago.
#[derive(Clone, Default)]
struct History {
    reach: Time,
    times: Vec<Instant>,
    values: Values,
    /// How many samples were left when old ones were last dropped.
    kept: usize,
}

impl Index<ValueId> for Observers {
    type Output = Observer;
    fn index(&self, value: ValueId) -> &Observer {
        self.get(value).expect("everything that a rule reads is observed")
    }
}

impl Observers {
    pub fn new(program: &Program) -> Self {
        let mut reaches: Vec<Time> = Vec::new();
        for node in &program.conditions {
            let own = match node.condition {
                Condition::Eventually(_, window) | Condition::Once(_, window) | Condition::Until(.., window) => {
                    if node.steps.is_some() { Time::MAX } else { window.to.unwrap_or(0) }
                }
                _ => 0,
            };
            let inner = node.condition.operands().iter().map(|operand| reaches[operand.0]).max();
            reaches.push(own.saturating_add(inner.unwrap_or(0)));
        }
        Self { all: Vec::new(), places: vec![None; program.values.len()], reaches, recalled: BTreeMap::new() }
    }

    pub fn get(&self, value: ValueId) -> Option<&Observer> {
        self.places[value.0].map(|place| &self.all[place])
    }

    fn entry(&mut self, value: ValueId) -> &mut Observer {
        let place = *self.places[value.0].get_or_insert(self.all.len());
        if place == self.all.len() {
            self.all.push(Observer {
                value,
                is_timed: false,
                first: None,
                last: 0,
                longest: 0,
                range: None,
                history: None,
                cadence: None,
            });
        }
        &mut self.all[place]
    }

    fn watch_field(&mut self, program: &Program, field: ValueId, engine: &mut Engine) {
        engine.want_value(program, field);
        let observer = self.entry(field);
        observer.is_timed = true;
        observer.cadence = Some(Cadence::new(program.timebase, program.freshness.get(&field).copied()));
    }

    /// Times the fields that a set of intervals reads.
    pub fn watch_set(&mut self, program: &Program, set: SetId, engine: &mut Engine) {
        find_set_fields(program, set).into_iter().for_each(|field| self.watch_field(program, field, engine));
    }

    pub fn watch(&mut self, program: &Program, part: &Part, engine: &mut Engine) {
        let roots: Vec<ConditionId> =
            part.triggers.iter().map(|trigger| trigger.response).chain([part.condition]).collect();
        for field in roots.iter().flat_map(|&root| find_fields(program, root)) {
            self.watch_field(program, field, engine);
        }
        let reach = self.reaches[part.condition.0];
        for id in program.conditions_under(part.condition) {
            let (value, compared) = match program[id].condition {
                Condition::Holds { value, .. } => (value, program.comparisons(value)),
                Condition::Younger { of, .. } => {
                    self.entry(of).is_timed = true;
                    continue;
                }
                _ => continue,
            };
            // Steps have no length that is known ahead, and their witnesses name no moments.
            for side in engine.lowered[id.0].into_iter().flatten().filter(|_| reach < Time::MAX) {
                self.recalled.entry(side).and_modify(|known| *known = reach.max(*known)).or_insert(reach);
            }
            let is_shown = |side: &ValueId| !program[*side].is_constant && !program[*side].is_array;
            let sides = compared.iter().flat_map(|&(_, a, b)| [a, b]);
            for side in sides.chain(compared.is_empty().then_some(value)).filter(is_shown) {
                let observer = self.entry(side);
                observer.range = observer.range.or((side != value).then_some([f64::INFINITY, f64::NEG_INFINITY]));
                let history = observer.history.get_or_insert_default();
                history.reach = history.reach.max(reach);
            }
        }
    }

    pub fn needs(&self, conditions: &Conditions) -> impl Iterator<Item = (SideId, Instant)> {
        self.recalled.iter().map(|(&side, &reach)| {
            let from = conditions.clock(0).until.shifted(-reach);
            (side, conditions[side].after(from).iter().nth_back(MAX_HISTORY).map_or(from, |span| span.end))
        })
    }

    pub fn observe(&mut self, signals: &Signals, batch: &Batch, clock: &Clock) {
        // Fields of one topic come one after another, and share their gaps.
        let mut known_gap = (usize::MAX, GapSummary::default());
        for observer in &mut self.all {
            let series = signals.series(observer.value, batch);
            if clock.lost {
                observer.last = clock.until.stamp();
            }
            if series.times.is_empty() {
                continue;
            }
            if let (&[at], Values::Float(floats)) = (series.times, series.values)
                && clock.batch().contains(at)
            {
                observer.time([at.stamp(); 2], 0);
                observer.cadence.iter_mut().for_each(|cadence| cadence.observe(series, GapSummary::default()));
                observer.range = observer.range.map(|range| extremes(&[floats[0]], range, |float| float));
            } else {
                observer.take_in(series, clock, &mut known_gap);
            }
            observer.history.iter_mut().for_each(|history| history.extend(series, clock));
        }
    }
}

#[inline]
fn longest_gap(times: &[Instant], clock: &Clock) -> Time {
    if times.len() < 2 {
        return 0;
    }
    let first = times.partition_point(|&at| at < clock.start);
    let inside = &times[first..times.partition_point(|&at| at < clock.until).max(first)];
    let initial = inside.first().filter(|_| first > 0).map_or(0, |at| at.since(times[first - 1].max(clock.origin)));
    inside.windows(2).map(|pair| pair[1].since(pair[0])).fold(initial, Time::max)
}

/// Takes in the samples that are in force during the run.
#[inline]
fn widen(range: &mut [f64; 2], series: Series, clock: &Clock) {
    let first =
        if series.times[0] < clock.start { series.times.partition_point(|&at| at < clock.start) - 1 } else { 0 };
    *range = match series.values {
        Values::Float(floats) => extremes(&floats[first..], *range, |float| float),
        Values::Int(integers) => extremes(&integers[first..], *range, |integer| integer as f64),
        other => extremes(&Floats::of(other)[first..], *range, |float| float),
    };
}

/// Widens a range to take in all of `items` but NaN, in several lanes so that it runs as vector code.
#[inline(always)]
fn extremes<T: Copy>(items: &[T], range: [f64; 2], float: impl Fn(T) -> f64) -> [f64; 2] {
    let lower = |low: f64, value: f64| if value < low { value } else { low };
    let higher = |high: f64, value: f64| if value > high { value } else { high };
    let ((chunks, rest), [mut low, mut high]) = (items.as_chunks::<4>(), range);
    if !chunks.is_empty() {
        let (mut lows, mut highs) = ([low; 4], [high; 4]);
        for values in chunks.iter().map(|chunk| chunk.map(&float)) {
            lows = std::array::from_fn(|lane| lower(lows[lane], values[lane]));
            highs = std::array::from_fn(|lane| higher(highs[lane], values[lane]));
        }
        (low, high) = (lows.into_iter().fold(low, lower), highs.into_iter().fold(high, higher));
    }
    rest.iter().fold([low, high], |[low, high], &item| [lower(low, float(item)), higher(high, float(item))])
}

impl Observer {
    /// `known_gap` is a line, and the gaps in it.
    #[inline(never)]
    fn take_in(&mut self, series: Series, clock: &Clock, known_gap: &mut (usize, GapSummary)) {
        if self.is_timed {
            if known_gap.0 != series.line {
                *known_gap = (series.line, GapSummary::new(series.times));
            }
            let ends = [series.times[0], series.times[series.times.len() - 1]];
            let is_inside_run = clock.start <= ends[0] && ends[1] < clock.until;
            let inner_gap = if is_inside_run { known_gap.1.longest } else { longest_gap(series.times, clock) };
            self.time(ends.map(|at| at.clamp(clock.origin, clock.until).stamp()), inner_gap);
            self.cadence.iter_mut().for_each(|cadence| cadence.observe(series, known_gap.1));
        }
        if let Some(range) = self.range.as_mut().filter(|_| !matches!(series.values, Values::Text(_))) {
            widen(range, series, clock);
        }
    }

    #[inline(always)]
    fn time(&mut self, [first, last]: [Time; 2], inner_gap: Time) {
        let outer_gap = if self.first.is_some() { first.saturating_sub(self.last) } else { 0 };
        self.first.get_or_insert(first);
        (self.last, self.longest) = (last, self.longest.max(inner_gap).max(outer_gap));
    }

    /// The longest time for which one sample was held.
    pub fn longest_hold(&self, clock: &Clock) -> Option<Time> {
        self.first.map(|_| self.longest.max((clock.until.stamp() - 1).saturating_sub(self.last)))
    }

    /// The longest time with no sample, counting from the run's start. In a cut, only gaps that reach into it count.
    pub fn longest_gap(&self, clock: &Clock) -> Time {
        let first = self.first.unwrap_or(clock.until.stamp() - 1);
        let wait = if first < clock.start.stamp() { 0 } else { first.saturating_sub(clock.origin.stamp()) };
        wait.max(self.longest_hold(clock).unwrap_or(0))
    }

    pub fn range(&self) -> Option<(f64, f64)> {
        self.range.map(|[low, high]| (low, high)).filter(|(low, high)| low <= high)
    }

    /// The samples in force during `span`, each with its column and row, if they are all still known.
    pub fn during<'a>(
        &'a self,
        series: Series<'a>,
        span: Span,
    ) -> Option<impl Iterator<Item = (Instant, &'a Values, usize)>> {
        let history = self.history.as_ref()?;
        let begun = |times: &[Instant]| times.partition_point(|&at| at <= span.start).checked_sub(1);
        let (old, new) = match begun(series.times) {
            Some(row) => (history.times.len(), row),
            None if history.times.is_empty() => (0, 0),
            None => (begun(&history.times)?, 0),
        };
        let rows = |times: &'a [Instant], values: &'a Values, first| {
            (first..times.len()).map(move |row| (times[row], values, row))
        };
        Some(
            rows(&history.times, &history.values, old)
                .chain(rows(series.times, series.values, new))
                .take_while(move |sample| sample.0 < span.end),
        )
    }
}

impl History {
    #[inline]
    fn extend(&mut self, series: Series, clock: &Clock) {
        let horizon = clock.until.shifted(-self.reach);
        let outdated = |times: &[Instant]| {
            times.partition_point(|&at| at <= horizon).saturating_sub(1).max(times.len().saturating_sub(MAX_HISTORY))
        };
        if self.times.len() > 2 * self.kept + 64 {
            let count = outdated(&self.times);
            self.times.drain(..count);
            self.values.drop_first(count);
            self.kept = self.times.len();
        }
        if let [at] = *series.times {
            self.times.push(at);
            return self.values.push_from(series.values, 0);
        }
        let first = outdated(series.times);
        if first > 0 {
            self.times.clear();
            self.values.clear();
            self.kept = 0;
        }
        self.times.extend_from_slice(&series.times[first..]);
        self.values.extend_from(series.values, first..series.times.len());
    }
}
