//! The plots of a report: a timeline of all rules, and each rule's signals and conditions.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use upheld_report::{Block, Chart, Lane, Lanes, Series, Stretch, Tone};
use upheld_signal::{RuleResult, Severity, Time, Verdict};
use upheld_spec::Program;
use upheld_spec::program::Tap;

use super::intervals::INTERVAL_LOOKS;
use super::plan::{Plan, Probe, Slot, TRUTH_LOOKS, Trace};
use super::traces::{Ruler, TruthTrace};
use super::truth::invariants;
use super::{Judged, status};
use crate::{Reader, Result};

/// The rules that a report draws, over all its runs.
const RULES: usize = 300;
/// The points that it gathers for them.
const POINTS: usize = 120_000;

#[derive(Default)]
pub(super) struct Pictures {
    /// One lane for each rule.
    pub timeline: Option<Lanes>,
    /// By the rule's place in the results.
    pub rules: BTreeMap<usize, Vec<Block>>,
}

impl Pictures {
    /// Reads the run again. Of many `runs`, only the rules that failed are drawn.
    pub fn draw(reader: &Reader, mut program: Program, judged: &Judged, runs: usize) -> Result<Self> {
        let mut chosen: Vec<_> = (0..judged.rules.len()).collect();
        chosen.retain(|&rule| judged.rules[rule].error.is_none());
        chosen.retain(|&rule| runs == 1 || judged.rules[rule].verdict != Verdict::Upheld);
        chosen.sort_by_key(|&rule| Reverse(status(judged.rules[rule].severity, judged.rules[rule].verdict)));
        chosen.truncate((RULES / runs).max(3));
        let Some((start, _)) = judged.ending.span.filter(|_| !chosen.is_empty()) else { return Ok(Self::default()) };
        let ruler = Ruler { timebase: judged.timebase, start, duration: judged.duration() };

        let points = |rule: usize| {
            let weight = if judged.rules[rule].verdict == Verdict::Upheld { 1 } else { 4 };
            (POINTS / runs / chosen.len() * weight).clamp(200, 8_000)
        };
        let mut probes = Vec::new();
        for (rule, result) in judged.rules.iter().enumerate().filter(|(_, result)| result.error.is_none()) {
            for (window, condition) in invariants(&mut program, rule) {
                let trace =
                    TruthTrace::new(window, [(Tone::Good, "holds"), (fault_tone(result), "violated")], points(rule));
                let tap = program.tap(Tap::Condition(condition));
                probes.push(Probe { rule, slot: Slot::Timeline, tap, trace: Trace::Truth(trace) });
            }
        }
        let mut charts = BTreeMap::new();
        for &rule in &chosen {
            let mut plan =
                Plan { program: &mut program, probes: &mut probes, rule, result: &judged.rules[rule], ruler };
            charts.insert(rule, plan.charts_and_lanes(points(rule)));
        }
        program.rules.clear();
        // The results report missing names already, so every name is optional here.
        program.optional.extend_from_slice(&judged.ending.unseen);
        program.optional.extend(judged.ending.topics.iter().map(|(name, _)| name.clone()));

        let begin = || probes.clone();
        let (mut monitor, mut probes, ending) = reader.monitor(&program, begin, |probes, monitor, batch| {
            probes.iter_mut().for_each(|probe| probe.collect(monitor, Some(batch), ruler));
        })?;
        monitor.finish(ending.complete);
        probes.iter_mut().for_each(|probe| probe.collect(&monitor, None, ruler));
        Ok(Self::assemble(probes, charts, judged, ruler))
    }

    fn assemble(probes: Vec<Probe>, mut charts: BTreeMap<usize, Vec<Chart>>, judged: &Judged, ruler: Ruler) -> Self {
        let results = &judged.rules;
        let place = |stamp: Time| ruler.place(stamp.saturating_sub(ruler.start));
        let lost = judged.ending.damage.iter().filter_map(|damage| damage.lost);
        let lost: Vec<_> = lost.map(|(first, last)| Stretch::new(place(first), place(last), Tone::Muted)).collect();
        let mut timeline: Vec<_> = results.iter().map(|rule| Lane::new(&rule.name, [])).collect();
        let mut conditions = vec![Vec::new(); results.len()];
        let mut intervals = conditions.clone();
        for Probe { rule, slot, trace, .. } in probes {
            match (slot, trace, charts.get_mut(&rule)) {
                (Slot::Timeline, Trace::Truth(trace), _) => timeline[rule].stretches.extend(trace.finish(ruler)),
                (Slot::Condition(name), Trace::Truth(trace), _) => {
                    conditions[rule].push(Lane::new(name, trace.finish(ruler)))
                }
                (Slot::Condition(name), Trace::Intervals(trace), _) => intervals[rule].push(trace.finish(name)),
                (Slot::Series { chart, name, is_limit }, Trace::Signal(trace), Some(charts)) => {
                    charts[chart].series.push(Series { dashed: is_limit, ..trace.finish(name, ruler) });
                }
                _ => {}
            }
        }
        timeline.iter_mut().zip(results).for_each(|(lane, result)| mark_verdict(lane, result, ruler));
        let blocks = |(rule, charts): (usize, Vec<Chart>)| {
            let faults = timeline[rule].stretches.iter().filter(|stretch| stretch.tone != Tone::Good);
            let shades: Vec<_> =
                faults.map(|fault| Stretch::new(fault.begin, fault.end, fault.tone)).chain(lost.clone()).collect();
            let charts = charts.into_iter().map(|chart| Chart { shades: shades.clone(), ..chart }.into());
            let lanes = std::mem::take(&mut conditions[rule]);
            let lanes =
                (!lanes.is_empty()).then(|| Lanes::new("Conditions", lanes).axis(ruler.unit()).key(TRUTH_LOOKS).into());
            let sets = Some(std::mem::take(&mut intervals[rule])).filter(|sets| !sets.is_empty());
            let sets = sets
                .map(|sets| Lanes::new("Intervals", sets).of_intervals().axis(ruler.unit()).key(INTERVAL_LOOKS).into());
            (rule, charts.chain(lanes).chain(sets).collect())
        };
        let rules = charts.into_iter().map(blocks).collect();
        let warned = results.iter().any(|rule| rule.severity == Severity::Warn).then_some((Tone::Warning, "warned"));
        let key = [(Tone::Good, "holds"), (Tone::Bad, "violated")].into_iter().chain(warned);
        Self { timeline: Some(Lanes::new("Timeline", timeline).axis(ruler.unit()).key(key)), rules }
    }
}

fn fault_tone(result: &RuleResult) -> Tone {
    if result.severity == Severity::Warn { Tone::Warning } else { Tone::Bad }
}

/// Adds what only the result knows: the verdict of a rule that is judged once, and violations outside any `always`.
fn mark_verdict(lane: &mut Lane, result: &RuleResult, ruler: Ruler) {
    if lane.stretches.is_empty() && result.verdict == Verdict::Upheld {
        lane.stretches.push(Stretch::new(0.0, ruler.end(), Tone::Good).label("holds"));
    }
    for violation in &result.violations {
        let fault = Stretch::new(ruler.place(violation.begin), ruler.place(violation.end), fault_tone(result));
        if !lane
            .stretches
            .iter()
            .any(|known| known.tone == fault.tone && (known.begin..=known.end).contains(&fault.begin))
        {
            lane.stretches.push(fault.label("violated"));
        }
    }
}
