//! Why a job, or one run of it, could not be done.

use upheld_spec::Diagnostics;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error about a run does not name it: [`Error::in_run`] does.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The rules are malformed, or do not fit the run.
    #[error(transparent)]
    Spec(#[from] Diagnostics),
    #[error(transparent)]
    Mltl(#[from] upheld_mltl::Error),
    #[error(transparent)]
    Recording(#[from] upheld_recording::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Anything else, with what to try.
    #[error("{0}")]
    Refused(String),
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// The message, with the name of the run that it is about.
    pub fn in_run(&self, run: &str) -> String {
        if matches!(self, Self::Spec(_)) { format!("{self}\nnote: in {run}") } else { format!("{run}: {self}") }
    }
}
