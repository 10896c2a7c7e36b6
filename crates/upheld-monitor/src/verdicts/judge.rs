//! The evidence for and against one part of a rule.

use upheld_signal::{Instant, Span, Time, Timebase, Verdict, Violation};
use upheld_spec::Program;
use upheld_spec::program::{ConditionId, Extent, Freshness, Part, Window};

use super::MAX_VIOLATIONS;
use super::observer::Observers;
use super::staleness::{FiringTimes, to_range};
use super::witness::Scene;
use crate::conditions::{Conditions, Cursor, CurveId, SideId, Sides, SpanSet};
use crate::engine::{Clock, Engine};

/// How many violations of one part come with their causes.
pub const MAX_WITNESSES: usize = 5;

#[derive(Clone)]
pub struct Judge {
    condition: ConditionId,
    cursor: Cursor,
    scope: Scope,
    /// The instants that it judges, once those are known.
    extent: Option<Span>,
    triggers: Vec<Firings>,
    /// Where [`Part::with_initial_edges`] fails, and the earliest such instant in `extent`.
    initial_edge_failures: Option<SideId>,
    first_initial_edge_failure: Option<Instant>,
    pub count: u64,
    /// The first stretches that fail, and the end of the last.
    failures: Vec<Span>,
    last_failure: Instant,
    failed_for: Time,
    has_failed: bool,
    has_held: bool,
    /// Only a new failure can tell it anything.
    has_seen_enough: bool,
    first_unknown: Option<Instant>,
    unknown_for: Time,
    /// The earliest failures' causes, in order.
    witnesses: Vec<(Instant, Vec<String>)>,
    margin: Option<Margin>,
}

#[derive(Clone)]
enum Scope {
    Throughout(Window),
    First(SideId),
}

#[derive(Clone)]
struct Firings {
    fired: SideId,
    response: Sides,
    has_fired: bool,
    has_been_decided: bool,
    first_undecided: Option<Instant>,
    times: FiringTimes,
}

#[derive(Clone)]
struct Margin {
    curve: CurveId,
    least: Option<f64>,
    has_unknown: bool,
}

impl Judge {
    pub fn new(program: &Program, part: &Part, engine: &mut Engine) -> Self {
        let triggers = part.triggers.iter().map(|trigger| Firings {
            fired: engine.side(program, trigger.fired, true),
            response: engine.sides(program, trigger.response),
            has_fired: false,
            has_been_decided: false,
            first_undecided: None,
            times: FiringTimes::default(),
        });
        let triggers = triggers.collect();
        let margin = program.has_margins.then(|| engine.want_margin(program, part.condition));
        Self {
            condition: part.condition,
            cursor: Cursor::new(engine.sides(program, part.condition)),
            scope: match part.extent {
                Extent::Throughout(window) => Scope::Throughout(window),
                Extent::First(when) => Scope::First(engine.side(program, when, true)),
            },
            extent: None,
            triggers,
            initial_edge_failures: part.with_initial_edges.map(|condition| engine.side(program, condition, false)),
            first_initial_edge_failure: None,
            count: 0,
            failures: Vec::new(),
            last_failure: Instant::MIN,
            failed_for: 0,
            has_failed: false,
            has_held: false,
            has_seen_enough: false,
            first_unknown: None,
            unknown_for: 0,
            witnesses: Vec::new(),
            margin: margin.map(|curve| Margin { curve, least: None, has_unknown: false }),
        }
    }

    fn skips_unknown(&self) -> bool {
        matches!(self.scope, Scope::Throughout(Window { to: None, .. }))
    }

    #[inline]
    pub fn observe(&mut self, scene: &Scene) {
        let conditions = &scene.engine.conditions;
        let failures = conditions[self.cursor.sides.fails].fresh().first();
        let has_witnesses =
            |span: &Span| self.witnesses.get(MAX_WITNESSES - 1).is_some_and(|(last, _)| *last < span.start);
        if !self.has_seen_enough || !failures.is_none_or(has_witnesses) {
            self.look(scene);
            self.has_seen_enough =
                self.has_held && self.margin.is_none() && self.triggers.iter().all(|firings| firings.has_been_decided);
        }
        if let Some((side, extent)) = self.initial_edge_failures.zip(self.extent) {
            let failure = conditions[side].fresh().iter().map(|span| span.within(extent)).find(|span| !span.is_empty());
            self.first_initial_edge_failure =
                failure.map(|span| span.start).into_iter().chain(self.first_initial_edge_failure).min();
        }
    }

