//! The rule language.
//!
//! [`parse`] reads text once. A [`Binder`] then resolves it against one run's catalogue, into a [`Program`]: one typed
//! graph in which equal subexpressions are one node, and the query for the fields that it reads. Each pass reports
//! all its errors at once, and neither sees a sample.

mod bind;
mod diagnostic;
mod parse;
pub mod program;
pub mod syntax;
mod units;

pub use bind::{Binder, MAX_NODES, bind, matches_glob, quote_literal, short_type};
pub use diagnostic::{Diagnostic, DiagnosticKind, Diagnostics, Place};
pub use parse::{MAX_DEPTH, MAX_SPEC_BYTES, parse, parse_expression, quote_name, quote_text, quote_topic};
pub use program::Program;
pub use syntax::Spec;
