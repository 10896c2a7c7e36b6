//! The instants whose verdicts a message would have had a say in, had it come in time.
//!
//! They run from as far before its stamp as the rule looks ahead, to as far after the next sample as it looks behind.

use std::collections::{BTreeMap, VecDeque};

use upheld_report::count;
use upheld_signal::{Batch, RuleResult, Time, Verdict, Violation};
use upheld_spec::Program;
use upheld_spec::program::{Extent, Window};

use super::Decision;
use super::reach::{Input, Reach, inputs};

/// How many samples of each input are remembered, and how many stretches of each rule. Forgetting only widens a doubt.
const REMEMBERED: usize = 1024;

#[derive(Clone)]
pub struct Doubts {
    rules: Vec<RuleDoubts>,
    /// The stamps of each input's last samples.
    recent: BTreeMap<Input, VecDeque<Time>>,
    /// The first and the last stamp that have been judged.
    judged: Option<(Time, Time)>,
    is_raised: bool,
}

#[derive(Clone)]
struct RuleDoubts {
    reach: Reach,
    inputs: Vec<Input>,
    counts_from_start: bool,
    /// The first and last stamp of each stretch, in order and apart.
    stretches: Vec<(Time, Time)>,
    /// All from this stamp on is in doubt too, until each of these inputs has had enough samples after its own stamp.
    open: Option<(Time, BTreeMap<Input, Time>)>,
    messages: u64,
}

impl Doubts {
    pub fn new(program: &Program) -> Self {
        let rules = program.rules.iter().map(|rule| {
            let (reach, inputs) = (Reach::of(program, rule), inputs(program, rule));
            let is_throughout = rule.parts.iter().all(|part| part.extent == Extent::Throughout(Window::UNBOUNDED));
            let counts_from_start = reach.needs_clock || reach.behind > 0 || !is_throughout;
            RuleDoubts { reach, inputs, counts_from_start, stretches: Vec::new(), open: None, messages: 0 }
        });
        let rules: Vec<_> = rules.collect();
        let recent = rules.iter().flat_map(|rule| &rule.inputs).map(|&input| (input, VecDeque::new())).collect();
        Self { rules, recent, judged: None, is_raised: false }
    }

    pub fn needs_clock(&self) -> bool {
        self.rules.iter().any(|rule| rule.reach.needs_clock)
    }

    pub fn reads(&self, stream: usize) -> bool {
        self.recent.keys().any(|input| input.stream == stream)
    }

    pub fn observe(&mut self, batch: &Batch) {
        self.judged = Some((batch.start, batch.until - 1));
        for (input, recent) in &mut self.recent {
            let stream = &batch.streams[input.stream];
            match input.column.and_then(|column| stream.columns[column].rows.as_ref()) {
                Some(rows) => recent.extend(rows.iter().map(|&row| stream.stamps[row as usize])),
                None => recent.extend(&stream.stamps[stream.stamps.len().saturating_sub(REMEMBERED)..]),
            }
            if recent.len() > 2 * REMEMBERED {
                recent.drain(..recent.len() - REMEMBERED);
            }
        }
        if self.is_raised {
            self.rules.iter_mut().for_each(|rule| rule.try_to_close(&self.recent));
        }
    }

    /// A message of `stream`, which `has` some columns and lies within `stamps`, will not be judged.
    pub fn raise(
        &mut self,
        stream: usize,
        has: impl Fn(usize) -> bool,
        stamps: (Time, Time),
        mut hear: impl FnMut(Decision),
    ) {
        self.is_raised = true;
        for (index, rule) in self.rules.iter_mut().enumerate() {
            let touched = rule.inputs.iter().filter(|input| input.stream == stream && input.column.is_none_or(&has));
            let touched: Vec<_> = touched.map(|&input| (input, stamps.1)).collect();
            if touched.is_empty() {
                continue;
            }
            rule.messages += 1;
            let from = if rule.reach.steps_ahead > 0 || rule.reach.ahead == Time::MAX {
                Time::MIN
            } else {
                stamps.0.saturating_sub(rule.reach.ahead)
            };
            let through = rule.end(&self.recent, touched.iter().copied());
            if let Some(through) = through {
                rule.add(from, through);
            } else {
                let (earliest, awaited) = rule.open.get_or_insert((from, BTreeMap::new()));
                *earliest = from.min(*earliest);
                for (input, stamp) in touched {
                    awaited.entry(input).and_modify(|known| *known = stamp.max(*known)).or_insert(stamp);
                }
            }
            if let Some((start, now)) = self.judged.filter(|&(_, now)| from <= now) {
                let (from, through) = (from.max(start.min(stamps.0)), through.unwrap_or(now).min(now));
                hear(Decision {
                    rule: index,
                    verdict: Verdict::Inconclusive,
                    from,
                    through,
                    decided_at: now,
                    has_failed: false,
                });
            }
        }
    }

