//! Judging bad runs against the rules of good ones, and reporting what they break.

use serde_json::{Value, json};
use upheld_mine::diff::{BadRun, Difference, Outcome, Suspect, TopicDifferences, find_suspects, rank_differences};
use upheld_mine::{Mined, Search};
use upheld_report::{Cell, Document, Lane, Lanes, Section, Status, Stretch, Table, Tone, count, number};
use upheld_signal::{Catalogue, Timebase};
use upheld_spec::{Binder, Program, Spec, bind};

use super::pictures::axis;
use super::{summarize, summary_file};
use crate::{Error, Job, Result, Run};

/// What the short view lists.
const MAX_TOPICS: usize = 10;
const MAX_RULES: usize = 3;
const MAX_COLUMNS: usize = 8;

pub struct Diff {
    timebase: Timebase,
    good_runs: usize,
    rules: usize,
    /// The bad runs that were judged.
    pub runs: Vec<String>,
    /// Those of them that are damaged or cut off, so that only a part was judged.
    pub damaged: Vec<String>,
    /// The others, and why.
    pub failures: Vec<(String, Error)>,
    /// The most telling first.
    pub topics: Vec<TopicDifferences>,
    /// The signals that the violated relations have in common, the most likely first.
    pub suspects: Vec<Suspect>,
}

impl Job {
    /// Ranks the rules of `good` that the `bad` runs break. `search` is the one that they were mined with.
    pub fn diff(&self, search: &Search, good: &Mined, bad: &[Run]) -> Result<Diff> {
        let bad = &self.resolve_runs(bad, None).runs[..];
        let examined = self.examine(search, &good.to_string(), bad)?;
        Ok(Diff::new(good, bad.iter().map(|run| run.name.clone()).zip(examined)))
    }

    /// The part of a diff that each bad run needs by itself. `spec` is the text of the mined rules.
    pub fn examine(&self, search: &Search, spec: &str, bad: &[Run]) -> Result<Vec<Result<BadRun>>> {
        if let Some(run) = bad.iter().find(|run| summary_file(run).is_some()) {
            return Err(Error::Refused(format!(
                "{} is a summary, and only the bad run itself can tell when it went wrong",
                run.name
            )));
        }
        let spec = upheld_spec::parse("the mined rules", spec)?;
        Ok(self.each(bad, |reader| {
            let program = bind_what_fits(&spec, &*reader.catalogue(spec.has_glob())?)?;
            let (results, _) = reader.judge(&program)?;
            Ok(BadRun::new(summarize(reader, search, true)?.summary, results))
        }))
    }
}

/// That a bad run lacks a topic is a finding, and no error.
pub(super) fn bind_what_fits(spec: &Spec, catalogue: &Catalogue) -> Result<Program> {
    bind(spec, catalogue).or_else(|_| {
        let mut binder = Binder::new(spec, catalogue);
        let rules: Vec<_> = spec.rules.iter().filter(|rule| binder.tap(&rule.formula).is_ok()).cloned().collect();
        if rules.is_empty() {
            return Err(Error::Refused("this run has none of the good runs' signals".to_owned()));
        }
        Ok(bind(&Spec { rules, ..spec.clone() }, catalogue)?)
    })
}

