//! Reads and runs nfer specs, with the meaning that nfer 1.8 gives them.
//!
//! ```text
//! text ──► parse ──► check, lower ──► rules with at most two sides ──► apply, in order ──► intervals
//! ```
//!
//! nfer tries every pair of intervals. Here a rule's equalities pick a bucket and its bounds on time a range within it,
//! so the usual rule costs n log n. A rule whose `where` gives neither still tries every pair that could be minimal.

mod apply;
mod check;
mod compile;
mod engine;
mod expression;
mod interval;
mod join;
mod lex;
mod load;
mod lower;
mod minimal;
mod notes;
mod parse;
mod syntax;

pub use compile::Spec;
pub use engine::{Found, Run, Selection};
pub use interval::Datum;
pub use load::Reading;

/// The rules would give more than can be held, or would never finish.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Limit(String);
