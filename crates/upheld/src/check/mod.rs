//! Judging runs against rules.

mod across;
#[cfg(feature = "blackbox")]
mod across_staleness;
mod annotate;
mod document;
mod findings;
mod intervals;
mod json;
mod pictures;
mod plan;
mod traces;
mod truth;

use std::collections::BTreeMap;

use upheld_recording::Ending;
use upheld_report::{Block, Chart};
use upheld_signal::{RuleResult, Time, Timebase, Verdict};
use upheld_spec::Program;

pub use across::AcrossRuns;
pub use findings::{finding, get_rule_status};
pub use upheld_report::status;

use crate::unseen::mark_rules_using;
use crate::{Error, Job, Reader, ResolvedRuns, Result, Rules, Run, SkippedFile};
use pictures::Pictures;

/// What to work out besides the verdicts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    /// Each rule's signed margin.
    pub robustness: bool,
    /// The plots of an HTML report. They cost a second reading, once it is known what failed and when.
    pub pictures: bool,
}

/// What checking found.
pub struct Check {
    /// The spec's name.
    pub spec: String,
    pub runs: Vec<RunCheck>,
    /// One for each rule with `forall runs`.
    pub across_runs: Vec<AcrossRuns>,
    /// The files in directories of runs that are not runs.
    pub skipped: Vec<SkippedFile>,
}

pub struct RunCheck {
    pub name: String,
    /// The verdicts, or why there are none.
    pub judged: Result<Judged>,
}

pub struct Judged {
    pub timebase: Timebase,
    pub ending: Ending,
    /// One for each rule about one run, in the spec's order.
    pub rules: Vec<RuleResult>,
    /// The names that the run lacks, unless only a `warn` uses them. With any, the run's verdict is an error.
    pub missing_names: Vec<Error>,
    pictures: Pictures,
}

impl RunCheck {
    /// Why the run, or some of its rules, could not be judged.
    pub fn errors(&self) -> &[Error] {
        self.judged.as_ref().map_or_else(std::slice::from_ref, |judged| &judged.missing_names)
    }

    /// The worst verdict, or `None` if there are [errors](Self::errors).
    pub fn verdict(&self) -> Option<Verdict> {
        self.judged.as_ref().ok().filter(|_| self.errors().is_empty()).map(Judged::verdict)
    }
}

impl Judged {
    fn new(timebase: Timebase, ending: Ending, rules: Vec<RuleResult>) -> Self {
        Self { timebase, ending, rules, missing_names: Vec::new(), pictures: Pictures::default() }
    }

    /// The worst verdict. A `warn` does not count, and a damaged run is never upheld.
    pub fn verdict(&self) -> Verdict {
        let is_whole = self.ending.complete && self.missing_names.is_empty();
        let least = if is_whole { Verdict::Upheld } else { Verdict::Inconclusive };
        Verdict::worst(self.rules.iter().map(|rule| (rule.severity, rule.verdict))).max(least)
    }

    pub fn duration(&self) -> Time {
        self.ending.span.map_or(0, |(first, last)| last.saturating_sub(first))
    }
}

impl Check {
    /// The results of a monitor that was fed a whole run from `span`'s first stamp to its last.
    pub fn of_results(name: &str, timebase: Timebase, span: Option<(Time, Time)>, rules: Vec<RuleResult>) -> Self {
        let ending = Ending { complete: true, span, ..Ending::default() };
        let judged = Ok(Judged::new(timebase, ending, rules));
        Self {
            spec: name.to_owned(),
            runs: vec![RunCheck { name: name.to_owned(), judged }],
            across_runs: Vec::new(),
            skipped: Vec::new(),
        }
    }

    /// The worst verdict, or `None` if there was no run or one could not be judged. A `warn` does not count.
    pub fn verdict(&self) -> Option<Verdict> {
        let runs: Option<Vec<_>> = self.runs.iter().map(RunCheck::verdict).collect();
        let across = Verdict::worst(self.across_runs.iter().map(|rule| (rule.severity, rule.verdict)));
        let is_whole = self.across_runs.iter().all(|rule| rule.error.is_none());
        runs?.into_iter().max().filter(|_| is_whole).map(|verdict| verdict.max(across))
    }
}

impl Job {
    /// Judges every run that can be read, in parallel.
    pub fn check(&self, rules: &Rules, runs: &[Run], extras: Extras) -> Check {
        let ResolvedRuns { runs, skipped } = self.resolve_runs(runs, Some(rules));
        let (job, runs) = (self.under(rules), &runs[..]);
        let results = job.each(runs, |reader| {
            let (program, missing_names) = bind(reader, rules, extras.robustness)?;
            let mut judged = judge_available(reader, rules, &program)?;
            judged.missing_names.extend(missing_names);
            if extras.pictures {
                judged.pictures = Pictures::draw(reader, program, &judged, runs.len())?;
            }
            Ok(judged)
        });
        let checks = runs.iter().zip(results).map(|(run, judged)| RunCheck { name: run.name.clone(), judged });
        Check {
            spec: rules.name.clone(),
            runs: checks.collect(),
            across_runs: across::judge(&job, rules, runs),
            skipped,
        }
    }
}

fn bind(reader: &Reader, rules: &Rules, margins: bool) -> Result<(Program, Option<Error>)> {
    rules.bind_available(&*reader.catalogue(rules.spec.has_glob())?, margins)
}

fn judge(reader: &Reader, program: &Program) -> Result<Judged> {
    let (rules, ending) = reader.judge(program)?;
    Ok(Judged::new(program.timebase, ending, rules))
}

/// The same, but a name that the run turns out to lack stops only the rules that use it.
fn judge_available(reader: &Reader, spec: &Rules, program: &Program) -> Result<Judged> {
    let (mut rules, ending) = reader.evaluate_rules(program)?;
    let mut unseen = reader.describe_unseen_names(program, &ending);
    unseen.retain(|(name, error)| mark_rules_using(name, error, &spec.spec, &mut rules));
    if !unseen.is_empty() && rules.iter().all(|rule| rule.error.is_some()) {
        reader.require_names(program, &ending)?;
    }
    let missing_names = unseen.into_iter().map(|(_, error)| Error::Refused(error)).collect();
    Ok(Judged { missing_names, ..Judged::new(program.timebase, ending, rules) })
}

/// The charts of each rule, by its name.
pub(crate) type Charts = BTreeMap<String, Vec<Chart>>;

/// Judges a run, and plots the signals of its rules. `like` may have another run's results, so that both plot the same.
pub(crate) fn charts(reader: &Reader, program: Program, like: &[RuleResult]) -> Result<(Vec<RuleResult>, Charts)> {
    let mut judged = judge(reader, &program)?;
    for rule in &mut judged.rules {
        if let Some(other) = like.iter().find(|other| other.name == rule.name) {
            rule.clone_from(other);
        }
    }
    let chart = |block| if let Block::Chart(chart) = block { Some(chart) } else { None };
    let drawn = Pictures::draw(reader, program, &judged, 1)?.rules;
    let named = |(rule, blocks): (usize, Vec<Block>)| {
        (judged.rules[rule].name.clone(), blocks.into_iter().filter_map(chart).collect())
    };
    let charts = drawn.into_iter().map(named).collect();
    Ok((judged.rules, charts))
}
