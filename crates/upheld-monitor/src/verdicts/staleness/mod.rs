//! Stale evidence: a pass that rests on a stream which has stopped or has begun late is inconclusive.
//!
//! A period is only known at the end of the run. So each field retains its longest gaps and each trigger its firing
//! times, and the two are intersected at the end. No truth value depends on it.

mod cadence;
mod dependence;
mod gaps;

use std::collections::BTreeSet;

use upheld_signal::{Span, Time};
use upheld_spec::Program;
use upheld_spec::program::{Extent, Freshness, Part, ValueId};

use super::judge::Judge;
use super::observer::Observers;
use crate::engine::Clock;
use cadence::Outage;
pub use cadence::{Cadence, GapSummary};
use dependence::{Lookahead, find_unguarded_conditions};
pub use dependence::{find_fields, find_set_fields};
pub use gaps::FiringTimes;

/// A pass is inconclusive if more than one part in this many of its extent rests on no current sample.
const MAX_STALE_DIVISOR: Time = 10;

/// A half-open range of timestamps.
type Range = (Time, Time);

/// What a rule's fields lack, over all its parts.
#[derive(Default)]
pub struct StaleEvidence {
    /// Why the rule is inconclusive.
    pub reasons: Vec<String>,
    /// The fields that those reasons are about, as a spec names them.
    pub fields: Vec<String>,
    /// Outages that are too short to make it so.
    pub caveats: Vec<String>,
}

pub struct StalenessCheck<'a> {
    pub program: &'a Program,
    pub observers: &'a Observers,
    pub clock: &'a Clock,
}

/// An outage, and the times in it that a part depends on.
struct Exposure {
    field: ValueId,
    outage: Outage,
    ranges: Vec<Range>,
}

