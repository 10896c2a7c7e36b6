//! The naive evaluator: the definitions of the rule language, applied at every single instant of a small trace.
//!
//! It shares nothing with the parser, the binder or the monitor, so that it can be held against all three. A
//! [`Formula`] prints as rule text for that. It takes time in proportion to the trace's ticks times its windows.

mod evaluate;
mod formula;
mod random;
mod terms;
mod trace;

pub use evaluate::Evaluator;
pub use formula::{Aggregate, Binary, Formula, Relation, Steps, Term, Unary, Window};
pub use random::Generator;
pub use trace::Trace;
