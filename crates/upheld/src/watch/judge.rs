//! A monitor that hands out decisions.

use upheld_monitor::Monitor;
use upheld_signal::{Batch, Instant, RuleResult, Span, Time, Verdict};
use upheld_spec::Program;
use upheld_spec::program::{Extent, Tap, TapId};

use super::Decision;
use super::outline::outlines;

#[derive(Clone)]
pub struct Judge {
    monitor: Monitor,
    rules: Vec<Tapped>,
    /// The last stamp that was pushed.
    now: Time,
}

#[derive(Clone)]
struct Tapped {
    whole: TapId,
    judged: TapId,
    /// It has no outermost `always`.
    is_judged_once: bool,
    has_failed: bool,
}

impl Judge {
    pub fn new(mut program: Program) -> Self {
        let tapped = outlines(&mut program).into_iter().enumerate().map(|(rule, outline)| {
            let whole = program.tap(Tap::Verdicts(outline.whole));
            let judged =
                if outline.judged == outline.whole { whole } else { program.tap(Tap::Verdicts(outline.judged)) };
            let is_judged_once = program.rules[rule].parts.iter().all(|part| matches!(part.extent, Extent::First(_)));
            Tapped { whole, judged, is_judged_once, has_failed: false }
        });
        Self { rules: tapped.collect(), monitor: Monitor::new(&program), now: 0 }
    }

    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    #[inline]
    pub fn push(&mut self, batch: &Batch) {
        self.monitor.push(batch);
        self.now = batch.until - 1;
    }

    pub fn truncate(&mut self, timestamp: Time) {
        self.monitor.truncate(timestamp);
    }

    pub fn finish(&mut self, complete: bool) -> Vec<RuleResult> {
        self.monitor.finish(complete)
    }

    /// What the last push, or the finish, decided: rule by rule, and for each in order of time.
    #[inline]
    pub fn decisions(&mut self, mut hear: impl FnMut(Decision)) {
        for (rule, tapped) in self.rules.iter_mut().enumerate() {
            let decided = self.monitor.decided(tapped.whole);
            let mut holds =
                if tapped.judged == tapped.whole { decided.holds } else { self.monitor.decided(tapped.judged).holds };
            let mut tell = |span: &Span, verdict| {
                tapped.has_failed |= verdict == Verdict::Violated;
                let (from, through) = (span.start.stamp(), span.end.before().stamp());
                hear(Decision { rule, verdict, from, through, decided_at: self.now, has_failed: tapped.has_failed });
            };
            for fails in decided.fails {
                while let [first, rest @ ..] = holds
                    && first.start < fails.start
                {
                    tell(first, Verdict::Upheld);
                    holds = rest;
                }
                tell(fails, Verdict::Violated);
            }
            holds.iter().for_each(|span| tell(span, Verdict::Upheld));
        }
    }

    /// What is known of the last stamp that was pushed.
    pub fn present(&self) -> impl Iterator<Item = Decision> {
        let (now, last) = (self.now, Instant::at(self.now + 1).before());
        self.rules.iter().enumerate().map(move |(rule, tapped)| {
            let (decided, so_far) = (self.monitor.decided(tapped.whole), self.monitor.verdict(rule));
            let covers = |spans: &[Span]| spans.last().is_some_and(|span| span.contains(last));
            let verdict = match (covers(decided.holds), covers(decided.fails)) {
                _ if tapped.is_judged_once => so_far.unwrap_or(Verdict::Inconclusive),
                (true, _) => Verdict::Upheld,
                (_, true) => Verdict::Violated,
                _ => Verdict::Inconclusive,
            };
            let has_failed = so_far == Some(Verdict::Violated);
            Decision { rule, verdict, from: now, through: now, decided_at: now, has_failed }
        })
    }
}
