//! Rules that compare runs with each other.

use upheld_report::Witness;
use upheld_signal::{Severity, Verdict};
use upheld_spec::syntax::Rule;

use crate::{Error, Job, Result, Rules, Run};

/// The result of a rule with `forall runs`.
#[derive(Clone, Debug)]
pub struct AcrossRuns {
    pub name: String,
    pub severity: Severity,
    pub verdict: Verdict,
    /// What follows the verdict's name, such as `by a.csv and b.csv at step 3` or `: there is only one run`.
    pub note: String,
    pub witness: Option<Witness>,
    /// Why it could not be judged.
    pub error: Option<String>,
}

impl AcrossRuns {
    pub(super) fn new(rule: &Rule, verdict: Verdict, note: String) -> Self {
        Self { name: rule.name.text.clone(), severity: rule.severity, verdict, note, witness: None, error: None }
    }
}

/// Exactly one result for each such rule, whatever goes wrong.
pub(super) fn judge(job: &Job, rules: &Rules, runs: &[Run]) -> Vec<AcrossRuns> {
    let result = |rule| {
        judge_rule(job, rules, rule, runs).unwrap_or_else(|error| AcrossRuns {
            error: Some(error.to_string()),
            ..AcrossRuns::new(rule, Verdict::Inconclusive, String::new())
        })
    };
    rules.spec.rules.iter().filter(|rule| !rule.quantifiers.is_empty()).map(result).collect()
}

#[cfg(feature = "blackbox")]
fn judge_rule(job: &Job, rules: &Rules, rule: &Rule, runs: &[Run]) -> Result<AcrossRuns> {
    use upheld_blackbox::{Comparison, Control, Property, Samples, StepReader};
    use upheld_spec::syntax::Quantifier;

    let property = Property::new(&rules.spec, rule);
    let read = job.each(runs, |reader| {
        let steps = StepReader::new(&property, &*reader.catalogue(rules.spec.has_glob())?)?;
        let (samples, ending) = reader.fold(steps.query(), Samples::default, |all, batch| steps.push(all, batch))?;
        Ok((steps, samples, ending.complete))
    });
    let (mut comparison, mut failure) = (Comparison::new(&property), None);
    for (run, read) in runs.iter().zip(read) {
        match read {
            Ok((steps, samples, complete)) => comparison.add(&run.name, steps, samples, complete)?,
            Err(error) => _ = failure.get_or_insert(error.in_run(&run.name)),
        }
    }
    let judged = comparison.judge(&Control::default())?;
    // The readable runs can still prove a violation, but nothing else.
    if judged.verdict != Verdict::Violated || rule.quantifiers.iter().any(|(kind, _)| *kind == Quantifier::Exists) {
        failure.take().map_or(Ok(()), |failure| Err(Error::Refused(failure)))?;
    }
    if judged.verdict == Verdict::Upheld
        && let Some(reason) = super::across_staleness::find_stale_evidence(job, rules, rule, runs)?
    {
        return Ok(AcrossRuns::new(rule, Verdict::Inconclusive, format!(": {reason}")));
    }
    let causes = if judged.causes.is_empty() { String::new() } else { format!(": {}", judged.causes.join(", ")) };
    let (witness, note) = (judged.table(), judged.note + &causes);
    Ok(AcrossRuns { witness, error: failure, ..AcrossRuns::new(rule, judged.verdict, note) })
}

#[cfg(feature = "blackbox")]
impl From<upheld_blackbox::Error> for Error {
    fn from(error: upheld_blackbox::Error) -> Self {
        match error {
            upheld_blackbox::Error::Spec(diagnostics) => Self::Spec(diagnostics),
            upheld_blackbox::Error::Cancelled => Self::Cancelled,
            other => Self::Refused(other.to_string()),
        }
    }
}

#[cfg(not(feature = "blackbox"))]
fn judge_rule(_: &Job, _: &Rules, _: &Rule, _: &[Run]) -> Result<AcrossRuns> {
    Err(Error::Refused("rules across runs need a build with the `blackbox` feature".to_owned()))
}
