//! Rules across recordings. Each recording is reduced to its steps, and those are compared in memory.

mod reader;
mod tuples;

use std::collections::HashSet;

pub use reader::{Samples, StepReader};
use tuples::Tuples;
use upheld_automata::check::RecordedRun;
use upheld_report::count;
use upheld_signal::{Values, Verdict};

use crate::rules::{Bound, distinct_rows};
use crate::{Control, Error, Judgement, Property, Result};

/// The recordings that one rule is to be judged on.
pub struct Comparison<'a> {
    property: &'a Property,
    bound: Option<Bound>,
    /// For each source, its values at every step of every run.
    columns: Vec<Values>,
    sorts: Vec<Sort>,
    runs: Vec<Entry>,
}

/// What a field holds, as far as that decides whether one column can hold two runs' values unchanged.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    Nothing,
    SmallWholes,
    /// A float would round some of them.
    LargeWholes,
    Fractions,
    Texts,
}

impl Sort {
    fn of(values: &Values) -> Self {
        let is_large = |row| values.integer(row).is_some_and(|whole| whole.unsigned_abs() > 1 << 53);
        match values {
            _ if values.is_empty() => Self::Nothing,
            Values::Array(arrays) => Self::of(&arrays.items),
            Values::Text(_) => Self::Texts,
            Values::Float(_) | Values::Complex(_) => Self::Fractions,
            _ if (0..values.len()).any(is_large) => Self::LargeWholes,
            _ => Self::SmallWholes,
        }
    }

    fn mixes_with(self, other: Self) -> bool {
        let (least, most) = (self.min(other), self.max(other));
        least == most || least == Self::Nothing || (least == Self::SmallWholes && most != Self::Texts)
    }
}

struct Entry {
    name: String,
    rows: std::ops::Range<usize>,
    complete: bool,
    /// Steps were dropped from its start, because some field had no value yet.
    is_late: bool,
}

impl<'a> Comparison<'a> {
    pub fn new(property: &'a Property) -> Self {
        Self { property, bound: None, columns: Vec::new(), sorts: Vec::new(), runs: Vec::new() }
    }

    pub fn add(&mut self, name: &str, reader: StepReader, samples: Samples, complete: bool) -> Result<()> {
        let mut is_alike = self.bound.as_ref().is_none_or(|first| first.sources == reader.bound.sources);
        self.sorts.resize(reader.bound.sources.len(), Sort::Nothing);
        for (known, own) in self.sorts.iter_mut().zip(samples.values().map(Sort::of)) {
            is_alike &= known.mixes_with(own);
            *known = own.max(*known);
        }
        if !is_alike {
            let first = &self.runs[0].name;
            return Err(Error::Refused(format!(
                "{name} and the runs from {first} on do not hold the same kind of value in the fields that it reads"
            )));
        }
        self.columns.resize(reader.bound.sources.len(), Values::default());
        let complete = complete && !samples.is_broken;
        let (early, length) = reader.resample(samples, &mut self.columns)?;
        self.bound.get_or_insert(reader.bound);
        let start = self.runs.last().map_or(0, |run| run.rows.end);
        self.runs.push(Entry { name: name.to_owned(), rows: start..start + length, complete, is_late: early > 0 });
        Ok(())
    }

    /// Judges every tuple of runs up to the end of its shortest. A tuple may hold one run twice.
    pub fn judge(mut self, control: &Control) -> Result<Judgement> {
        let (property, variables) = (self.property, self.property.runs().len());
        let letters = distinct_rows(&mut self.columns, self.runs.last().map_or(0, |run| run.rows.end));
        let mut seen = HashSet::new();
        let is_new = |run: &&Entry| !run.rows.is_empty() && seen.insert((&letters[run.rows.clone()], run.complete));
        let entries: Vec<_> = self.runs.iter().filter(is_new).collect();
        let runs: Vec<_> = entries
            .iter()
            .map(|run| RecordedRun { letters: &letters[run.rows.clone()], complete: run.complete })
            .collect();
        let doubt = match self.runs.iter().find(|run| run.rows.is_empty() || !run.complete) {
            Some(run) if run.complete => Some(format!("{} has no step with a value for every field", run.name)),
            Some(run) => Some(format!("{} is damaged or cut off", run.name)),
            None => (self.runs.len() < variables)
                .then(|| format!("it compares {variables} runs, and was given {}", self.runs.len())),
        };
        let inconclusive = |reason: &str| property.judgement(Verdict::Inconclusive, format!(": {reason}"));
        let Some(bound) = self.bound.as_ref().filter(|_| !runs.is_empty()) else {
            return Ok(inconclusive(&doubt.unwrap_or_default()));
        };
        let tuples = Tuples { property, bound, columns: &self.columns, runs: &runs, control };
        let (verdict, chosen, note) = match tuples.decide() {
            Err(Error::Limit(reason)) => return Ok(inconclusive(&reason)),
            decided => decided?,
        };
        let mut judgement = match (verdict, doubt) {
            (Verdict::Violated, None) => tuples.violation(&chosen, &entries),
            (Verdict::Violated, _) if property.is_universal() => tuples.violation(&chosen, &entries),
            (_, Some(doubt)) => inconclusive(&doubt),
            (Verdict::Inconclusive, _) => inconclusive(&format!("for {}, {note}", names(&chosen, &entries))),
            (Verdict::Upheld, _) => property.judgement(verdict, format!("over {}", count(self.runs.len(), "run"))),
        };
        let longest = self.runs.iter().map(|run| run.rows.len()).max().unwrap_or(0);
        if let Some(shortest) = self.runs.iter().min_by_key(|run| run.rows.len())
            && judgement.verdict == Verdict::Upheld
            && variables > 1
            && 2 * shortest.rows.len() < longest
        {
            let (name, steps) = (&shortest.name, count(shortest.rows.len(), "step"));
            judgement.note += &format!(", but {name} has only {steps}, against {longest} of the longest");
        }
        if self.runs.iter().any(|run| run.is_late && !run.rows.is_empty()) {
            judgement.note += ", counting each run's steps from the first with a value for every field";
        }
        Ok(judgement)
    }
}

fn names(chosen: &[usize], entries: &[&Entry]) -> String {
    chosen.iter().map(|&run| entries[run].name.as_str()).collect::<Vec<_>>().join(" and ")
}
