//! Mines the rules that a set of runs upholds.
//!
//! 1. A [`Plan`] lists the signals to observe in a run, as expressions of the rule language.
//! 2. A [`Summarizer`] taps them in the monitor, and folds their samples into a [`Summary`]. Mining therefore sees
//!    exactly the values that checking will.
//! 3. [`mine`] proposes typed rule templates from the summaries, calibrates their bounds by cross-validating the whole
//!    proposal, and prints them as a spec.
//! 4. [`diff`] ranks the rules that other runs violate.

mod calibration;
mod dataset;
pub mod diff;
mod error;
pub mod events;
mod expression;
mod families;
mod names;
mod numbers;
mod options;
mod output;
mod plan;
mod range;
mod relations;
mod summary;
mod templates;

pub use calibration::{FlaggedRuns, Validation};
pub use error::{Error, Result};
pub use expression::Expression;
pub use options::{Pool, Search};
pub use output::{Group, Mined, Rule, SubswarmMap, UncoveredTopic};
pub use plan::{Plan, Survey, Surveyor, subsample_batch};
pub use range::Range;
pub use summary::{BoundPlan, Summarizer, Summary};

/// The fewest samples that support a pattern in one run. From here on, the paper's confidence of 1 − 1/n² is 95%.
const MIN_SUPPORT: u64 = 5;

/// The rules that all the runs uphold, with bounds that should flag the fraction `false_alarm_rate` of new good runs.
///
/// # Errors
///
/// If `false_alarm_rate` is out of range, the summaries have different settings, or no pattern holds in all of them.
pub fn mine(summaries: &[Summary], false_alarm_rate: f64) -> Result<Mined> {
    if !(1e-6..=0.5).contains(&false_alarm_rate) {
        return Err(Error::InvalidOption {
            name: "false-alarm rate",
            expected: "from 0.0001% to 50%",
            value: false_alarm_rate,
        });
    }
    let dataset = dataset::Dataset::new(summaries)?;
    let calibration = calibration::calibrate(&dataset, false_alarm_rate);
    output::assemble_spec(&dataset, &calibration)
}