impl Diff {
    /// From each bad run's name, and what examining it gave.
    pub fn new(good: &Mined, bad: impl IntoIterator<Item = (String, Result<BadRun>)>) -> Self {
        let (mut runs, mut judged, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        for (name, result) in bad {
            match result {
                Ok(run) => {
                    runs.push(name);
                    judged.push(run);
                }
                Err(error) => failures.push((name, error)),
            }
        }
        Self {
            timebase: good.timebase,
            good_runs: good.runs,
            rules: good.rules().count(),
            damaged: runs
                .iter()
                .zip(&judged)
                .filter(|(_, run)| !run.summary.complete)
                .map(|(name, _)| name.clone())
                .collect(),
            runs,
            failures,
            topics: rank_differences(good, &judged),
            suspects: find_suspects(good, &judged),
        }
    }

    fn differences(&self) -> impl Iterator<Item = &Difference> {
        self.topics.iter().flat_map(|topic| &topic.differences)
    }

    /// The most telling rules, in the bad runs and over the band of the good ones.
    pub fn pictures(&self, job: &Job, mined: &Mined, good: &[Run], bad: &[Run]) -> Result<Vec<Section>> {
        let telling = self.topics.iter().flat_map(|topic| topic.differences.iter().take(MAX_RULES));
        let rules: Vec<_> = telling.map(|difference| difference.rule.name.as_str()).collect();
        let breaks_first = |run: &Run| {
            let mut outcomes = self.differences().take(1).flat_map(|first| self.runs.iter().zip(&first.outcomes));
            outcomes.any(|(name, outcome)| *name == run.name && matches!(outcome, Outcome::Violated(_)))
        };
        let mut bad = bad.to_vec();
        bad.sort_by_key(|run| !breaks_first(run));
        job.portray(mined, &rules, good, &bad)
    }

    pub fn json(&self) -> Value {
        let seconds = |time| self.timebase.as_f64(time);
        let outcome = |(source, outcome): (&String, &Outcome)| match outcome {
            Outcome::Upheld => json!({"source": source, "verdict": "upheld"}),
            Outcome::Inconclusive => json!({"source": source, "verdict": "inconclusive"}),
            Outcome::Missing => json!({"source": source, "verdict": "missing"}),
            Outcome::Violated(violation) => json!({
                "source": source, "verdict": "violated", "onset": seconds(violation.onset),
                "duration": seconds(violation.duration), "size": violation.size, "what": violation.description,
            }),
        };
        let rule = |Difference { rule, score, outcomes }: &Difference| {
            let runs: Vec<_> = self.runs.iter().zip(outcomes).map(outcome).collect();
            json!({"name": rule.name, "formula": rule.formula, "score": score, "runs": runs})
        };
        let topic = |topic: &TopicDifferences| json!({"topic": topic.name, "rules": topic.differences.iter().map(rule).collect::<Vec<_>>()});
        let failure = |(source, error): &(String, Error)| json!({"source": source, "error": error.to_string()});
        json!({
            "good_runs": self.good_runs, "bad_runs": self.runs, "damaged": self.damaged, "rules_mined": self.rules,
            "suspects": self.suspects,
            "topics": self.topics.iter().map(topic).collect::<Vec<_>>(),
            "failures": self.failures.iter().map(failure).collect::<Vec<_>>(),
        })
    }

    /// Without `all`, the terminal shows only the most telling rules of the most telling topics.
    pub fn document(&self, all: bool) -> Document {
        let (max_topics, max_rules) = if all { (usize::MAX, usize::MAX) } else { (MAX_TOPICS, MAX_RULES) };
        let mut document = Document::new("What sets the bad runs apart");
        if !self.damaged.is_empty() {
            let caveat = format!("Damaged or cut off, and compared only where intact: {}", self.damaged.join(", "));
            document = document.with(Section::new("").text(caveat));
        }
        if let Some(text) = self.describe_suspects() {
            document = document.with(Section::new("").text(text));
        }
        let mut shown = Vec::new();
        for topic in self.topics.iter().take(max_topics) {
            let (listed, rest) = topic.differences.split_at(topic.differences.len().min(max_rules));
            let more = (!rest.is_empty()).then(|| format!("and {}\n", count(rest.len(), "more rule")));
            let lines: String = listed.iter().map(|difference| self.describe(difference)).chain(more).collect();
            document = document.with(Section::new(&topic.name).code(lines.trim_end()));
            shown.extend(listed);
        }
        if (2..=MAX_COLUMNS).contains(&self.runs.len()) && !shown.is_empty() {
            document = document
                .with(Section::new("When each run first breaks each rule").with(self.table(shown.iter().copied())));
        }
        if !shown.is_empty() {
            document = document
                .with(Section::detail("Onsets").with(self.lanes(&shown)))
                .with(Section::detail("Every broken rule").with(self.table(self.differences())));
        }
        let (broken, rules, good) =
            (self.differences().count(), count(self.rules, "rule"), count(self.good_runs, "good run"));
        let rest = if shown.len() < broken { "; --all lists every one" } else { "" };
        document.summary(format!(
            "{} broke {broken} of the {rules} of {good}, in {}{rest}",
            count(self.runs.len(), "bad run"),
            count(self.topics.len(), "topic")
        ))
    }

    fn describe_suspects(&self) -> Option<String> {
        let describe = |suspect: &Suspect| {
            let violated_count = suspect.violated_relations.len();
            format!(
                "{} ({violated_count} of its {} violated)",
                suspect.signal,
                count(suspect.relation_count, "relation")
            )
        };
        let suspects: Vec<_> = self.suspects.iter().map(describe).collect();
        (!suspects.is_empty()).then(|| format!("The violated relations point to {}", suspects.join(", or ")))
    }

    fn describe(&self, difference: &Difference) -> String {
        let broken = difference
            .outcomes
            .iter()
            .filter(|outcome| matches!(outcome, Outcome::Violated(_) | Outcome::Missing))
            .count();
        let runs =
            if self.runs.len() > 1 { format!("in {broken} of {} runs, ", self.runs.len()) } else { String::new() };
        let what = match difference.violations().min_by_key(|violation| violation.onset) {
            Some(violation) => format!("from {}: {}", self.timebase.moment(violation.onset), violation.description),
            None => "what it reads is missing".to_owned(),
        };
        format!(
            "✗ {}: {}\n    {runs}{}\n",
            difference.rule.name,
            difference.rule.formula,
            what.trim_end_matches([':', ' '])
        )
    }

    /// The paper's table of invariant against run.
    fn table<'a>(&self, differences: impl Iterator<Item = &'a Difference>) -> Table {
        let short = |run: &String| run.rsplit('/').next().unwrap_or_default().to_owned();
        let are_distinct =
            self.runs.iter().map(short).collect::<std::collections::BTreeSet<_>>().len() == self.runs.len();
        let names = self.runs.iter().map(|run| if are_distinct { short(run) } else { run.clone() });
        let mut table = Table::new(["Rule".to_owned(), "Score".to_owned()].into_iter().chain(names));
        let cell = |outcome: &Outcome| match outcome {
            Outcome::Upheld => Cell::default().verdict(Status::Upheld),
            Outcome::Inconclusive => Cell::default().verdict(Status::Inconclusive),
            Outcome::Missing => Cell::from("missing").verdict(Status::Violated),
            Outcome::Violated(violation) => {
                Cell::quantity(self.timebase.moment(violation.onset), violation.onset as f64).verdict(Status::Violated)
            }
        };
        for Difference { rule, score, outcomes } in differences {
            table.push(
                [Cell::from(&*rule.name), Cell::quantity(number((score * 100.0).round() / 100.0), *score)]
                    .into_iter()
                    .chain(outcomes.iter().map(cell)),
            );
        }
        table
    }

    fn lanes(&self, differences: &[&Difference]) -> Lanes {
        let lane = |difference: &&Difference| {
            let onsets = difference
                .violations()
                .map(|violation| (self.timebase.as_f64(violation.onset), &violation.description));
            Lane::new(
                &difference.rule.name,
                onsets.map(|(onset, what)| Stretch::new(onset, onset, Tone::Bad).label(what)),
            )
        };
        Lanes::new("When each rule is first broken", differences.iter().map(lane)).axis(axis(self.timebase))
    }
}
