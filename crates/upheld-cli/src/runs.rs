//! The options of every command that reads runs.

use std::fmt::Display;
use std::ops::ControlFlow;

use upheld::{Job, ResolvedRuns, Rules, Run, SkippedFile};
use upheld_recording::{Cut, Options, time_unit};

use crate::console::{self, Progress};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Reading runs")]
pub struct RunArgs {
    /// Skip the beginning of every run, such as 5s. RUN@5s..20s cuts one run
    #[arg(long, value_name = "TIME")]
    pub from: Option<String>,
    /// Stop every run this long after its start
    #[arg(long, value_name = "TIME")]
    pub to: Option<String>,
    /// A table's time column
    #[arg(long, value_name = "NAME")]
    pub time_column: Option<String>,
    /// The unit of a table's time column: s, ms, us, ns, or d for days
    #[arg(long, value_name = "UNIT")]
    pub time_unit: Option<String>,
    /// The columns of a table that has no header
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    pub columns: Option<Vec<String>>,
    /// The column that splits a table's rows into one topic per value
    #[arg(long, value_name = "NAME")]
    pub event_column: Option<String>,
    /// The column that splits a table into one run per value [default: episode_index]
    #[arg(long, value_name = "NAME")]
    pub run_column: Option<String>,
    /// A regular expression whose named groups are the columns of a text log
    #[arg(long, value_name = "REGEX")]
    pub pattern: Option<String>,
    /// A folder of message definitions, for recordings that lack their own
    #[arg(long, value_name = "FOLDER")]
    pub msg_path: Vec<std::path::PathBuf>,
}

impl RunArgs {
    pub fn options(&self) -> anyhow::Result<Options> {
        Ok(Options {
            cut: Cut::parse(self.from.as_deref(), self.to.as_deref())?,
            time_column: self.time_column.clone(),
            time_unit: self.time_unit.as_deref().map(time_unit).transpose()?,
            columns: self.columns.clone(),
            event_column: self.event_column.clone(),
            run_column: self.run_column.clone(),
            pattern: self.pattern.clone(),
            msg_paths: self.msg_path.clone(),
            ..Options::default()
        })
    }

    pub fn resolve_runs(&self, runs: &[Run], rules: Option<&Rules>) -> anyhow::Result<ResolvedRuns> {
        Ok(resolve_runs(&Job::new(self.options()?), runs, rules))
    }

    /// A job with a progress bar. Drop it before printing, to clear the bar.
    pub fn job(&self, label: &str) -> anyhow::Result<Job> {
        const STEPS: u64 = 1000;
        let bar = Progress::new(label, Some(STEPS));
        Ok(Job::new(self.options()?).with_progress(move |share| {
            bar.set((share * STEPS as f64) as u64);
            ControlFlow::Continue(())
        }))
    }
}

/// As [`Job::resolve_runs`], and it names the skipped files on standard error.
pub fn resolve_runs(job: &Job, runs: &[Run], rules: Option<&Rules>) -> ResolvedRuns {
    let resolved = job.resolve_runs(runs, rules);
    SkippedFile::describe_all(&resolved.skipped).into_iter().for_each(console::warn);
    resolved
}

/// An error that names the run that it is about.
pub fn failure(run: &str, error: impl Display) -> anyhow::Error {
    match error.to_string() {
        diagnostics if diagnostics.starts_with("error") => anyhow::anyhow!("{diagnostics}\nnote: in {run}"),
        message => anyhow::anyhow!("{run}: {message}"),
    }
}

/// Prints why each of some runs failed. Those that fail in the same way share one message.
pub fn print_failures<'a>(failures: impl IntoIterator<Item = (&'a String, &'a upheld::Error)>) {
    let mut alike: Vec<(String, &str, usize)> = Vec::new();
    for (run, error) in failures {
        let error = error.to_string();
        match alike.iter_mut().find(|(known, ..)| *known == error) {
            Some((.., others)) => *others += 1,
            None => alike.push((error, run, 0)),
        }
    }
    for (error, first, others) in alike {
        let others = (others > 0).then(|| format!(" and {}", upheld_report::count(others, "other run")));
        console::error(failure(&format!("{first}{}", others.unwrap_or_default()), error));
    }
}

pub fn warn(run: &str, warnings: &[impl Display]) {
    warnings.iter().for_each(|warning| console::warn(format_args!("{run}: {warning}")));
}
