//! `upheld bench score`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use indicatif::HumanBytes;
use serde_json::json;
use upheld_report::{Document, Finding, Findings, Section, Table, count};
use upheld_score::{Benchmark, Scores, Trial, Wrong, run_trial};
use upheld_signal::Verdict;

use crate::Outcome;
use crate::console::Progress;
use crate::output::OutputArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Benchmarks, or folders of them
    #[arg(required = true, value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// A monitor's command, such as 'upheld watch --acknowledge'. It gets the requirement's path as its last argument
    #[arg(long, required = true, value_name = "CMD")]
    monitor: Vec<String>,
    /// How long a monitor may take over one step
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    timeout: u32,
    #[command(flatten)]
    output: OutputArgs,
}

/// One monitor on every benchmark.
struct Entry<'a> {
    command: &'a str,
    trials: Vec<(String, Trial)>,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let folders = args.folders.iter().map(|folder| benchmarks(folder)).collect::<Result<Vec<_>, _>>()?.concat();
    let inputs = folders.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    args.output.validate_paths(inputs.map(|entry| entry.path()), [])?;
    let mut entries: Vec<_> = args.monitor.iter().map(|command| Entry { command, trials: Vec::new() }).collect();
    let progress = Progress::new("Scoring", Some(folders.len() as u64));
    for folder in &folders {
        let benchmark = Benchmark::load(folder)?;
        for entry in &mut entries {
            let trial = run_trial(entry.command, folder, &benchmark, Duration::from_secs(args.timeout.into()))?;
            entry.trials.push((folder.display().to_string(), trial));
        }
        progress.advance(1);
    }
    drop(progress);
    entries
        .sort_by(|a, b| (a.wrong() > 0).cmp(&(b.wrong() > 0)).then(b.total().weighted.total_cmp(&a.total().weighted)));
    let mut table = Table::new(["monitor", "C", "W", "V", "unanswered", "wrong on", "CPU", "memory"]);
    entries.iter().for_each(|entry| table.push(entry.row()));
    let mut document = Document::new("Monitor scores").summary(count(folders.len(), "benchmark"));
    document = document.with(Section::new("").with(table));
    for entry in &entries {
        let findings = Findings::new(entry.findings()).suite(entry.command).faults_only(true);
        let is_clean = entry.trials.iter().all(|(_, trial)| verdict(trial) == Verdict::Upheld);
        let section = Section { html_only: is_clean, ..Section::new(entry.command) };
        document = document.with(section.folded(is_clean).with(findings));
    }
    args.output.emit(&document, &json!({"monitors": entries.iter().map(Entry::json).collect::<Vec<_>>()}))?;
    let verdicts = entries.iter().flat_map(|entry| &entry.trials).map(|(_, trial)| verdict(trial));
    Ok(verdicts.max().map_or(Outcome::Done, Outcome::from))
}

fn benchmarks(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let entries = folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))?;
    let mut found: Vec<_> = entries.flatten().map(|entry| entry.path()).chain([folder.to_owned()]).collect();
    found.retain(|path| path.join(Benchmark::ABOUT).is_file());
    found.sort();
    ensure!(!found.is_empty(), "{} has no benchmarks: make some with `upheld bench generate`", folder.display());
    Ok(found)
}

fn verdict(trial: &Trial) -> Verdict {
    match (trial.scores.wrong, &trial.failure) {
        (Some(_), _) => Verdict::Violated,
        (None, Some(_)) => Verdict::Inconclusive,
        (None, None) => Verdict::Upheld,
    }
}

impl Entry<'_> {
    fn total(&self) -> Scores {
        self.trials.iter().map(|(_, trial)| trial.scores).fold(Scores::default(), Scores::plus)
    }

    fn wrong(&self) -> usize {
        self.trials.iter().filter(|(_, trial)| trial.scores.wrong.is_some()).count()
    }

    fn cpu(&self) -> f64 {
        self.trials.iter().map(|(_, trial)| trial.cpu.as_secs_f64()).sum()
    }

    fn peak_bytes(&self) -> u64 {
        self.trials.iter().map(|(_, trial)| trial.peak_bytes).max().unwrap_or(0)
    }

    fn row(&self) -> Vec<String> {
        let total = self.total();
        let scores = match total.wrong {
            Some(_) => ["disqualified", "", ""].map(String::from),
            None => [total.correctness.to_string(), format!("{:.0}", total.weighted), total.resolution.to_string()],
        };
        let (cpu, memory) = (format!("{:.2} s", self.cpu()), HumanBytes(self.peak_bytes()).to_string());
        [
            &[self.command.to_owned()][..],
            &scores,
            &[total.unanswered.to_string(), self.wrong().to_string(), cpu, memory],
        ]
        .concat()
    }

    fn findings(&self) -> impl Iterator<Item = Finding> {
        self.trials.iter().map(|(name, trial)| {
            let wrong = trial.scores.wrong.map(|Wrong { step, said }| format!("it wrongly called step {step} {said}"));
            let why = wrong.or(trial.failure.clone()).map(|why| format!(": {why}"));
            Finding::new(name, verdict(trial), &why.unwrap_or_default())
        })
    }

    fn json(&self) -> serde_json::Value {
        let figures = |scores: Scores, cpu: f64, peak_bytes: u64| {
            let ranked = scores.wrong.is_none().then_some(scores);
            json!({
                "disqualified": ranked.is_none(),
                "C": ranked.map(|scores| scores.correctness),
                "W": ranked.map(|scores| scores.weighted),
                "V": ranked.map(|scores| scores.resolution),
                "unanswered": scores.unanswered,
                "cpu_seconds": cpu,
                "peak_bytes": peak_bytes,
            })
        };
        let trials = self.trials.iter().map(|(name, trial)| {
            let mut json = figures(trial.scores, trial.cpu.as_secs_f64(), trial.peak_bytes);
            (json["benchmark"], json["wrong"], json["failure"]) =
                (json!(name), json!(trial.scores.wrong), json!(trial.failure));
            json
        });
        let mut json = figures(self.total(), self.cpu(), self.peak_bytes());
        (json["monitor"], json["benchmarks"]) = (json!(self.command), trials.collect());
        json
    }
}
