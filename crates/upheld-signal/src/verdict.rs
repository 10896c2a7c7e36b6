//! What checking a rule found.

use serde::{Deserialize, Serialize};

use crate::Time;

/// Ordered by precedence, so the verdict of several is their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Upheld,
    Inconclusive,
    Violated,
}

impl Verdict {
    /// The verdict of several rules together. A `warn` does not count.
    pub fn worst(rules: impl IntoIterator<Item = (Severity, Self)>) -> Self {
        let counted = rules.into_iter().filter(|(severity, _)| *severity == Severity::Rule);
        counted.map(|(_, verdict)| verdict).max().unwrap_or(Self::Upheld)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Upheld => "upheld",
            Self::Inconclusive => "inconclusive",
            Self::Violated => "violated",
        }
    }
}

/// A `Warn` is reported, and never changes the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Rule,
    Warn,
}

/// One rule's result on one run. Times count from the run's start.
#[derive(Clone, Debug, PartialEq)]
pub struct RuleResult {
    pub name: String,
    pub severity: Severity,
    /// The rule's doc comment, or empty.
    pub doc: String,
    /// The rule as it was written.
    pub formula: String,
    pub verdict: Verdict,
    /// Why it could not be evaluated, such as a name that the run lacks. The verdict is then inconclusive.
    pub error: Option<String>,
    /// Exact, although `violations` is capped.
    pub violation_count: u64,
    /// The total length of all violations.
    pub violated_for: Time,
    /// The earliest violations, in order.
    pub violations: Vec<Violation>,
    /// The members of a `for` that violated the rule.
    pub offenders: Vec<String>,
    /// Why the rule is inconclusive, or what else to know: `its trigger never fired`, `longest gap 212 ms`.
    pub notes: Vec<String>,
    /// What weakens a pass, such as `judged on 48% of the run`. Some of these are in `notes` too.
    pub caveats: Vec<String>,
    /// The topics or columns that stopped or began late, and so made the rule inconclusive, as `hold` names them.
    pub stale_streams: Vec<String>,
    /// The share of the run that an outermost `always` judged, from 0 to 1.
    pub judged: Option<f64>,
    /// The field that was relied on for longest without a new sample, and for how long.
    pub longest_hold: Option<(String, Time)>,
    /// The range of each number that the rule compares.
    pub observed: Vec<Observed>,
    /// The signed margin, if it was asked for and is known.
    pub robustness: Option<f64>,
}

/// A fraction as a percentage, rounded down so that only 1 is `100%`.
pub fn format_percent(fraction: f64) -> String {
    format!("{}%", (fraction * 1000.0 + 1e-9).floor() / 10.0)
}

impl RuleResult {
    /// Replaces all that was found with an error.
    pub fn set_error(&mut self, error: &str) {
        (self.verdict, self.violation_count, self.violated_for) = (Verdict::Inconclusive, 0, 0);
        (self.violations, self.observed, self.judged, self.longest_hold, self.robustness) = Default::default();
        (self.offenders, self.notes, self.caveats, self.stale_streams) = Default::default();
        self.error = Some(self.error.take().map_or_else(|| error.to_owned(), |earlier| format!("{earlier}; {error}")));
    }

    /// Whether it is upheld with a caveat.
    pub fn is_weak_pass(&self) -> bool {
        self.verdict == Verdict::Upheld && !self.caveats.is_empty()
    }

    /// Adds a note that also weakens a pass.
    pub fn add_caveat(&mut self, caveat: String) {
        self.caveats.push(caveat.clone());
        self.notes.push(caveat);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub begin: Time,
    pub end: Time,
    /// The member of a `for`, or the key of an interval. Otherwise empty.
    pub subject: String,
    /// The values that caused it, as clauses such as `clearance was 0.43`. Only the first few violations have them.
    pub causes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Observed {
    pub signal: String,
    pub min: f64,
    pub max: f64,
}
