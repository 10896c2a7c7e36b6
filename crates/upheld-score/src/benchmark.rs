//! One benchmark, and the folder that holds it.

use std::fs;
use std::io::{Error, Result, Write};
use std::path::Path;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use upheld_reference::{Evaluator, Trace};
use upheld_signal::{Timebase, write_atomically};

use crate::Requirement;

pub const MAX_STEPS: usize = 1_000_000;
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Benchmark {
    pub purpose: String,
    pub requirement: String,
    /// The lines of a CSV file: its header, and then one for each step.
    pub inputs: Vec<String>,
    /// One for each step. `None` where the inputs end too soon to tell.
    pub verdicts: Vec<Option<Known>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    pub truth: bool,
    /// The first step whose inputs decide it, by Kleene's rules.
    pub at: usize,
}

#[derive(Serialize, Deserialize)]
struct About {
    format_version: u32,
    purpose: String,
}

/// Atoms that stay true and false for stretches of their own typical lengths.
pub fn random_inputs(rng: &mut Rng, atoms: usize, steps: usize) -> Vec<Vec<bool>> {
    let column = |_| {
        let (flips, mut truth) = ([0; 2].map(|_| 0.05 + 0.5 * rng.f64()), rng.bool());
        let step = |_| {
            truth ^= rng.f64() < flips[usize::from(truth)];
            truth
        };
        (0..steps).map(step).collect()
    };
    (0..atoms).map(column).collect()
}

impl Benchmark {
    pub const ABOUT: &str = "benchmark.json";
    pub const REQUIREMENT: &str = "requirement.mltl";
    const INPUTS: &str = "inputs.csv";
    const VERDICTS: &str = "verdicts.csv";

    /// `atoms` has a column for each of `a0`, `a1`, ...
    pub fn new(purpose: String, requirement: &Requirement, atoms: &[Vec<bool>]) -> Self {
        let steps = atoms.first().map_or(0, Vec::len);
        let mut verdicts = vec![None; steps];
        for now in 0..steps {
            // Only the steps from `open` on can still be undecided, and they see nothing before `first`.
            let open = now.saturating_sub(requirement.ahead);
            let first = open.saturating_sub(requirement.behind);
            let columns: Vec<_> =
                atoms.iter().map(|atom| atom[first..=now].iter().map(|&truth| f64::from(truth)).collect()).collect();
            let seen = Trace { is_complete: false, ..Trace::of_rows(&columns) };
            let truths = Evaluator::new(&seen, Timebase::Rows, None).truth(&requirement.formula);
            for step in open..=now {
                verdicts[step] = verdicts[step].or(truths[step - first].map(|truth| Known { truth, at: now }));
            }
        }
        let header = format!("# {}", (0..atoms.len()).map(|atom| format!("a{atom}")).collect::<Vec<_>>().join(","));
        let row =
            |step: usize| atoms.iter().map(|atom| if atom[step] { "1" } else { "0" }).collect::<Vec<_>>().join(",");
        let inputs = [header].into_iter().chain((0..steps).map(row)).collect();
        Self { purpose, requirement: requirement.text.clone(), inputs, verdicts }
    }

    /// The folder is only taken for a benchmark once it is whole.
    pub fn save(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        let write = |name, text: &str| write_atomically(&folder.join(name), |out| writeln!(out, "{text}"));
        let verdicts = self.verdicts.iter().enumerate().map(|(step, known)| match known {
            Some(Known { truth, at }) => format!("\n{step},{truth},{at}"),
            None => format!("\n{step},unknown,"),
        });
        write(Self::REQUIREMENT, &self.requirement)?;
        write(Self::INPUTS, &self.inputs.join("\n"))?;
        write(Self::VERDICTS, &format!("step,verdict,known_at{}", verdicts.collect::<String>()))?;
        let about = About { format_version: FORMAT_VERSION, purpose: self.purpose.clone() };
        write(Self::ABOUT, &serde_json::to_string_pretty(&about)?)
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let fault = |name: &str, what: String| Error::other(format!("{}: {what}", folder.join(name).display()));
        let lines = |name| {
            let text = fs::read_to_string(folder.join(name)).map_err(|error| fault(name, error.to_string()))?;
            let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim().is_empty());
            Ok::<Vec<_>, Error>(lines.map(str::to_owned).collect())
        };
        let about = serde_json::from_str(&lines(Self::ABOUT)?.join("\n"));
        let About { format_version, purpose } = about.map_err(|error| fault(Self::ABOUT, error.to_string()))?;
        if format_version > FORMAT_VERSION {
            return Err(fault(Self::ABOUT, format!("format version {format_version} needs a newer upheld")));
        }
        let (inputs, rows) = (lines(Self::INPUTS)?, lines(Self::VERDICTS)?);
        if inputs.len() != rows.len() || rows.len() < 2 {
            return Err(fault(
                Self::VERDICTS,
                format!("expected a header, and a row for each row of {}", Self::INPUTS),
            ));
        }
        let verdicts = rows[1..].iter().enumerate().map(|(step, row)| {
            let expected =
                || format!("expected `{step},true,STEP`, `{step},false,STEP` or `{step},unknown,`, found `{row}`");
            verdict(step, row).ok_or_else(|| fault(Self::VERDICTS, expected()))
        });
        Ok(Self {
            purpose,
            requirement: lines(Self::REQUIREMENT)?.join("\n"),
            inputs,
            verdicts: verdicts.collect::<Result<_>>()?,
        })
    }
}

fn verdict(step: usize, row: &str) -> Option<Option<Known>> {
    match row.to_lowercase().split(',').map(str::trim).collect::<Vec<_>>()[..] {
        [number, ..] if number.parse() != Ok(step) => None,
        [_, "unknown", ..] => Some(None),
        [_, truth, at] => Some(Some(Known { truth: truth.parse().ok()?, at: at.parse().ok()? })),
        _ => None,
    }
}
