//! The user's options for what to mine.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use upheld_signal::{Clock, Timebase, nearest_names};
use upheld_spec::syntax::Form;
use upheld_spec::{Spec, quote_name};

use crate::{Error, Expression, Result, Summary};

/// Which signals to mine, and with what tolerance. The default mines everything.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Patterns for the topics or fields to mine, in which `*` matches anything. Empty for all.
    pub topics: Vec<String>,
    pub excluded: Vec<String>,
    /// A spec whose `let`s are mined too.
    pub with: Option<Spec>,
    /// An expression for a mode, in each value of which the signals are bounded again.
    pub per: Option<String>,
    /// One absolute tolerance for all signals, as in the paper.
    pub epsilon: Option<f64>,
    pub pool: Option<Pool>,
    /// Also take the eigenvalues of matrices that are not symmetric.
    pub eigenvalues: bool,
    /// The fraction of messages on which candidates are tried first.
    pub sample: Option<f64>,
}

/// Reduces each block of a large array or matrix to one item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pool {
    pub block: usize,
    /// `mean`, `max` or `min`. By default, `mean` for floats and `max` for integers.
    pub reducer: Option<String>,
}

/// The options that summaries must share to be mined together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub timebase: Timebase,
    /// The user's `clock`, `optional` and `let` statements.
    pub preamble: String,
    pub per: Option<Expression>,
    pub epsilon: Option<f64>,
    pub pool: Option<Pool>,
}

impl FromStr for Pool {
    type Err = Error;

    /// Parses `4` or `4:max`.
    fn from_str(text: &str) -> Result<Self> {
        let (block, reducer) = text.split_once(':').map_or((text, None), |(block, reducer)| (block, Some(reducer)));
        match block.parse() {
            Ok(block @ 1..) if reducer.is_none_or(|reducer| ["mean", "max", "min"].contains(&reducer)) => {
                Ok(Self { block, reducer: reducer.map(str::to_owned) })
            }
            _ => Err(Error::InvalidPool(text.to_owned())),
        }
    }
}

fn print_preamble(spec: &Spec) -> String {
    let clock = match spec.clock {
        Clock::Log => "",
        Clock::Header => "clock header\n",
        Clock::Publish => "clock publish\n",
    };
    let optional = spec.optional.iter().map(|name| format!("optional {}\n", quote_name(&name.text)));
    let lets = spec.lets.iter().filter(|item| !item.value.is_machine()).map(|item| {
        let name = quote_name(&item.name.text);
        let source = item.value.place.text();
        if matches!(item.value.form, Form::Health(_)) {
            format!("health {name}{source}\n")
        } else {
            format!("let {name} = {source}\n")
        }
    });
    [clock.to_owned()].into_iter().chain(optional).chain(lets).collect()
}

impl Search {
    /// # Errors
    ///
    /// If an option is out of range, or `with` has no `let`.
    pub fn validate(&self) -> Result<()> {
        match *self {
            Self { epsilon: Some(value), .. } if !(0.0..f64::INFINITY).contains(&value) => {
                Err(Error::InvalidOption { name: "epsilon", expected: "finite and not negative, such as 0.1", value })
            }
            Self { sample: Some(value), .. } if !(value > 0.0 && value <= 1.0) => {
                Err(Error::InvalidOption { name: "sample", expected: "above 0% and at most 100%", value })
            }
            Self { with: Some(ref spec), .. } if spec.lets.is_empty() => Err(Error::NoLets),
            _ => Ok(()),
        }
    }

    pub(crate) fn to_settings(&self, timebase: Timebase) -> Result<Settings> {
        Ok(Settings {
            timebase,
            preamble: self.with.as_ref().map(print_preamble).unwrap_or_default(),
            per: self.per.clone().map(Expression::try_from).transpose()?,
            epsilon: self.epsilon,
            pool: self.pool.clone(),
        })
    }

    /// Whether a topic or a field is to be mined.
    pub(crate) fn includes(&self, path: &str) -> bool {
        let covers = |pattern: &String| covers_path(pattern, path);
        (self.topics.is_empty() || self.topics.iter().any(covers)) && !self.excluded.iter().any(covers)
    }

    /// Whether any field of a topic may be included.
    pub(crate) fn includes_part_of(&self, topic: &str) -> bool {
        let names_field =
            |pattern: &String| pattern.match_indices('.').any(|(end, _)| matches_pattern(&pattern[..end], topic));
        topic.is_empty() || self.includes(topic) || self.topics.iter().any(names_field)
    }

    /// # Errors
    ///
    /// If a pattern matches nothing in any run, since it is probably misspelt.
    pub fn require_matches<'a>(&self, summaries: impl Iterator<Item = &'a Summary>) -> Result<()> {
        let mut topics = BTreeSet::new();
        let mut paths = BTreeSet::new();
        for summary in summaries.filter(|_| !self.topics.is_empty()) {
            topics.extend(&summary.topics);
            paths.extend(summary.signals.iter().flat_map(|(signal, _)| &signal.source_paths));
        }
        let is_matched = |pattern: &&String| paths.iter().chain(&topics).any(|path| covers_path(pattern, path));
        let Some(pattern) = self.topics.iter().find(|pattern| !is_matched(pattern)) else { return Ok(()) };
        let nearest = nearest_names(pattern, topics).first().map(|name| (*name).clone());
        Err(Error::UnmatchedPattern { pattern: pattern.clone(), nearest })
    }
}

/// Whether a pattern matches a path, or a record, topic or namespace that contains the path.
fn covers_path(pattern: &str, path: &str) -> bool {
    let ends = path.match_indices(['.', '[', '{', '/']).map(|(end, _)| end).filter(|&end| end > 0);
    ends.chain([path.len()]).any(|end| matches_pattern(pattern.trim_end_matches('/'), &path[..end]))
}

pub fn matches_pattern(pattern: &str, name: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(prefix).and_then(|name| name.strip_suffix(suffix));
    between.and_then(|name| middle.split('*').try_fold(name, |name, part| Some(name.split_once(part)?.1))).is_some()
}
