//! Specs, `inspect` and `check`.

use std::path::PathBuf;

use pyo3::prelude::*;
use upheld::report::Status;
use upheld::{Check, Extras, ResolvedRuns};

use crate::errors::{raised, raised_in, warn};
use crate::report::Report;
use crate::runs::{Reading, Source, recordings};

#[pyclass(frozen, module = "upheld._native")]
pub struct Rules(pub upheld::Rules);

#[pymethods]
impl Rules {
    #[new]
    fn new(name: &str, text: &str) -> PyResult<Self> {
        upheld::Rules::parse(name, text).map(Self).map_err(raised)
    }

    /// The text of a spec's file.
    #[staticmethod]
    fn read(path: PathBuf) -> PyResult<String> {
        upheld::read_text(&path).map_err(raised)
    }

    #[getter]
    fn is_across_runs(&self) -> bool {
        self.0.spec.rules.iter().any(|rule| !rule.quantifiers.is_empty())
    }
}

#[pyfunction]
pub fn inspect(py: Python<'_>, source: Source, reading: &Reading) -> PyResult<Report> {
    let run = reading.single(source, false)?;
    let found = reading.work(py, |job| job.inspect(&run))?.map_err(|error| raised_in(&run.name, &error))?;
    Ok(Report::new(upheld::inspect::document(&run.name, &found, false), upheld::inspect::json(&run.name, &found)))
}

/// With `raises`, a run that cannot be judged is an exception and no entry of the report.
#[pyfunction]
pub fn check(
    py: Python<'_>,
    rules: &Rules,
    sources: Vec<Source>,
    reading: &Reading,
    robustness: bool,
    pictures: bool,
    raises: bool,
) -> PyResult<Report> {
    let ResolvedRuns { runs, skipped } = reading.resolve_runs(py, sources, Some(&rules.0), recordings)?;
    let check = reading.work(py, |job| job.check(&rules.0, &runs, Extras { robustness, pictures }))?;
    let check = Check { skipped, ..check };
    if let [run] = &check.runs[..]
        && let (Err(error), true) = (&run.judged, raises)
    {
        return Err(raised_in(&run.name, error));
    }
    for run in &check.runs {
        run.judged.iter().try_for_each(|judged| warn(py, &run.name, &judged.ending.warnings))?;
    }
    Ok(Report::new(check.document(false), &check))
}

/// The worst of some runs' verdicts, and how many there are of each.
#[pyfunction]
pub fn tally(verdicts: Vec<String>) -> (&'static str, String) {
    let judged = [Status::Upheld, Status::Inconclusive, Status::Violated];
    let status = |name: &String| judged.into_iter().find(|status| status.name() == name).unwrap_or(Status::Error);
    (verdicts.iter().map(status).max().unwrap_or(Status::Error).name(), Status::tally(verdicts.iter().map(status)))
}