    fn look(&mut self, scene: &Scene) {
        let conditions = &scene.engine.conditions;
        let start = conditions.clock(0).start;
        self.extent = self.extent.or_else(|| match self.scope {
            Scope::Throughout(Window { from, to }) => {
                Some(Span::new(start.shifted(from), to.map_or(Instant::MAX, |to| start.shifted(to + 1))))
            }
            Scope::First(when) => {
                conditions[when].fresh().first().map(|span| Span::new(span.start, span.start.after()))
            }
        });
        let Some(extent) = self.extent else { return };
        let fails = &conditions[self.cursor.sides.fails];
        for span in fails.fresh().iter().map(|span| span.within(extent)).filter(|span| !span.is_empty()) {
            self.has_failed = true;
            if self.witnesses.get(MAX_WITNESSES - 1).is_some_and(|(last, _)| *last < span.start) {
                break;
            }
            if span.start == extent.start || fails.containing(span.start.before()).is_none() {
                let place = self.witnesses.partition_point(|(at, _)| *at < span.start);
                self.witnesses.insert(place, (span.start, scene.causes(self.condition, span.start)));
                self.witnesses.truncate(MAX_WITNESSES);
            }
        }
        self.has_held = self.has_held || overlaps(conditions[self.cursor.sides.holds].fresh(), extent);
        self.triggers
            .iter_mut()
            .filter(|firings| !firings.has_been_decided)
            .for_each(|firings| firings.observe(conditions, extent));
        if let Some(margin) = &mut self.margin {
            for (_, number) in
                scene.engine.margins.read(margin.curve).filter(|(span, _)| !span.within(extent).is_empty())
            {
                match number {
                    Some(number) if margin.least.is_none_or(|least| number < least) => margin.least = Some(number),
                    Some(_) => {}
                    None => margin.has_unknown = true,
                }
            }
        }
    }

    pub fn tally(&mut self, conditions: &Conditions) {
        let mut cursor = self.cursor;
        let extent = self.extent.unwrap_or_default();
        cursor.advance(conditions, |span, truth| {
            let span = span.within(extent);
            if truth == Some(true) || span.is_empty() {
                return;
            }
            if truth.is_none() {
                self.first_unknown.get_or_insert(span.start);
                self.unknown_for = self.unknown_for.saturating_add(span.duration());
                for firings in &mut self.triggers {
                    firings.first_undecided =
                        firings.first_undecided.or_else(|| conditions[firings.fired].first_within(span));
                }
                return;
            }
            let goes_on = std::mem::replace(&mut self.last_failure, span.end) == span.start;
            self.count += u64::from(!goes_on);
            self.failed_for = self.failed_for.saturating_add(span.duration());
            match self.failures.last_mut() {
                _ if self.count > MAX_VIOLATIONS as u64 => {}
                Some(last) if goes_on => last.end = span.end,
                _ => self.failures.push(span),
            }
        });
        // After a failure the evidence no longer matters.
        let settled = Span::new(self.cursor.done, cursor.done).within(extent);
        for firings in self.triggers.iter_mut().filter(|_| !self.has_failed) {
            for span in conditions[firings.fired].overlapping(settled) {
                let (start, end) = to_range(span.within(settled));
                firings.times.push(start, end);
            }
        }
        self.cursor = cursor;
    }

    pub fn needs(&self) -> impl Iterator<Item = (SideId, Instant)> {
        let done = self.cursor.done;
        let is_over = self.extent.is_some_and(|extent| extent.end <= done);
        let triggers =
            self.triggers.iter().flat_map(|firings| [firings.fired, firings.response.holds, firings.response.fails]);
        self.cursor.needs().into_iter().chain(triggers.map(move |side| (side, done))).filter(move |_| !is_over)
    }

    pub fn early_verdict(&self) -> Option<Verdict> {
        match self.scope {
            _ if self.has_failed => Some(Verdict::Violated),
            Scope::First(_) if self.has_held && self.initial_edge_failures.is_none() => Some(Verdict::Upheld),
            _ => None,
        }
    }

    pub fn extent(&self) -> Option<Span> {
        self.extent
    }

    /// One for each of the part's triggers.
    pub fn firing_times(&self) -> impl Iterator<Item = &FiringTimes> {
        self.triggers.iter().map(|firings| &firings.times)
    }

    /// `None` if it has no trigger.
    pub fn has_fired(&self) -> Option<bool> {
        self.triggers.iter().map(|firings| firings.has_fired).max()
    }

