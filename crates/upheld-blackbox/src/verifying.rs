//! Checking rules on a known model.

use upheld_signal::Verdict;

use crate::rules::{Horizon, judge};
use crate::{Control, Error, Findings, Model, Property, Result};

/// Judges each rule on the infinite runs of `model`. A rule may be a liveness property, and may alternate
/// `forall` and `exists` once.
pub fn verify(properties: &[Property], model: &Model, control: &Control) -> Result<Findings> {
    let judge = |property: &Property| match judge(property, model, Horizon::Infinite, control) {
        Err(Error::Limit(reason)) => Ok(property.judgement(Verdict::Inconclusive, format!(": {reason}"))),
        judged => judged,
    };
    let rules = properties.iter().map(judge).collect::<Result<_>>()?;
    Ok(Findings { rules, model: Some(model.clone()), learned: None, errors: Vec::new() })
}
