//! What `learn`, `probe` and `verify` share.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use upheld::Rules;
use upheld_blackbox::{
    Algorithm, Control, Endpoint, Findings, Model, Options, Progress, Property, Remote, Simulated, System, autohyper,
};
use upheld_report::{Section, count};
use upheld_signal::{SECOND, parse_decimal};

use crate::output::{self, OutputArgs};
use crate::witnesses::save_witness;
use crate::{Outcome, console};

#[derive(clap::Args)]
#[command(next_help_heading = "The system", group = clap::ArgGroup::new("source").required(true))]
pub struct SystemArgs {
    /// A shell command that speaks the JSON Lines protocol
    #[arg(long, value_name = "CMD", group = "source")]
    system: Option<String>,
    /// A server that speaks it. Give several to drive several instances
    #[arg(long, value_name = "HOST:PORT", group = "source")]
    connect: Vec<String>,
    /// A state machine to stand in for the system
    #[arg(long, value_name = "FILE.dot", group = "source")]
    model: Option<PathBuf>,
    /// How many instances to drive at once. Each process finds its number in UPHELD_JOB
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// How long each reply may take, such as 500ms
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration)]
    timeout: Duration,

    /// End with a test that is complete if the system has at most M states more than the model
    #[arg(long, value_name = "M", help_heading = "Learning")]
    extra_states: Option<u16>,
    /// The most steps to give the system
    #[arg(long, value_name = "STEPS", help_heading = "Learning")]
    budget: Option<u64>,
    /// How many steps of random tests a model must survive [default: 1500 for each transition]
    #[arg(long, value_name = "STEPS", help_heading = "Learning")]
    patience: Option<u64>,
    /// Picks the random tests
    #[arg(long, value_name = "N", default_value_t, help_heading = "Learning")]
    seed: u64,
    /// Keep every answer here, and resume from those already there
    #[arg(long, value_name = "FILE", help_heading = "Learning")]
    checkpoint: Option<PathBuf>,
    /// How to learn
    #[arg(long, value_enum, default_value = "lsharp", help_heading = "Learning")]
    algorithm: Learner,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Learner {
    /// L#, with adaptive distinguishing sequences
    Lsharp,
    /// Angluin's L*
    Lstar,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let units = [("ms", SECOND / 1000), ("min", 60 * SECOND), ("s", SECOND), ("", SECOND)];
    let nanoseconds = units.iter().find_map(|(name, unit)| parse_decimal(text.strip_suffix(name)?.trim(), *unit));
    nanoseconds
        .filter(|&time| time > 0)
        .map(|time| Duration::from_nanos(time as u64))
        .ok_or("expected a time such as 500ms or 2s")
}

impl SystemArgs {
    pub fn name(&self) -> String {
        let model = || self.model.as_ref().map(|path| path.display().to_string());
        self.system.clone().or_else(model).unwrap_or_else(|| self.connect.join(", "))
    }

    /// The file that stands in for the system. `--system` takes one too.
    pub fn model_file(&self) -> Option<&Path> {
        let is_model = |path: &&Path| is_dot(path) && path.is_file();
        self.model.as_deref().or(self.system.as_deref().map(Path::new).filter(is_model))
    }

    pub fn checkpoint(&self) -> Option<&PathBuf> {
        self.checkpoint.as_ref()
    }

    pub fn systems(&self) -> anyhow::Result<Vec<Box<dyn System>>> {
        let jobs = self.jobs.map_or(self.connect.len().max(1), usize::from);
        ensure!(jobs >= self.connect.len(), "--jobs {jobs} would leave out some of the --connect addresses");
        let simulated = self.model_file().map(|path| anyhow::Ok(Simulated::new(&load_model(path)?)?)).transpose()?;
        let instance = |job| -> Box<dyn System> {
            let endpoint = match (&simulated, &self.system) {
                (Some(simulated), _) => return Box::new(simulated.clone()),
                (None, Some(line)) => Endpoint::Command { line: line.clone(), job },
                (None, None) => Endpoint::Socket(self.connect[job % self.connect.len()].clone()),
            };
            Box::new(Remote::new(endpoint, self.timeout))
        };
        Ok((0..jobs).map(instance).collect())
    }

