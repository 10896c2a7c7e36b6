//! Names that turn out to be missing only at the end of a run, as those of a stream of events do.

use upheld_signal::{RuleResult, Severity};
use upheld_spec::Spec;
use upheld_spec::syntax::{Expr, Form};

/// Gives `error` to each rule that uses `name`. `results` has one for each of the spec's rules about one run.
///
/// Returns whether it is an error of the whole run, which it is unless only a `warn` uses the name.
pub(crate) fn mark_rules_using(name: &str, error: &str, spec: &Spec, results: &mut [RuleResult]) -> bool {
    let is_name = |expr: &&Expr| match &expr.form {
        Form::Name(own) => own == name,
        Form::Field(_, field) => field.text == name || expr.place.text() == name,
        _ => false,
    };
    let mut severities = Vec::new();
    for (rule, result) in spec.rules.iter().filter(|rule| rule.quantifiers.is_empty()).zip(results) {
        if spec.find_expressions(rule.root_expressions()).iter().any(is_name) {
            result.set_error(error);
            severities.push(rule.severity);
        }
    }
    severities.is_empty() || severities.contains(&Severity::Rule)
}