    /// Why a part that never failed is not upheld either.
    pub fn doubt(&self, program: &Program, part: &Part, observers: &Observers, clock: &Clock) -> Option<String> {
        if clock.until == clock.start {
            return Some("the run has no messages".to_owned());
        }
        let births = |condition| {
            let required = program.fields_under(condition).into_iter().filter(|&field| !program.is_optional(field));
            required.map(|field| (field, observers[field].first))
        };
        if let Some((field, _)) = births(part.condition).find(|(_, birth)| birth.is_none()) {
            return Some(format!("{} never had a value", program[field].label));
        }
        let moment = |at: Instant| program.timebase.moment(at.stamp().saturating_sub(clock.start.stamp()));
        if let Some(failure) = self.first_initial_edge_failure {
            return Some(format!(
                "it fails at {} if `rises` or `falls` fired at its signal's first value; `becomes(p)` counts that value",
                moment(failure)
            ));
        }
        for (trigger, firings) in part.triggers.iter().zip(&self.triggers) {
            if firings.has_fired && !firings.has_been_decided {
                return Some("its trigger fired, and no firing could be decided".to_owned());
            }
            let Some(fired) = firings.first_undecided else { continue };
            let patience = fired.shifted(program.timebase.unit()).stamp();
            let is_held = |field| program.freshness.get(&field) == Some(&Freshness::Held);
            let late = births(trigger.response).filter(|(_, birth)| *birth > Some(patience));
            if let Some(field) = late.map(|(field, _)| field).find(|field| !is_held(*field)) {
                let field = &program[field].label;
                return Some(format!("its trigger fired at {}, well before {field} had a value", moment(fired)));
            }
        }
        match (&self.scope, self.first_unknown) {
            (Scope::Throughout(Window { to: Some(_), .. }), _)
                if self.extent.is_some_and(|extent| extent.end > clock.until) =>
            {
                Some("the run ends before its window does".to_owned())
            }
            (Scope::Throughout(Window { to: Some(_), .. }), Some(at)) => {
                Some(format!("it is unknown at {}", moment(at)))
            }
            _ if self.has_held => None,
            (Scope::Throughout(_), _) => Some("no instant could be decided".to_owned()),
            (Scope::First(_), _) => Some("the run does not show enough to decide it".to_owned()),
        }
    }

    pub fn violations(&self, program: &Program, part: &Part, clock: &Clock) -> impl Iterator<Item = Violation> {
        let last = last_stamp(program, clock);
        let is_event = |span: &Span| program.timebase == Timebase::Nanoseconds && span.duration() <= 1;
        self.failures.iter().map(move |span| Violation {
            begin: span.start.stamp().saturating_sub(clock.start.stamp()),
            end: if is_event(span) { span.start } else { span.end }
                .stamp()
                .min(last)
                .saturating_sub(clock.start.stamp()),
            subject: part.subject.clone(),
            causes: self
                .witnesses
                .iter()
                .find(|(at, _)| *at == span.start)
                .map(|(_, causes)| causes.clone())
                .unwrap_or_default(),
        })
    }

    pub fn violated_for(&self, program: &Program, clock: &Clock) -> Time {
        // An event takes up one nanosecond, which is no duration to speak of.
        if program.timebase == Timebase::Nanoseconds && self.failed_for.unsigned_abs() <= self.count {
            return 0;
        }
        self.failed_for - Time::from(self.last_failure.stamp() > last_stamp(program, clock))
    }

    /// How much of the run an outermost `always` judged.
    pub fn share(&self, clock: &Clock) -> Option<f64> {
        let run = self.extent.filter(|_| self.skips_unknown())?.within(Span::new(clock.start, clock.until));
        Some(if run.is_empty() { 0.0 } else { 1.0 - self.unknown_for as f64 / run.duration() as f64 })
    }

    pub fn robustness(&self) -> Option<f64> {
        let is_whole = |margin: &&Margin| {
            self.skips_unknown()
                || (!margin.has_unknown && self.extent.is_some_and(|extent| extent.end <= self.cursor.done))
        };
        self.margin.as_ref().filter(is_whole)?.least
    }
}

impl Firings {
    fn observe(&mut self, conditions: &Conditions, extent: Span) {
        let meets =
            |a: &SpanSet, b: &SpanSet| a.fresh().iter().any(|span| b.first_within(span.within(extent)).is_some());
        let fired = &conditions[self.fired];
        self.has_fired |= overlaps(fired.fresh(), extent);
        let outcomes = [&conditions[self.response.holds], &conditions[self.response.fails]];
        self.has_been_decided =
            self.has_fired && outcomes.iter().any(|outcome| meets(fired, outcome) || meets(outcome, fired));
    }
}

fn overlaps(spans: &[Span], extent: Span) -> bool {
    spans.iter().any(|span| !span.within(extent).is_empty())
}

/// A run with time ends at its last message, and a table of rows after its last row.
fn last_stamp(program: &Program, clock: &Clock) -> Time {
    clock.until.stamp() - Time::from(program.timebase == Timebase::Nanoseconds)
}