    /// The run should have started at `stamp`, before `start`. That moves whatever is counted from the start.
    pub fn raise_start(&mut self, stamp: Time, start: Time, mut hear: impl FnMut(Decision)) {
        self.is_raised = true;
        for (index, rule) in self.rules.iter_mut().enumerate() {
            rule.messages = rule.messages.max(1);
            if rule.counts_from_start {
                rule.add(stamp, Time::MAX);
                let now = self.judged.map_or(start, |(_, now)| now);
                hear(Decision {
                    rule: index,
                    verdict: Verdict::Inconclusive,
                    from: stamp,
                    through: now,
                    decided_at: now,
                    has_failed: false,
                });
            }
        }
    }

    /// Passes a decision on, as inconclusive wherever it is in doubt.
    #[inline]
    pub fn qualify(&self, decision: Decision, hear: &mut impl FnMut(Decision)) {
        if !self.is_raised {
            return hear(decision);
        }
        let mut rest = Some(decision.from);
        for (first, last) in self.rules[decision.rule].overlapping(decision.from, decision.through) {
            let Some(from) = rest.filter(|&from| from <= last) else { continue };
            if from < first {
                hear(Decision { from, through: first - 1, ..decision });
            }
            let through = last.min(decision.through);
            hear(Decision { verdict: Verdict::Inconclusive, from: from.max(first), through, ..decision });
            rest = (through < decision.through).then(|| through + 1);
        }
        rest.into_iter().for_each(|from| hear(Decision { from, ..decision }));
    }

    /// Keeps only the violations that have an instant beyond doubt. With none, a doubted rule is inconclusive.
    pub fn amend(mut self, results: &mut [RuleResult]) {
        let (start, now) = self.judged.unwrap_or_default();
        for (rule, result) in self.rules.iter_mut().zip(results).filter(|(rule, _)| rule.messages > 0) {
            rule.open.take().into_iter().for_each(|(from, _)| rule.add(from, Time::MAX));
            let is_doubted = |violation: &mut Violation| {
                let (begin, end) = (start + violation.begin, start + violation.end);
                let last = if end < now { (end - 1).max(begin) } else { end };
                rule.overlapping(begin, last).any(|(from, through)| from <= begin && last <= through)
            };
            for violation in result.violations.extract_if(.., is_doubted) {
                result.violation_count -= 1;
                result.violated_for -= violation.end - violation.begin;
            }
            if result.violations.is_empty() {
                (result.verdict, result.violation_count, result.violated_for) = (Verdict::Inconclusive, 0, 0);
                result.offenders.clear();
                result.notes.clear();
            }
            result.notes.push(format!("{} came too late to be judged, or never", count(rule.messages, "message")));
        }
    }
}

impl RuleDoubts {
    /// The last instant that samples missing at these stamps bear on, once enough later ones have come.
    fn end(
        &self,
        recent: &BTreeMap<Input, VecDeque<Time>>,
        missing: impl IntoIterator<Item = (Input, Time)>,
    ) -> Option<Time> {
        missing.into_iter().try_fold(Time::MIN, |end, (input, stamp)| {
            let recent = &recent[&input];
            let next = recent.get(recent.partition_point(|&known| known <= stamp) + self.reach.samples_behind)?;
            Some(end.max(if self.reach.behind == Time::MAX {
                Time::MAX
            } else {
                (next - 1).saturating_add(self.reach.behind)
            }))
        })
    }

    fn try_to_close(&mut self, recent: &BTreeMap<Input, VecDeque<Time>>) {
        if let Some((from, awaited)) = &self.open
            && let Some(through) = self.end(recent, awaited.iter().map(|(&input, &stamp)| (input, stamp)))
        {
            self.add(*from, through);
            self.open = None;
        }
    }

    fn add(&mut self, from: Time, through: Time) {
        let first = self.stretches.partition_point(|stretch| stretch.1.saturating_add(1) < from);
        let end = self.stretches.partition_point(|stretch| stretch.0 <= through.saturating_add(1));
        let joined = self.stretches.drain(first..end).fold((from, through), |a, b| (a.0.min(b.0), a.1.max(b.1)));
        self.stretches.insert(first, joined);
        if self.stretches.len() > REMEMBERED {
            self.stretches[0].1 = self.stretches.remove(1).1;
        }
    }

    /// In order of their starts.
    fn overlapping(&self, from: Time, through: Time) -> impl Iterator<Item = (Time, Time)> {
        let open = self.open.as_ref().map(|(open, _)| (*open, Time::MAX));
        let closed = self.stretches[self.stretches.partition_point(|stretch| stretch.1 < from)..].iter().copied();
        let closed =
            closed.take_while(move |stretch| stretch.0 <= through && open.is_none_or(|open| stretch.0 < open.0));
        closed.chain(open.filter(|open| open.0 <= through))
    }
}