impl StalenessCheck<'_> {
    /// A rule about intervals depends on its fields throughout the run.
    pub fn check_interval_part(&self, part: &Part, evidence: &mut StaleEvidence) {
        let run = to_range(Span::new(self.clock.start, self.clock.until));
        let fields = part.offenders.iter().flat_map(|&set| find_set_fields(self.program, set));
        let exposures = self.find_exposures(fields, &[run], evidence);
        self.check_stale_fraction(&exposures, run, evidence);
    }

    pub fn check_temporal_part(&self, part: &Part, judge: &Judge, evidence: &mut StaleEvidence) {
        let (program, run) = (self.program, Span::new(self.clock.start, self.clock.until));
        let Some(extent) = judge.extent().map(|extent| to_range(extent.within(run))) else { return };
        let is_once = matches!(part.extent, Extent::First(_));
        let mut exposures = Vec::new();
        for condition in find_unguarded_conditions(program, part) {
            let (fields, lookahead) = (find_fields(program, condition), Lookahead::new(program, condition));
            if is_once {
                self.check_instants(&fields, &[extent], lookahead, "it was evaluated", evidence);
            }
            let ranges =
                if is_once && lookahead.is_unbounded { vec![to_range(run)] } else { dilate(&[extent], lookahead) };
            exposures.extend(self.find_exposures(fields, &ranges, evidence));
        }
        for (trigger, firings) in part.triggers.iter().zip(judge.firing_times()) {
            let (fields, firings) = (find_fields(program, trigger.response), firings.to_ranges());
            let lookahead = Lookahead::new(program, trigger.response);
            self.check_instants(&fields, &firings, lookahead, "its trigger fired", evidence);
            exposures.extend(self.find_exposures(fields, &dilate(&firings, lookahead), evidence));
        }
        self.check_stale_fraction(&exposures, if is_once { to_range(run) } else { extent }, evidence);
    }

    /// Reports the first of `instants` that needs one of `fields` after its timeout.
    fn check_instants(
        &self,
        fields: &BTreeSet<ValueId>,
        instants: &[Range],
        lookahead: Lookahead,
        event: &str,
        evidence: &mut StaleEvidence,
    ) {
        for &field in fields {
            let outages = self.find_outages(field).into_iter().flatten();
            let first = outages.filter(|outage| outage.last_sample.is_some()).find_map(|outage| {
                let affected = (outage.timed_out.saturating_sub(lookahead.bounded), outage.end);
                Some((outage, intersect(instants, affected).next()?.0))
            });
            if let Some((outage, instant)) = first {
                let (outage, instant) = (self.describe_outage(field, outage), self.format_moment(instant));
                self.add_reason(field, &format!("{outage}, and {event} at {instant}"), evidence);
            }
        }
    }

    fn find_outages(&self, field: ValueId) -> Option<Vec<Outage>> {
        let run = (self.clock.start.stamp(), self.clock.until.stamp() - 1);
        let mut outages = self.observers[field].cadence.as_ref()?.find_outages(run)?;
        // A run may lack an optional topic at its start as well as throughout.
        outages.retain(|outage| outage.last_sample.is_some() || !self.program.is_optional(field));
        Some(outages)
    }

    fn find_exposures(
        &self,
        fields: impl IntoIterator<Item = ValueId>,
        needed: &[Range],
        evidence: &mut StaleEvidence,
    ) -> Vec<Exposure> {
        let mut exposures = Vec::new();
        for field in fields.into_iter().filter(|_| !needed.is_empty()) {
            let Some(outages) = self.find_outages(field) else {
                let reason = format!("{} stopped more than {} times", self.format_field(field), gaps::MAX_GAPS);
                self.add_reason(field, &reason, evidence);
                continue;
            };
            exposures.extend(outages.into_iter().filter_map(|outage| {
                let ranges: Vec<_> = intersect(needed, (outage.start, outage.end)).collect();
                (!ranges.is_empty()).then_some(Exposure { field, outage, ranges })
            }));
        }
        exposures
    }

    /// Reports each field's longest outage, as a reason if all `exposures` together cover too much of `extent`.
    fn check_stale_fraction(&self, exposures: &[Exposure], extent: Range, evidence: &mut StaleEvidence) {
        let stale_time = sum_lengths(&merge(exposures.iter().flat_map(|exposure| exposure.ranges.clone()).collect()));
        let total_time = sum_lengths(&[extent]);
        let mut longest_first: Vec<_> = exposures.iter().collect();
        longest_first.sort_by_key(|exposure| std::cmp::Reverse(sum_lengths(&exposure.ranges)));
        let mut reported = BTreeSet::new();
        for &Exposure { field, outage, .. } in longest_first {
            if !reported.insert(field) {
                continue;
            }
            let outage = self.describe_outage(field, outage);
            if stale_time > total_time / MAX_STALE_DIVISOR {
                let stale_time = self.program.timebase.duration(stale_time);
                self.add_reason(field, &format!("{outage}, so {stale_time} rests on no current sample"), evidence);
            } else {
                evidence.caveats.push(outage);
            }
        }
    }

    fn add_reason(&self, field: ValueId, reason: &str, evidence: &mut StaleEvidence) {
        let name = self.format_field(field);
        if evidence.fields.contains(&name) {
            return;
        }
        // One reason is enough: the fields of a topic stop together.
        if evidence.reasons.is_empty() {
            evidence.reasons.push(match self.program.freshness.get(&field) {
                Some(Freshness::Expires(expiry)) => {
                    format!("{reason} (its samples expire after {})", self.program.timebase.duration(*expiry))
                }
                _ => format!("{reason}; if that is normal, declare `hold {name}` or `expire {name} after DURATION`"),
            });
        }
        evidence.fields.push(name);
    }

    fn describe_outage(&self, field: ValueId, outage: Outage) -> String {
        let (name, end) = (self.format_field(field), self.format_moment(outage.end));
        match outage.last_sample.map(|sample| self.format_moment(sample)) {
            None => format!("{name} began late, at {end}"),
            Some(sample) if outage.end >= self.clock.until.stamp() => format!("{name} stopped at {sample}"),
            Some(sample) => format!("{name} had no sample from {sample} to {end}"),
        }
    }

    /// A field's topic, or its column in a table.
    fn format_field(&self, field: ValueId) -> String {
        let topic = self.program.stream_of(field).map_or("", |stream| &self.program.query.streams[stream].topic);
        let label = &self.program[field].label;
        let is_keyed = label.strip_prefix(topic).is_some_and(|rest| rest.contains('{'));
        if topic.is_empty() || is_keyed { label.clone() } else { upheld_spec::quote_topic(topic) }
    }

    fn format_moment(&self, timestamp: Time) -> String {
        self.program.timebase.moment(timestamp.saturating_sub(self.clock.start.stamp()))
    }
}

/// The timestamps that `span` touches.
pub fn to_range(span: Span) -> Range {
    (span.start.stamp(), span.end.rounded_up().stamp())
}

/// The parts of `ranges`, which are sorted and disjoint, that lie between `start` and `end`.
fn intersect(ranges: &[Range], (start, end): Range) -> impl Iterator<Item = Range> {
    let candidates = ranges[ranges.partition_point(|range| range.1 <= start)..].iter();
    candidates.map(move |range| (range.0.max(start), range.1.min(end))).take_while(|range| range.0 < range.1)
}

fn dilate(ranges: &[Range], lookahead: Lookahead) -> Vec<Range> {
    let extend = |end: Time| if lookahead.is_unbounded { Time::MAX } else { end.saturating_add(lookahead.bounded) };
    merge(ranges.iter().map(|&(start, end)| (start, extend(end))).collect())
}

/// The union of `ranges`, sorted and disjoint.
fn merge(mut ranges: Vec<Range>) -> Vec<Range> {
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        let overlaps = next.0 <= kept.1;
        kept.1 = if overlaps { kept.1.max(next.1) } else { kept.1 };
        overlaps
    });
    ranges
}

fn sum_lengths(ranges: &[Range]) -> Time {
    ranges.iter().fold(0, |total, range| total.saturating_add(range.1.saturating_sub(range.0)))
}
