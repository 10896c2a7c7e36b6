//! Models and formulas as text.

pub mod autohyper;
pub(crate) mod dot;
mod labels;
mod machines;
