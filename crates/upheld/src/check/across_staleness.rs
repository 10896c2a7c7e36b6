//! Stale evidence in a rule across runs.
//!
//! Such a rule is judged on resampled steps, which have no timestamps. So each run is also judged on its own, against
//! one tautology for each field that the rule reads. Only stale evidence can keep those from being upheld.

use std::collections::{BTreeSet, HashSet};

use upheld_spec::Spec;
use upheld_spec::syntax::{Expr, Form, Rule};

use crate::{Job, Result, Rules, Run};

/// Why a pass of `rule` is inconclusive, for the first of `runs` that has a reason.
pub(super) fn find_stale_evidence(job: &Job, rules: &Rules, rule: &Rule, runs: &[Run]) -> Result<Option<String>> {
    let tautologies = list_field_paths(&rules.spec, rule).into_iter().filter_map(|path| {
        upheld_spec::parse(&rules.name, &format!("rule r: always stamp({path}) == stamp({path})")).ok()?.rules.pop()
    });
    let specs: Vec<_> = tautologies.map(|rule| Spec { rules: vec![rule], ..rules.spec.clone() }).collect();
    let reasons = job.each(runs, |reader| {
        let catalogue = reader.catalogue(rules.spec.has_glob())?;
        // A path to a constant has no samples, and does not bind.
        let bindable = specs.iter().filter(|spec| upheld_spec::bind(spec, &catalogue).is_ok());
        let spec = Spec { rules: bindable.flat_map(|spec| spec.rules.clone()).collect(), ..rules.spec.clone() };
        if spec.rules.is_empty() {
            return Ok(None);
        }
        let (results, _) = reader.evaluate_rules(&upheld_spec::bind(&spec, &catalogue)?)?;
        let stale = results.iter().find(|result| !result.stale_streams.is_empty());
        Ok(stale.and_then(|result| result.notes.first()).map(|reason| format!("in {}, {reason}", reader.name)))
    });
    reasons.into_iter().find_map(Result::transpose).transpose()
}

/// The longest paths that begin at a run variable of `rule`, without it: `pose.x` for `a.pose.x`.
fn list_field_paths<'a>(spec: &'a Spec, rule: &'a Rule) -> BTreeSet<&'a str> {
    let expressions = spec.find_expressions([&rule.formula]);
    let prefixes: HashSet<_> =
        expressions.iter().filter_map(|expr| get_path_prefix(expr)).map(std::ptr::from_ref).collect();
    let strip_variable = |path: &'a Expr| {
        let root = std::iter::successors(Some(path), |expr| get_path_prefix(expr)).last()?;
        let is_variable = |name: &String| rule.quantifiers.iter().any(|(_, variable)| variable.text == *name);
        matches!(&root.form, Form::Name(name) if is_variable(name)).then_some(())?;
        path.place.text().strip_prefix(root.place.text())?.strip_prefix('.')
    };
    expressions
        .into_iter()
        .filter(|expr| !prefixes.contains(&std::ptr::from_ref(*expr)))
        .filter_map(strip_variable)
        .collect()
}

/// The path that `expr` extends by a field or a key.
fn get_path_prefix(expr: &Expr) -> Option<&Expr> {
    match &expr.form {
        Form::Field(prefix, _) | Form::Key(prefix, ..) => Some(prefix),
        _ => None,
    }
}