    pub fn options(&self) -> Options {
        let algorithm = match self.algorithm {
            Learner::Lsharp => Algorithm::LSharp,
            Learner::Lstar => Algorithm::LStar,
        };
        let Self { budget, patience, seed, .. } = *self;
        let (extra_states, checkpoint) = (self.extra_states.map(u32::from), self.checkpoint.clone());
        Options { algorithm, extra_states, patience, budget, seed, checkpoint, ..Options::default() }
    }
}

#[derive(clap::Args)]
pub struct CheckingArgs {
    /// Write the runs that witness a verdict here, as RULE.RUN.jsonl, or RULE.2.RUN.jsonl beside a different one
    #[arg(long, value_name = "FOLDER", default_value = "witnesses")]
    witnesses: PathBuf,
    /// The most states that model checking may keep, usually at about 150 bytes each
    #[arg(long, value_name = "N", default_value_t = Control::MAX_STATES)]
    pub max_states: usize,
    #[command(flatten)]
    pub output: OutputArgs,
}

impl CheckingArgs {
    /// Writes the witnesses and the reports.
    pub fn finish(&self, findings: &Findings, title: &str) -> anyhow::Result<Outcome> {
        let (mut document, mut json, mut written, mut saved) =
            (findings.document(title), findings.json(), Vec::new(), Ok(()));
        for (rule, judgement) in findings.rules.iter().enumerate() {
            match save_witness(&self.witnesses, judgement) {
                Ok(paths) => {
                    for (index, path) in paths.iter().enumerate() {
                        json["rules"][rule]["witness"][index]["recording"] = path.display().to_string().into();
                        written.push(path.display().to_string());
                    }
                }
                Err(error) => saved = Err(error),
            }
        }
        if !written.is_empty() {
            document.sections.insert(1, Section::new("").facts([("recordings", written.join(", "))]));
        }
        findings.failures().for_each(console::error);
        self.output.emit(&document, &json).and(saved)?;
        Ok(findings.verdict().map_or(Outcome::Failed, Outcome::from))
    }
}

fn is_dot(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("dot") || extension == "gv")
}

pub fn load_model(path: &Path) -> anyhow::Result<Model> {
    const MAX_BYTES: u64 = 1 << 30;
    let (file, mut text) = (path.display().to_string(), String::new());
    let length = File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_string(&mut text));
    let length = length.with_context(|| format!("cannot read {file} as UTF-8 text"))?;
    ensure!((length as u64) < MAX_BYTES, "{file} is too large: a model may take up to 1 GiB");
    Ok(Model::parse(&file, &text)?)
}

/// Rules, a bad-prefix automaton or a HyperLTL formula, by the file's extension.
pub fn load_properties(path: &Path) -> anyhow::Result<Vec<Property>> {
    let (file, name) =
        (path.display().to_string(), path.file_stem().unwrap_or_default().to_string_lossy().replace('`', "'"));
    if is_dot(path) {
        return Ok(vec![Property::from_dot(&file, &name, &upheld::read_text(path)?)?]);
    }
    let is_formula = path.extension().is_some_and(|extension| extension == "hq");
    let spec =
        if is_formula { autohyper::formula(&file, &name, &upheld::read_text(path)?)? } else { Rules::load(path)?.spec };
    Ok(Property::all(&spec)?)
}

pub fn save_model(path: &Path, model: &Model) -> anyhow::Result<()> {
    output::write_file(path, |out| Ok(out.write_all(model.to_dot().as_bytes())?))
}

/// Shows the steps taken on a terminal, until it is dropped.
pub fn control(label: &str, max_states: usize) -> Control {
    let bar = console::Progress::new(label, None);
    let show = move |progress: Progress| match progress {
        Progress::Steps(steps) => bar.set(steps),
        Progress::Hypothesis(states) => bar.say(format!("steps; {}", count(states as usize, "state"))),
        Progress::Warning(warning) => console::warn(warning),
    };
    Control { progress: Arc::new(show), max_states, ..Control::default() }
}
