//! The native part of the Python package: conversions around the library, and no logic of its own.

mod arm;
mod blackbox;
mod checking;
mod errors;
mod eval;
mod frame;
mod mining;
mod monitor;
mod report;
mod runs;
mod work;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        arm::verify_arm,
        blackbox::{learn, probe},
        checking::{Rules, check, inspect, tally},
        errors::{BlackBoxError, RecordingError, SpecError, UpheldError},
        eval::eval,
        mining::{Mined, Search, examine, summarize},
        monitor::{Decision, Monitor},
        report::Report,
        runs::{Reading, find_runs, join_split_parts, list_probed_files},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and gives its exit code.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> PyResult<u8> {
        py.detach(|| crate::work::with_live_threads(|| upheld_cli::main(arguments)))
    }
}
