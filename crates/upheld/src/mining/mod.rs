//! From runs to summaries, and from summaries to rules.
//!
//! Each run is summarised by itself, so that can happen anywhere and in any order. The spec is the same.
//!
//! ```
//! use upheld::mining::{Search, Summary, mine};
//! use upheld::{Job, Run, recording::Recording};
//!
//! let table = Recording::from_bytes("drive.csv", b"time,gear\n0,2\n1,2\n2,2\n3,2\n4,2\n", &Default::default())?;
//! let summary = Job::default().summarize(&Search::default(), &[Run::new("drive", table)]).remove(0)?.summary;
//! let sent = summary.to_json();
//!
//! let spec = mine(&[Summary::from_json(&sent)?], 0.05)?.to_string();
//! assert!(spec.contains("rule gear: always gear == 2"));
//! # Ok::<(), upheld::Error>(())
//! ```

mod diff;
mod events;
mod pictures;
mod report;

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;

use rayon::prelude::*;
use upheld_mine::{Plan, Summarizer, Survey, Surveyor, subsample_batch};
use upheld_recording::{Cut, Ending, Event, Reading};
use upheld_signal::{Batch, Catalogue, Query};

pub use diff::Diff;
pub use report::document;
pub use upheld_mine::diff::BadRun;
pub use upheld_mine::{FlaggedRuns, Group, Mined, Pool, Rule, Search, Summary, UncoveredTopic, Validation, mine};

use crate::{Error, Job, Monitor, Reader, Result, Run};

/// What the files of summaries end in, when their names are not given.
pub const SUMMARY_EXTENSION: &str = "summary";

pub struct Summarized {
    pub summary: Summary,
    pub warnings: Vec<String>,
}

impl From<upheld_mine::Error> for Error {
    fn from(error: upheld_mine::Error) -> Self {
        match error {
            upheld_mine::Error::Spec(diagnostics) => Self::Spec(diagnostics),
            other => Self::Refused(other.to_string()),
        }
    }
}

