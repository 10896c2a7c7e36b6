//! Mining and diffing, in the steps that a cluster can share out. Summaries and examined runs travel as JSON.

use std::path::PathBuf;

use pyo3::prelude::*;
use upheld::mining::{self, BadRun, Diff, Summary};
use upheld::{Error, Run};

use crate::checking::Rules;
use crate::errors::{raised, raised_in, warn};
use crate::report::Report;
use crate::runs::{Reading, Source, recordings};
use crate::work::interruptible;

#[pyclass(frozen, module = "upheld._native")]
pub struct Search(mining::Search);

#[pymethods]
impl Search {
    #[new]
    #[pyo3(signature = (*, topics=Vec::new(), exclude=Vec::new(), lets=None, per=None, epsilon=None, pool=None, eigenvalues=false, sample=None))]
    #[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
    fn new(
        topics: Vec<String>,
        exclude: Vec<String>,
        lets: Option<&Rules>,
        per: Option<String>,
        epsilon: Option<f64>,
        pool: Option<&str>,
        eigenvalues: bool,
        sample: Option<f64>,
    ) -> PyResult<Self> {
        let (with, pool) = (lets.map(|rules| rules.0.spec.clone()), pool.map(str::parse).transpose().map_err(raised)?);
        Ok(Self(mining::Search { topics, excluded: exclude, with, per, epsilon, pool, eigenvalues, sample }))
    }
}

fn runs_or_summaries(path: PathBuf) -> Vec<Run> {
    mining::find_runs([path])
}

#[pyfunction]
pub fn summarize(py: Python<'_>, sources: Vec<Source>, search: &Search, reading: &Reading) -> PyResult<Vec<String>> {
    let runs = reading.resolve_runs(py, sources, None, runs_or_summaries)?.runs;
    let summaries = reading.work(py, |job| job.summarize(&search.0, &runs))?;
    let told = runs.iter().zip(summaries).map(|(run, summarized)| {
        let summarized = summarized.map_err(|error| raised_in(&run.name, &error))?;
        warn(py, &run.name, &summarized.warnings).map(|()| summarized.summary.to_json())
    });
    told.collect()
}

/// Each bad run's name, and either what was found in it or why nothing was.
type Examined = (String, Option<String>, Option<String>);

#[pyfunction]
pub fn examine(
    py: Python<'_>,
    spec: &str,
    sources: Vec<Source>,
    search: &Search,
    reading: &Reading,
) -> PyResult<Vec<Examined>> {
    let runs = reading.resolve_runs(py, sources, None, recordings)?.runs;
    let found = reading.work(py, |job| job.examine(&search.0, spec, &runs))?.map_err(raised)?;
    let told = runs.into_iter().zip(found).map(|(run, found)| match found {
        Ok(found) => (run.name, Some(found.to_json()), None),
        Err(error) => (run.name, None, Some(error.to_string())),
    });
    Ok(told.collect())
}

#[pyclass(frozen, module = "upheld._native")]
pub struct Mined(mining::Mined);

#[pymethods]
impl Mined {
    #[new]
    fn new(py: Python<'_>, summaries: Vec<String>, search: &Search, false_alarms: f64) -> PyResult<Self> {
        let mine = |_| {
            let summaries = summaries.iter().map(|summary| Summary::from_json(summary)).collect::<Result<_, _>>()?;
            let (summaries, warnings) = mining::distinct(&search.0, summaries)?;
            Ok::<_, Error>((mining::mine(&summaries, false_alarms)?, warnings))
        };
        let (mined, mut warnings) = interruptible(py, mine)?.map_err(raised)?;
        warnings.extend(mined.warnings());
        warn(py, "mining", &warnings)?;
        Ok(Self(mined))
    }

    #[getter]
    fn spec(&self) -> String {
        upheld::output::append_checksum(&self.0.to_string())
    }

    fn report(&self) -> Report {
        Report::new(mining::document(&self.0, "the spec"), serde_json::json!(self.0))
    }

    fn save(&self, path: PathBuf, force: bool) -> PyResult<()> {
        Ok(upheld::output::save_mined_spec(&path, &self.0.to_string(), force)?)
    }

    fn diff(&self, examined: Vec<Examined>) -> Report {
        let read = |(name, found, error): Examined| {
            let found = found.ok_or_else(|| Error::Refused(error.unwrap_or_default()));
            (name, found.and_then(|found| Ok(BadRun::from_json(&found)?)))
        };
        let diff = Diff::new(&self.0, examined.into_iter().map(read));
        Report::new(diff.document(false), diff.json())
    }
}
