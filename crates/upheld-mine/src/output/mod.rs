//! A mined spec, as data and as text.

mod assemble;
mod coverage;
mod header;
mod holds;
mod rules;

use std::fmt::{self, Display};

use serde::Serialize;
use upheld_signal::{Severity, Time, Timebase};

use crate::Validation;
use crate::plan::{LET_TOPIC, RUN_TOPIC};
pub use assemble::assemble_spec;
pub use coverage::UncoveredTopic;
pub use rules::RuleBound;

const LINE_WIDTH: usize = 140;

/// Its `Display` is the spec, which depends on the runs' content and their order in time.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Mined {
    pub runs: usize,
    #[serde(skip)]
    pub length: Time,
    #[serde(skip)]
    pub timebase: Timebase,
    #[serde(skip)]
    pub(crate) grid_step: Option<Time>,
    /// The fraction of new good runs that the spec should flag.
    pub false_alarms: f64,
    /// How many scales the limits of dynamic signals lie from their centres. `None` with too few runs.
    pub k: Option<f64>,
    /// `None` with too few runs.
    pub validation: Option<Validation>,
    /// The signals that follow a trend from run to run.
    pub drifting: Vec<String>,
    pub uncovered: Vec<UncoveredTopic>,
    /// The topics and columns that stop or begin late in a good run, and so are declared with `hold`.
    pub held: Vec<String>,
    /// What validation measured, and the limits of this spec.
    pub notes: Vec<String>,
    /// The runs that are far outside the bounds from the other runs.
    pub outliers: Vec<String>,
    /// The statements before the rules.
    #[serde(skip)]
    pub preamble: String,
    pub groups: Vec<Group>,
}

/// The rules about one topic.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Group {
    pub topic: String,
    /// Names and their expressions.
    pub lets: Vec<(String, String)>,
    pub rules: Vec<Rule>,
    #[serde(skip)]
    pub subswarms: Vec<SubswarmMap>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Rule {
    pub name: String,
    pub severity: Severity,
    /// The period at which the formula is evaluated, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampled: Option<String>,
    pub formula: String,
    /// What the runs showed.
    pub support: String,
    /// The formula, broken into lines.
    #[serde(skip)]
    lines: Vec<String>,
    /// One for each number that it limits.
    #[serde(skip)]
    pub(crate) bounds: Vec<RuleBound>,
    /// It requires something to happen, so a violation shows only at the end of the run.
    #[serde(skip)]
    pub(crate) is_eventuality: bool,
}

/// A structure's cells, each with its subswarm's number, or NaN.
#[derive(Clone, Debug)]
pub struct SubswarmMap {
    pub structure: String,
    pub width: usize,
    pub cells: Vec<f64>,
}

impl Mined {
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.groups.iter().flat_map(|group| &group.rules)
    }

    /// The messages that name a run, and so are not part of the spec.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.outliers
            .iter()
            .map(|run| format!("{run} is far from the other runs, and widens the bounds; is it a good run?"))
    }
}

impl Group {
    pub fn title(&self) -> String {
        format_topic(&self.topic)
    }
}

fn format_topic(topic: &str) -> String {
    match topic {
        "" => "Columns".to_owned(),
        LET_TOPIC => "Named signals".to_owned(),
        RUN_TOPIC => "Run".to_owned(),
        topic => topic.replace(char::is_control, " "),
    }
}

impl Rule {
    /// Whether it limits a number, which a report can plot.
    pub fn has_bounds(&self) -> bool {
        !self.bounds.is_empty()
    }
}

impl Display for Mined {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        header::write_header(out, self)?;
        if !self.preamble.is_empty() {
            write!(out, "\n{}", self.preamble)?;
        }
        if !self.held.is_empty() {
            writeln!(out, "\n# These stop or begin late in a good run. Remove a line if that is a fault.")?;
        }
        self.held.iter().try_for_each(|stream| writeln!(out, "hold {stream}"))?;
        self.groups.iter().try_for_each(|group| write!(out, "\n# --- {} ---\n{group}", group.title()))
    }
}

impl Display for Group {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lets.iter().try_for_each(|(name, expression)| writeln!(out, "let {name} = {expression}"))?;
        self.rules.iter().try_for_each(|rule| writeln!(out, "{rule}"))
    }
}

impl Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, formula, support, .. } = self;
        let keyword = if self.severity == Severity::Warn { "warn" } else { "rule" };
        let sampling = self.sampled.as_ref().map(|period| format!(" sampled {period}")).unwrap_or_default();
        let head = format!("{keyword} {name}{sampling}:");
        let comment = if support.is_empty() { String::new() } else { format!("  # {support}") };
        if head.len() + formula.len() + comment.len() < LINE_WIDTH {
            write!(out, "{head} {formula}{comment}")
        } else {
            write!(out, "{head}{comment}\n    {}", self.lines.join("\n    "))
        }
    }
}