/// As [`Run::find`], but a folder also stands for the summaries in it.
pub fn find_runs(arguments: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<Run> {
    let find = |argument: &Path| {
        let files = argument.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut summaries: Vec<_> = files.filter(|file| is_summary(file)).collect();
        summaries.sort();
        let mut runs = Run::find([argument]);
        runs.retain(|run| summaries.is_empty() || run.files().iter().any(|file| !summaries.contains(file)));
        runs.into_iter().chain(Run::find(summaries))
    };
    arguments.into_iter().flat_map(|argument| find(argument.as_ref())).collect()
}

/// Counts a run once that is given twice, and refuses a search whose topics none of the runs has. Also gives warnings.
pub fn distinct(search: &Search, summaries: Vec<Summary>) -> Result<(Vec<Summary>, Vec<String>)> {
    search.require_matches(summaries.iter())?;
    let (mut distinct, mut warnings) = (Vec::<Summary>::new(), Vec::new());
    let mut by_name = HashMap::<_, Vec<usize>>::new();
    for summary in summaries {
        let namesakes = by_name.entry(Path::new(&summary.source).file_name().map(ToOwned::to_owned)).or_default();
        if namesakes.iter().any(|&other| distinct[other].has_same_content(&summary)) {
            warnings.push(format!("{} is given twice, and counts once", summary.source));
        } else {
            namesakes.push(distinct.len());
            distinct.push(summary);
        }
    }
    Ok((distinct, warnings))
}

fn is_summary(path: &Path) -> bool {
    let mut start = [0; Summary::MAGIC_LENGTH];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && Summary::has_magic(&start)
}

fn summary_file(run: &Run) -> Option<&Path> {
    run.files().first().map(|file| &**file).filter(|file| is_summary(file))
}

impl Job {
    /// Summarises each run that [`Job::resolve_runs`] gives, in parallel. A run that is the file of a summary is read as it is.
    pub fn summarize(&self, search: &Search, runs: &[Run]) -> Vec<Result<Summarized>> {
        let runs = &self.resolve_runs(runs, None).runs[..];
        let load = |run: &Run| summary_file(run).map(|file| self.load_summary(search, run, file));
        let loaded: Vec<_> =
            if runs.len() > 1 { runs.par_iter().map(load).collect() } else { runs.iter().map(load).collect() };
        let recordings: Vec<_> =
            runs.iter().zip(&loaded).filter(|(_, loaded)| loaded.is_none()).map(|(run, _)| run.clone()).collect();
        let mut fresh = self.each(&recordings, |reader| summarize(reader, search, false)).into_iter();
        loaded.into_iter().filter_map(|loaded| loaded.or_else(|| fresh.next())).collect()
    }

    fn load_summary(&self, search: &Search, run: &Run, file: &Path) -> Result<Summarized> {
        if self.options.cut != Cut::default() || Path::new(&run.name) != file {
            return Err(Error::Refused("a summary cannot be cut; cut the run when you summarize it".to_owned()));
        }
        let mut summary = Summary::from_json(&std::fs::read_to_string(file)?)?;
        summary.apply_search(search)?;
        Ok(Summarized { summary, warnings: Vec::new() })
    }
}

/// A diff needs the history of a bad run, and not its pairings.
fn summarize(reader: &Reader, search: &Search, is_bad: bool) -> Result<Summarized> {
    let catalogue = reader.catalogue(search.with.as_ref().is_some_and(upheld_spec::Spec::has_glob))?;
    let mut plan = plan(reader, &catalogue, search)?;
    plan.keeps_history = is_bad;
    if let Some(share) = search.sample.filter(|share| *share < 1.0) {
        let (sample, _) = fold(reader, &catalogue, &plan, Some(share))?;
        plan.remove_refuted(&sample);
    }
    let (mut summary, Ending { mut warnings, damage, .. }) = fold(reader, &catalogue, &plan, None)?;
    summary.is_cut = reader.recording.is_cut();
    if !is_bad {
        summary.pairings = events::pairings(reader, &plan, search)?;
    }
    warnings.extend(damage.first().map(|damage| format!("only the intact part is mined: {damage}")));
    Ok(Summarized { summary, warnings })
}

/// Reads the run's first messages, for as long as the plan has questions about them.
fn plan(reader: &Reader, catalogue: &Catalogue, search: &Search) -> Result<Plan> {
    let mut survey = Survey::default();
    loop {
        let plan = Plan::new(catalogue, search, &mut survey)?;
        let Some(mut surveyor) = survey.create_surveyor(&plan, catalogue)? else { return Ok(plan) };
        peek(reader, &surveyor.query().clone(), &mut surveyor, Surveyor::push, Surveyor::restart)?;
        survey.add_results(surveyor);
    }
}

/// Reads the start of a run, until `push` says that it has seen enough.
fn peek<S>(
    reader: &Reader,
    query: &Query,
    state: &mut S,
    push: fn(&mut S, &Batch) -> bool,
    restart: fn(&mut S),
) -> Result<()> {
    reader.recording.read(query, Reading::default(), |event| {
        match event {
            Event::Batch(batch) if push(state, batch) => return ControlFlow::Break(()),
            Event::Restart => restart(state),
            _ => {}
        }
        ControlFlow::Continue(())
    })?;
    Ok(())
}

fn fold(reader: &Reader, catalogue: &Catalogue, plan: &Plan, share: Option<f64>) -> Result<(Summary, Ending)> {
    let (tapped, begin) = (plan.bind(catalogue)?, |tapped| Summarizer::new(plan, tapped));
    let (_, summarizer, ending) = match share {
        None => reader.monitor(&tapped.program, || begin(&tapped), Summarizer::observe)?,
        Some(share) => {
            let push = |(monitor, summarizer): &mut (Monitor, Summarizer), batch: &Batch| {
                let batch = subsample_batch(batch, share);
                monitor.push(&batch);
                summarizer.observe(monitor, &batch);
            };
            let begin = || (Monitor::new(&tapped.program), begin(&tapped));
            let ((monitor, summarizer), ending) = reader.fold(&tapped.program.query, begin, push)?;
            (monitor, summarizer, ending)
        }
    };
    Ok((summarizer.finish(reader.name, ending.complete)?, ending))
}
