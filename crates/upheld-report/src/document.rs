//! The document, its sections, and lists of verdicts.

use serde::Serialize;
use upheld_signal::{Severity, Verdict};

use crate::{Animation, Chart, Graph, HeatMap, Lanes, Table, Witness};

/// What a command found. The terminal shows only the sections and the summary.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Document {
    pub title: String,
    pub status: Option<Status>,
    /// The outcome in one line, such as `2 violated, 7 upheld`.
    pub summary: String,
    pub sections: Vec<Section>,
}

impl Document {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn verdict(self, status: impl Into<Status>) -> Self {
        Self { status: Some(status.into()), ..self }
    }

    pub fn summary(self, summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..self }
    }

    pub fn with(mut self, section: Section) -> Self {
        self.sections.push(section);
        self
    }

    pub(crate) fn brief_sections(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(|section| !section.html_only)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Section {
    /// May be empty.
    pub title: String,
    pub status: Option<Status>,
    /// What findings, cells and lanes name to link here.
    pub anchor: String,
    /// Time charts and lanes zoom together when their sections name the same clock, such as a run.
    pub clock: String,
    pub html_only: bool,
    /// It repeats, for the short views, what HTML shows better.
    pub text_only: bool,
    pub folded: bool,
    pub blocks: Vec<Block>,
}

impl Section {
    /// A section that every view shows.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// A section that only HTML shows.
    pub fn detail(title: impl Into<String>) -> Self {
        Self { html_only: true, ..Self::new(title) }
    }

    /// A section that HTML leaves out.
    pub fn text_only(title: impl Into<String>) -> Self {
        Self { text_only: true, ..Self::new(title) }
    }

    pub fn verdict(self, status: impl Into<Status>) -> Self {
        Self { status: Some(status.into()), ..self }
    }

    pub fn anchor(self, anchor: impl Into<String>) -> Self {
        Self { anchor: anchor.into(), ..self }
    }

    pub fn clock(self, clock: impl Into<String>) -> Self {
        Self { clock: clock.into(), ..self }
    }

    /// HTML shows only the title until it is clicked.
    pub fn folded(self, folded: bool) -> Self {
        Self { folded, ..self }
    }

    pub fn with(mut self, block: impl Into<Block>) -> Self {
        self.push(block);
        self
    }

    pub fn push(&mut self, block: impl Into<Block>) {
        self.blocks.push(block.into());
    }

    pub fn text(self, text: impl Into<String>) -> Self {
        self.with(Block::Text(text.into()))
    }

    pub fn code(self, code: impl Into<String>) -> Self {
        self.with(Block::Code(code.into()))
    }

    pub fn facts<K: Into<String>, V: Into<String>>(self, facts: impl IntoIterator<Item = (K, V)>) -> Self {
        self.with(Block::Facts(facts.into_iter().map(|(name, value)| (name.into(), value.into())).collect()))
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
pub enum Block {
    Text(String),
    Code(String),
    /// Names and their values.
    Facts(Vec<(String, String)>),
    Findings(Findings),
    Table(Table),
    Witness(Witness),
    Chart(Chart),
    Lanes(Lanes),
    HeatMap(HeatMap),
    Graph(Graph),
    Animation(Animation),
}

macro_rules! blocks {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Block {
            fn from(block: $kind) -> Self {
                Self::$kind(block)
            }
        }
    )*};
}
blocks!(Findings, Table, Witness, Chart, Lanes, HeatMap, Graph, Animation);

/// A verdict, or the lack of one. Ordered from the least to the most urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Upheld,
    /// A `warn` that is not upheld, which fails nothing.
    Warned,
    Inconclusive,
    Violated,
    /// It could not be judged.
    Error,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Upheld => "upheld",
            Self::Warned => "warned",
            Self::Inconclusive => "inconclusive",
            Self::Violated => "violated",
            Self::Error => "error",
        }
    }

    pub fn mark(self) -> char {
        match self {
            Self::Upheld => '✓',
            Self::Warned => '!',
            Self::Inconclusive => '?',
            Self::Violated | Self::Error => '✗',
        }
    }

    /// Such as `2 violated, 7 upheld`.
    pub fn tally(statuses: impl IntoIterator<Item = Self>) -> String {
        let mut statuses: Vec<_> = statuses.into_iter().collect();
        statuses.sort_by(|a, b| b.cmp(a));
        let name = |status: Self| if status == Self::Error { "not judged" } else { status.name() };
        let counts = statuses.chunk_by(Self::eq).map(|same| format!("{} {}", same.len(), name(same[0])));
        counts.collect::<Vec<_>>().join(", ")
    }
}

