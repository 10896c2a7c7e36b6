//! The parser, the binder and the engine together, from rule text to verdicts.

mod expressions;
mod intervals;
mod naive;
mod support;
