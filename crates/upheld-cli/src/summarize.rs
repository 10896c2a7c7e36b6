//! `upheld summarize`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use rayon::prelude::*;
use serde_json::json;
use upheld::Run;
use upheld::mining::{SUMMARY_EXTENSION, Summary};
use upheld::output::OutputKind;
use upheld_report::{Cell, Document, Section, Table, count};

use crate::Outcome;
use crate::output::{self, OutputArgs};
use crate::runs::RunArgs;
use crate::search::SearchArgs;

#[derive(clap::Args)]
#[command(mut_arg("junit", output::without_verdicts))]
pub struct Args {
    /// Recordings, or folders of them
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// The summary's file, or for several runs a folder
    #[arg(short, long = "output", value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    reading: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let (search, runs) = (args.search.search()?, args.reading.resolve_runs(&Run::find(&args.runs), None)?.runs);
    let files = files(&runs, &args.out)?;
    let inputs = runs.iter().flat_map(Run::files).chain(&args.search.with);
    args.output.validate_paths(inputs, files.iter().map(|path| (Some(path), OutputKind::Summary)))?;

    let summaries = args.search.summarize(&search, args.reading.job("Summarizing")?, &runs)?;
    if summaries.iter().all(Option::is_some) {
        search.require_matches(summaries.iter().flatten())?;
    }
    let done: Vec<_> =
        summaries.iter().zip(&files).filter_map(|(summary, path)| Some((summary.as_ref()?, path))).collect();
    save(&done)?;
    let (mut table, mut written) = (Table::new(["Run", "Signals", "Summary"]), Vec::new());
    for (summary, path) in done {
        let (source, signals, path) = (&*summary.source, summary.signal_count(), path.display().to_string());
        table.push([source.into(), signals.into(), Cell::from(&*path)]);
        written.push(json!({"source": source, "complete": summary.complete, "signals": signals, "summary": path}));
    }
    let document = Document::new("Summaries")
        .summary(format!("summarized {}", count(written.len(), "run")))
        .with(Section::new("").with(table));
    args.output.emit(&document, &json!({"runs": written}))?;
    Ok(if written.len() == runs.len() { Outcome::Done } else { Outcome::Failed })
}

/// Each file waits for the disk, so many are written at once. One that fails stops no other.
fn save(summaries: &[(&Summary, &PathBuf)]) -> anyhow::Result<()> {
    const WRITERS: usize = 32;
    let writers = rayon::ThreadPoolBuilder::new().num_threads(summaries.len().clamp(1, WRITERS)).build()?;
    let write = |(summary, path): &(&Summary, &PathBuf)| output::write_text(path, &summary.to_json());
    writers.install(|| summaries.par_iter().with_max_len(1).map(write).reduce(|| Ok(()), Result::and))
}

/// In a folder, each summary is named after its run.
fn files(runs: &[Run], out: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if runs.len() == 1 && !out.is_dir() && !out.to_string_lossy().ends_with('/') {
        return Ok(vec![out.to_owned()]);
    }
    ensure!(!out.is_file(), "there are {} runs, so {} must be a folder", runs.len(), out.display());
    std::fs::create_dir_all(out)?;
    let last_parts = |run: &Run, count| {
        let parts: Vec<_> =
            Path::new(&run.name).components().filter(|part| matches!(part, std::path::Component::Normal(_))).collect();
        parts[parts.len().saturating_sub(count)..]
            .iter()
            .map(|part| part.as_os_str().to_string_lossy())
            .collect::<Vec<_>>()
            .join("-")
    };
    let are_distinct = |count: &usize| {
        runs.iter().map(|run| last_parts(run, *count)).collect::<std::collections::HashSet<_>>().len() == runs.len()
    };
    let count = (1..16).find(are_distinct).unwrap_or(1);
    Ok(runs.iter().map(|run| out.join(format!("{}.{SUMMARY_EXTENSION}", last_parts(run, count)))).collect())
}