/// A `warn` that is not upheld fails nothing, in any view.
pub fn status(severity: Severity, verdict: Verdict) -> Status {
    if severity == Severity::Warn && verdict != Verdict::Upheld { Status::Warned } else { verdict.into() }
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Upheld => Self::Upheld,
            Verdict::Inconclusive => Self::Inconclusive,
            Verdict::Violated => Self::Violated,
        }
    }
}

/// What a colour means. The views pick the colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Good,
    Bad,
    Warning,
    /// Unknown, or in the background.
    Muted,
    /// One of several things to tell apart, such as subswarms.
    #[serde(untagged)]
    Group(usize),
}

/// One rule's verdict. In JUnit it is a test case.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub name: String,
    pub status: Status,
    /// Begins with the verdict, as in `violated 2 times, 1.4 s in all`.
    pub headline: String,
    pub details: Vec<String>,
    /// It is upheld, and its headline says what weakens that. It is listed before the other upheld findings.
    pub has_caveat: bool,
    /// The anchor of a section, or empty.
    pub link: String,
}

impl Finding {
    /// `rest` follows the verdict's name: `2 times` gives `violated 2 times`, and `, no gaps` gives `upheld, no gaps`.
    pub fn new(name: impl Into<String>, status: impl Into<Status>, rest: &str) -> Self {
        let status = status.into();
        let space = if rest.is_empty() || rest.starts_with([',', ':']) { "" } else { " " };
        let headline = format!("{}{space}{rest}", status.name());
        Self { name: name.into(), status, headline, details: Vec::new(), has_caveat: false, link: String::new() }
    }

    /// The same for a rule that may be a `warn`.
    pub fn of_rule(name: &str, severity: Severity, verdict: Verdict, rest: &str) -> Self {
        let mut finding = Self { status: status(severity, verdict), ..Self::new(name, verdict, rest) };
        if finding.status == Status::Warned {
            finding.headline += " (a warning)";
        }
        finding
    }

    pub fn detail(mut self, line: impl Into<String>) -> Self {
        self.details.push(line.into());
        self
    }

    pub fn link(self, anchor: impl Into<String>) -> Self {
        Self { link: anchor.into(), ..self }
    }
}

/// How many upheld findings with a caveat an abridged list keeps. The others are counted.
const LISTED_CAVEATS: usize = 5;
/// The same for findings that could not be judged.
const LISTED_ERRORS: usize = 5;

/// What follows a tally that ends in upheld items, `count` of which have a caveat.
pub fn format_caveat_count(count: usize) -> String {
    if count == 0 { String::new() } else { format!(", {count} of them with a caveat") }
}

/// Verdicts, the most urgent first. In JUnit they are a suite.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Findings {
    /// The suite's name. If it is empty, the section's or the document's title serves.
    pub suite: String,
    pub items: Vec<Finding>,
    /// The short views count the upheld findings, and do not list them.
    pub faults_only: bool,
}

impl Findings {
    /// Findings of equal status keep their order.
    pub fn new(items: impl IntoIterator<Item = Finding>) -> Self {
        let mut items: Vec<_> = items.into_iter().collect();
        items.sort_by_key(|finding| std::cmp::Reverse((finding.status, finding.has_caveat)));
        Self { items, ..Self::default() }
    }

    pub fn faults_only(self, faults_only: bool) -> Self {
        Self { faults_only, ..self }
    }

    pub fn suite(self, suite: impl Into<String>) -> Self {
        Self { suite: suite.into(), ..self }
    }

    /// The findings that a short view lists, and a line about the rest. A long list loses its upheld rules first.
    pub(crate) fn abridged(&self, most: usize) -> (Vec<&Finding>, Option<String>) {
        let fits = most == usize::MAX || (self.items.len() <= most && !self.faults_only);
        // Each kind has its own quota, so that the many errors of one missing topic hide no violation.
        let (mut errors, mut caveats, mut faults) = (0..LISTED_ERRORS, 0..LISTED_CAVEATS, 0..most);
        let (shown, rest): (Vec<_>, Vec<_>) = self.items.iter().partition(|finding| match finding.status {
            _ if fits => true,
            Status::Error => errors.next().is_some(),
            Status::Upheld => finding.has_caveat && caveats.next().is_some(),
            _ => faults.next().is_some(),
        });
        let caveat_count = rest.iter().filter(|finding| finding.has_caveat).count();
        let tally = Status::tally(rest.iter().map(|finding| finding.status)) + &format_caveat_count(caveat_count);
        let remainder = (!rest.is_empty()).then(|| format!("{}{tally}", if shown.is_empty() { "" } else { "and " }));
        (shown, remainder)
    }
}
