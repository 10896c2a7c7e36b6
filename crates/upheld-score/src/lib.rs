//! Benchmarks with known verdicts, and the scores of any monitor on them, after Rozier (2017).
//!
//! The verdicts come from the naive evaluator, so upheld's own engine is scored as any other.

mod benchmark;
mod requirement;
mod scores;
mod trial;

pub use benchmark::{Benchmark, Known, MAX_STEPS, random_inputs};
pub use requirement::{Requirement, Tense};
pub use scores::{Answer, Scores, Wrong};
pub use trial::{Trial, run_trial};
