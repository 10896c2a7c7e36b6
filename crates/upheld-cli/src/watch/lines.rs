//! Decisions as JSON Lines. There can be millions in a second, so all but the numbers is written out beforehand.

use upheld::watch::Decision;
use upheld_signal::{SECOND, Time, Timebase, Verdict};

pub struct Lines {
    text: String,
    /// For each rule and verdict, the line up to its first number.
    openings: Vec<[String; 3]>,
    timebase: Timebase,
    /// Each rule's last decision, if only changes are wanted.
    last: Option<Vec<Option<Decision>>>,
    /// For each rule, the latest timestamp that was upheld or violated.
    decided_through: Vec<Time>,
    is_periodic: bool,
}

impl Lines {
    /// Bytes that are worth a write of their own.
    pub const FULL: usize = 1 << 16;

    pub fn new<'a>(
        rules: impl Iterator<Item = &'a str>,
        timebase: Timebase,
        only_changes: bool,
        is_periodic: bool,
    ) -> Self {
        let openings = rules.map(|rule| {
            [Verdict::Upheld, Verdict::Inconclusive, Verdict::Violated].map(|verdict| {
                format!(
                    r#"{{"rule":{},"verdict":"{}","from":"#,
                    upheld_report::printable_json(&serde_json::json!(rule).to_string()),
                    verdict.name()
                )
            })
        });
        let openings: Vec<_> = openings.collect();
        let last = only_changes.then(|| vec![None; openings.len()]);
        let decided_through = vec![Time::MIN; openings.len()];
        Self { text: String::new(), openings, timebase, last, decided_through, is_periodic }
    }

    /// Gives how many bytes are waiting.
    #[inline]
    pub fn push(&mut self, decision: Decision) -> usize {
        let last = self.last.as_mut().and_then(|last| last[decision.rule].replace(decision));
        let decided_through = &mut self.decided_through[decision.rule];
        let is_retraction = decision.verdict == Verdict::Inconclusive && decision.from <= *decided_through;
        if decision.verdict != Verdict::Inconclusive {
            *decided_through = decision.through.max(*decided_through);
        }
        let goes_on = |last: Decision| {
            let adjoins =
                decision.from <= last.through.saturating_add(1) && last.from <= decision.through.saturating_add(1);
            last.verdict == decision.verdict && (adjoins || decision.verdict == Verdict::Upheld)
        };
        if is_retraction || !last.is_some_and(goes_on) {
            self.text.push_str(&self.openings[decision.rule][decision.verdict as usize]);
            self.time(decision.from);
            self.text.push_str(r#","through":"#);
            self.time(decision.through);
            self.text.push_str(r#","decided_at":"#);
            self.time(decision.decided_at);
            if self.is_periodic {
                self.text.push_str(if decision.has_failed {
                    r#","ever_violated":true"#
                } else {
                    r#","ever_violated":false"#
                });
            }
            self.text.push_str("}\n");
        }
        self.text.len()
    }

    /// As [`Timebase::exact`] writes it, with no allocation.
    #[inline]
    fn time(&mut self, time: Time) {
        let mut digits = itoa::Buffer::new();
        if self.timebase == Timebase::Rows {
            return self.text.push_str(digits.format(time));
        }
        self.text.extend((time < 0).then_some('-'));
        self.text.push_str(digits.format((time / SECOND).abs()));
        if time % SECOND != 0 {
            self.text.push('.');
            self.text.push_str(digits.format(SECOND + (time % SECOND).abs())[1..].trim_end_matches('0'));
        }
    }

    pub fn blanks(&mut self, count: usize) {
        self.text.extend(std::iter::repeat_n('\n', count));
    }

    pub fn bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter(|line| !line.is_empty())
    }

    pub fn clear(&mut self) {
        self.text.clear();
    }
}
