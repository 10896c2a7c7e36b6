//! The errors of mining.

use crate::MIN_SUPPORT;
use crate::summary::MAX_MODES;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Spec(#[from] upheld_spec::Diagnostics),
    #[error("the {name} must be {expected}, got {value}")]
    InvalidOption { name: &'static str, expected: &'static str, value: f64 },
    #[error("expected the side of a block, such as 4, 4:mean, 4:max or 4:min, got `{0}`")]
    InvalidPool(String),
    #[error("the spec has no `let` to mine; one looks like `let speed = hypot(vx, vy)`")]
    NoLets,
    #[error("nothing in the runs matches `{pattern}`; {}", suggest_topic(.nearest))]
    UnmatchedPattern { pattern: String, nearest: Option<String> },
    #[error("`{0}` is no mode: a mode takes from 1 to {MAX_MODES} different values")]
    InvalidMode(String),
    #[error(
        "this is a summary already; give `--with`, `--per`, `--epsilon`, `--pool` and `--eigenvalues` when you summarize its run"
    )]
    AlreadySummarized,
    #[error("this summary is damaged ({0}); summarize its run again")]
    DamagedSummary(#[source] serde_json::Error),
    #[error("this summary has version {0}, and needs a later release of upheld")]
    UnsupportedVersion(u32),
    #[error(
        "{0} and {1} cannot be mined together: they were summarized with different `--with`, `--per`, `--epsilon` or `--pool`"
    )]
    DifferentSettings(String, String),
    #[error("{0} and {1} cannot be mined together: one has time, and the other counts rows")]
    DifferentTimebases(String, String),
    #[error("there are no runs to mine")]
    NoRuns,
    #[error("there is nothing to mine: {0} has no signal with {MIN_SUPPORT} samples or more")]
    TooFewSamples(String),
    #[error("there is nothing to mine: the runs have no signal in common; mine each kind of run by itself")]
    NoCommonSignal,
    #[error("there is nothing to mine: no pattern holds in every run")]
    NoPattern,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

fn suggest_topic(nearest: &Option<String>) -> String {
    nearest.as_ref().map_or("`upheld inspect` lists the topics".to_owned(), |name| format!("did you mean `{name}`?"))
}
