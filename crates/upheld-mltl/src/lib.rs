//! Translates R2U2's spec languages, MLTL and C2PO, into upheld's own, so that one binder and one engine run them.
//!
//! ```
//! use upheld_mltl::{Dialect, translate};
//!
//! let translation = translate(Dialect::Mltl, "a.mltl", "a0 -> F[0,M] a1", Some(20))?;
//! assert_eq!(translation.text, "rule `0`: always (a0 -> eventually[0, 20] a1)\n");
//! # Ok::<(), upheld_mltl::Error>(())
//! ```

mod lower;
mod map;
mod operators;
mod parse;
mod phrase;
mod tokens;

use std::path::Path;

pub use map::parse_map;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// One formula on each line, over the atoms `a0`, `a1`, ...
    Mltl,
    C2po,
}

impl Dialect {
    /// By the file's extension.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "mltl" => Some(Self::Mltl),
            "c2po" => Some(Self::C2po),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Translation {
    /// An upheld spec with one `always` rule for each formula, named by its label or else by R2U2's number for it.
    pub text: String,
    /// The atoms of an MLTL spec, each with the column that it stands for in a trace that does not name it.
    pub atoms: Vec<(String, usize)>,
    /// It reads `TAU`, which changes even while the inputs hold.
    pub reads_step: bool,
}

/// R2U2 runs a contract as three formulas. The second is a rule, and the first and last are `let`s of these names.
pub fn contract_parts(contract: &str) -> [String; 2] {
    [format!("{contract} active"), format!("{contract} verified")]
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}:{column}: {message}")]
pub struct Error {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub message: String,
}

/// An error, by its offset in the text.
struct Fault(usize, String);

type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    fn located(self, file: &str, text: &str) -> Error {
        let before = &text[..self.0];
        let column = before.chars().rev().take_while(|&letter| letter != '\n').count() + 1;
        Error { file: file.to_owned(), line: before.matches('\n').count() + 1, column, message: self.1 }
    }
}

/// `mission_time` is the bound `M`. Without it, a `name` such as `fence.M2700.mltl` gives it, as in R2U2's own specs.
pub fn translate(dialect: Dialect, name: &str, text: &str, mission_time: Option<u64>) -> Result<Translation, Error> {
    let in_name = || name.rsplit('.').nth(1)?.strip_prefix('M')?.parse().ok();
    let text = text.trim_start_matches('\u{feff}');
    let items = parse::parse(dialect, text, mission_time.or_else(in_name));
    items.and_then(|items| lower::lower(dialect, &items)).map_err(|fault| fault.located(name, text))
}
