//! Verifies a scenario at every value of a parameter. No value is inferred from another, since safety need not be monotone.

use std::path::Path;
use std::str::FromStr;

use rayon::prelude::*;
use serde::Serialize;
use upheld_signal::Verdict;

use crate::error::{invalid, require};
use crate::{Error, Options, Result, Scenario, Task, verify};

const MOST_POINTS: usize = 10_000;

/// A parameter and its values, rising: `risk=8..16`, `stop=0.4..1.2:0.05` or `latency=0,0.05,0.1`.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    name: String,
    values: Vec<f64>,
}

impl FromStr for Axis {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let usage = || invalid!("write NAME=LOW..HIGH, NAME=LOW..HIGH:STEP or NAME=A,B,C, not `{text}`");
        let number = |text: &str| text.trim().parse().ok().filter(|value: &f64| value.abs() <= 1e9).ok_or_else(usage);
        let (name, list) = text.split_once('=').ok_or_else(usage)?;
        let mut values = Vec::new();
        for item in list.split(',') {
            let (range, step) = item.split_once(':').map_or((item, None), |(range, step)| (range, Some(step)));
            let (low, high) = range.split_once("..").unwrap_or((range, range));
            let (low, high, step) = (number(low)?, number(high)?, step.map(number).transpose()?);
            let is_whole = low == high || low.fract() == 0.0 && high.fract() == 0.0;
            require!(is_whole || step.is_some(), "`{item}` needs a step, as in {item}:0.05");
            let step = step.unwrap_or(1.0);
            require!(low <= high && step >= 1e-9, "`{item}` must rise, by a positive step");
            let steps = ((high - low) / step + 1e-9) as usize;
            require!(values.len() + steps < MOST_POINTS, "a sweep has at most {MOST_POINTS} points");
            // Rounding makes 0.1 + 2 × 0.1 the 0.3 that was meant.
            values.extend((0..=steps).map(|index| ((low + index as f64 * step) * 1e9).round() / 1e9));
        }
        values.sort_by(f64::total_cmp);
        values.dedup();
        Ok(Self { name: name.trim().to_owned(), values })
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Sweep {
    /// Upheld if every row has a safe value; violated if some row has only violations.
    pub verdict: Verdict,
    pub sampled: bool,
    pub parameter: String,
    /// The parameter that differs between rows.
    pub for_each: Option<String>,
    pub rows: Vec<SweepRow>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SweepRow {
    /// The value of the parameter that differs between rows.
    pub given: Option<f64>,
    /// The least value that is upheld.
    pub least_safe: Option<f64>,
    /// The least value that is upheld along with every greater one that was tried.
    pub safe_from: Option<f64>,
    pub points: Vec<SweepPoint>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SweepPoint {
    pub value: f64,
    pub verdict: Verdict,
    pub safety: Verdict,
    pub task: Task,
    pub states: u64,
    pub reason: Option<String>,
    pub assumptions: Vec<String>,
}

impl SweepRow {
    fn new(given: Option<f64>, points: Vec<SweepPoint>) -> Self {
        let is_safe = |point: &&SweepPoint| point.verdict == Verdict::Upheld;
        let least_safe = points.iter().find(is_safe).map(|point| point.value);
        let safe_from = points.iter().rev().take_while(is_safe).last().map(|point| point.value);
        Self { given, least_safe, safe_from, points }
    }

    /// The best of its points.
    pub fn verdict(&self) -> Verdict {
        self.points.iter().map(|point| point.verdict).min().unwrap_or(Verdict::Inconclusive)
    }
}

/// Points run in parallel, and each has the whole memory limit. `done` hears of each, with the number of all of them.
pub fn sweep(
    path: &Path,
    settings: &[(String, String)],
    vary: &Axis,
    for_each: Option<&Axis>,
    options: Options,
    done: &(dyn Fn(usize) + Sync),
) -> Result<Sweep> {
    let names: Vec<_> = [vary].into_iter().chain(for_each).map(|axis| &axis.name).collect();
    let is_twice = names.get(1) == names.first() || settings.iter().any(|(name, _)| names.contains(&name));
    require!(!is_twice, "a parameter that is swept cannot also be set, or swept twice");
    let givens: Vec<_> = for_each.map_or(vec![None], |axis| axis.values.iter().copied().map(Some).collect());
    require!(givens.len() * vary.values.len() <= MOST_POINTS, "a sweep has at most {MOST_POINTS} points");
    let swept = |given: Option<f64>, value: f64| -> Vec<(String, String)> {
        names
            .iter()
            .zip([value].into_iter().chain(given))
            .map(|(&name, value)| (name.clone(), value.to_string()))
            .collect()
    };
    let all: Vec<_> = givens.iter().flat_map(|&given| vary.values.iter().map(move |&value| (given, value))).collect();
    let load = |&(given, value): &(Option<f64>, f64)| Scenario::load(path, &[settings, &swept(given, value)].concat());
    let blame = |&(given, value): &(Option<f64>, f64), error: Error| {
        let settings: Vec<_> = swept(given, value).iter().map(|(name, value)| format!("{name}={value}")).collect();
        invalid!("with {}: {error}", settings.join(" and "))
    };
    // A bad value is refused before any time goes into the good ones.
    all.iter().try_for_each(|point| load(point).map(drop).map_err(|error| blame(point, error)))?;
    let judge = |point: &(Option<f64>, f64)| {
        let scenario = load(point).map_err(|error| blame(point, error))?;
        let found = verify(&scenario, options).map_err(|error| blame(point, error))?;
        let assumptions = scenario.assumptions(options.sampled);
        done(all.len());
        let crate::Verification { verdict, safety, task, states, reason, .. } = found;
        Ok(SweepPoint { value: point.1, verdict, safety, task, states, reason, assumptions })
    };
    let points: Vec<_> = all.par_iter().with_max_len(1).map(judge).collect::<Result<_>>()?;
    let rows = givens
        .iter()
        .zip(points.chunks(vary.values.len()))
        .map(|(&given, points)| SweepRow::new(given, points.to_vec()));
    let rows: Vec<_> = rows.collect();
    Ok(Sweep {
        verdict: rows.iter().map(SweepRow::verdict).max().unwrap_or(Verdict::Inconclusive),
        sampled: options.sampled,
        parameter: vary.name.clone(),
        for_each: for_each.map(|axis| axis.name.clone()),
        rows,
    })
}
