//! Learning, conformance testing and model checking, over numbered inputs and outputs.
//!
//! Nothing here does I/O. A [`Teacher`] puts queries to a system and keeps every answer in a [`Tree`]. The [`learn`]ers
//! turn that tree into a [`Machine`], [`conformance`] looks for a difference between the machine and the system, and
//! [`check`] decides properties of several runs at once.

pub mod check;
pub mod conformance;
pub mod learn;
mod machine;
mod numbering;
mod query;
mod tree;

pub use machine::{Input, Machine, Output, REFUSED, State};
pub use numbering::Numbering;
pub use query::{Interrupted, Query, Run, Teacher};
pub use tree::{Node, Tree};
