//! Why a job could not be done.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A scenario, a file that it names, or an option is wrong.
    #[error("{0}")]
    Invalid(String),
    #[error("{0} overflows 32 bits")]
    Overflow(&'static str),
    #[error("the controller failed: {0}")]
    Controller(String),
}

macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Invalid(format!($($message)*)) };
}

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid!($($message)*).into());
        }
    };
}

pub(crate) use {invalid, require};
