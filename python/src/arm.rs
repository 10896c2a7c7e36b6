//! Verifying an arm scenario.

use std::path::PathBuf;

use pyo3::prelude::*;
use upheld_arm::{Options, Scenario};

use crate::errors::UpheldError;
use crate::report::Report;
use crate::work::interruptible;

#[pyfunction]
pub fn verify_arm(
    py: Python<'_>,
    path: PathBuf,
    settings: Vec<(String, String)>,
    sampled: bool,
    all: bool,
    memory_limit: Option<usize>,
) -> PyResult<Report> {
    let report = interruptible(py, |interrupt| {
        let (scenario, memory_limit) =
            (Scenario::load(&path, &settings)?, memory_limit.unwrap_or(Options::default().memory_limit));
        let found =
            upheld_arm::verify(&scenario, Options { sampled, all, memory_limit, progress: &|_| interrupt.flow() })?;
        upheld_arm::Result::Ok(Report::new(
            found.document(&path.display().to_string(), &scenario),
            found.json(&scenario),
        ))
    })?;
    report.map_err(|error| UpheldError::new_err(error.to_string()))
}
