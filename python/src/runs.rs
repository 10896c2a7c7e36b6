//! Runs, and how to read them.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use upheld::recording::{Cut, Options, Recording};
use upheld::{Job, ResolvedRuns, Run, SkippedFile};

use crate::checking::Rules;
use crate::errors::{raised, raised_in, warn};
use crate::frame::Frame;
use crate::work::interruptible;

#[pyclass(frozen, module = "upheld._native")]
pub struct Reading(Options);

#[derive(FromPyObject)]
pub enum Source {
    Path(PathBuf),
    /// A copy of a run or of several files of one directory, and what reports call the first run.
    Fetched(PathBuf, String),
    /// A run, and the files that it was found to have. The first part of a split bag does not name the others.
    Parts(PathBuf, String, Vec<PathBuf>),
    Frame(Frame),
}

#[pymethods]
impl Reading {
    #[new]
    #[pyo3(signature = (*, start=None, end=None, time_column=None, time_unit=None, columns=None, event_column=None, run_column=None, pattern=None, msg_path=Vec::new()))]
    #[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
    fn new(
        start: Option<&str>,
        end: Option<&str>,
        time_column: Option<String>,
        time_unit: Option<&str>,
        columns: Option<Vec<String>>,
        event_column: Option<String>,
        run_column: Option<String>,
        pattern: Option<String>,
        msg_path: Vec<PathBuf>,
    ) -> PyResult<Self> {
        let cut = Cut::parse(start, end).map_err(raised)?;
        let time_unit = time_unit.map(upheld::recording::time_unit).transpose().map_err(raised)?;
        Ok(Self(Options {
            cut,
            time_column,
            time_unit,
            columns,
            event_column,
            run_column,
            pattern,
            msg_paths: msg_path,
            ..Options::default()
        }))
    }
}

impl Reading {
    /// The runs that `sources` turn out to be. Skipped files are named in a warning.
    pub fn resolve_runs(
        &self,
        py: Python<'_>,
        sources: Vec<Source>,
        rules: Option<&upheld::Rules>,
        find: fn(PathBuf) -> Vec<Run>,
    ) -> PyResult<ResolvedRuns> {
        let runs = self.runs(sources, rules.is_some_and(|rules| rules.count_rows), find)?;
        let resolved = self.work(py, |job| job.resolve_runs(&runs, rules))?;
        warn(py, "reading", &SkippedFile::describe_all(&resolved.skipped))?;
        Ok(resolved)
    }

    fn runs(&self, sources: Vec<Source>, count_rows: bool, find: fn(PathBuf) -> Vec<Run>) -> PyResult<Vec<Run>> {
        let options = Options { count_rows, ..self.0.clone() };
        let mut runs = Vec::new();
        for source in sources {
            match source {
                Source::Path(path) => runs.extend(find(path)),
                Source::Fetched(path, name) => {
                    let mut found = recordings(path.clone());
                    if let [run] = &mut found[..] {
                        run.name = name;
                    } else {
                        // The copy is a directory. `name` is that directory, or the first file in it.
                        let is_directory_name = Path::new(&name).file_name() == path.file_name();
                        let parent = name.rsplit_once('/').map_or("", |(parent, _)| parent);
                        for run in &mut found {
                            let segments: Vec<_> =
                                run.name.rsplit('/').take(1 + usize::from(is_directory_name)).collect();
                            run.name =
                                segments.iter().rfold(parent.to_owned(), |url, segment| format!("{url}/{segment}"));
                        }
                    }
                    runs.extend(found);
                }
                Source::Parts(path, name, files) => {
                    let found = upheld::recording::find_runs(path).map_err(|error| raised_in(&name, &error.into()))?;
                    runs.push(upheld::recording::Run { name, files, ..found[0].clone() }.into());
                }
                Source::Frame(frame) => {
                    let name = frame.name.clone();
                    let recording =
                        Recording::from_table(frame, &options).map_err(|error| raised_in(&name, &error.into()))?;
                    runs.push(Run::new(name, recording));
                }
            }
        }
        Ok(runs)
    }

    pub fn single(&self, source: Source, count_rows: bool) -> PyResult<Run> {
        match source {
            Source::Path(path) => Run::single(path).map_err(raised),
            other => Ok(self.runs(vec![other], count_rows, recordings)?.remove(0)),
        }
    }

    pub fn work<T: Send>(&self, py: Python<'_>, work: impl FnOnce(Job) -> T + Send) -> PyResult<T> {
        interruptible(py, |interrupt| work(Job::new(self.0.clone()).with_progress(move |_| interrupt.flow())))
    }
}

pub fn recordings(path: PathBuf) -> Vec<Run> {
    Run::find([path])
}

/// The name and the files of each run, and the warnings about skipped files.
type Listing = (Vec<(String, Vec<PathBuf>)>, Vec<String>);

/// The runs that a path stands for. A table is not yet split by its run column.
#[pyfunction]
pub fn find_runs(py: Python<'_>, path: PathBuf, reading: &Reading, rules: Option<&Rules>) -> Listing {
    let rules = rules.map(|rules| &rules.0);
    let options = rules.map_or_else(|| reading.0.clone(), |rules| rules.reading(&reading.0));
    let ResolvedRuns { runs, skipped } = py.detach(|| Run::classify_other_files(&recordings(path), rules, &options));
    (runs.iter().map(|run| (run.name.clone(), run.files().to_vec())).collect(), SkippedFile::describe_all(&skipped))
}

/// The files of a directory whose first bytes `find_runs` needs, besides their names.
#[pyfunction]
pub fn list_probed_files(directory: PathBuf) -> PyResult<Vec<PathBuf>> {
    let discovery = upheld::recording::discover_runs(directory).map_err(raised)?;
    let candidates = discovery.other_files.into_iter().filter(|other| other.skip_reason.is_none());
    let mut files: Vec<_> = candidates.flat_map(|other| other.run.files).collect();
    // The first run shows which columns the others have.
    let reference = discovery.runs.into_iter().next().filter(|run| !files.is_empty() && run.files.len() == 1);
    files.extend(reference.into_iter().flat_map(|run| run.files));
    Ok(files)
}

/// The split bags among files that were named one by one.
#[pyfunction]
pub fn join_split_parts(paths: Vec<PathBuf>) -> Vec<Vec<PathBuf>> {
    upheld::recording::join_split_parts(paths.iter().map(PathBuf::as_path))
}
