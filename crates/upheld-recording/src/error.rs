//! Why a run could not be read or written.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The message does not name the run: whoever prints it puts the run's name in front.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    /// The bytes are not what the format allows.
    #[error("at byte {offset}: {what}")]
    Malformed { offset: u64, what: String },
    /// Anything else, with what to try.
    #[error("{0}")]
    Refused(String),
    /// The sink wants no more messages. A format passes this up, and it never leaves the crate.
    #[error("the reading was stopped")]
    Stopped,
    /// The rest of the file is not part of this run. A format passes this up, and it never leaves the crate.
    #[error("the run has ended")]
    EndOfRun,
}

impl Error {
    pub(crate) fn at(offset: u64, what: impl Display) -> Self {
        Self::Malformed { offset, what: what.to_string() }
    }

    pub(crate) fn refused(why: impl Display) -> Self {
        Self::Refused(why.to_string())
    }
}
