//! Binding a spec to a run that lacks some of its names.

use upheld_signal::{Kind, Severity};

use super::{Binder, MAX_ERRORS, MAX_NODES};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::program::{Condition, Extent, Part, Rule, Value, Window};
use crate::syntax;

impl Binder<'_> {
    /// As [`Self::rules`], but a rule that uses a name which the run lacks becomes one with an [error](Rule::error).
    ///
    /// Returns the diagnostics of those names, except the ones that only a `warn` uses. Any other error fails the whole
    /// spec, and so does a missing name if no rule is left to evaluate.
    pub fn bind_available_rules(&mut self) -> Result<Option<Diagnostics>, Diagnostics> {
        let spec = self.spec;
        self.require_rules()?;
        let (mut required, mut warned, mut is_invalid) = (Vec::new(), Vec::new(), false);
        for rule in spec.rules.iter().filter(|rule| rule.quantifiers.is_empty()) {
            let bound = self.reporting(|this| this.rule(rule)).unwrap_or_else(|Diagnostics(errors)| {
                is_invalid |= !errors.iter().all(Diagnostic::is_missing_name);
                let placeholder = self.build_placeholder(rule, &errors);
                if rule.severity == Severity::Rule { &mut required } else { &mut warned }.extend(errors);
                placeholder
            });
            self.graph.program.rules.push(bound);
            self.suggests_names = required.len() + warned.len() < MAX_ERRORS;
            if self.visits > MAX_NODES || (is_invalid && !self.suggests_names) {
                break;
            }
        }
        for declaration in &spec.freshness {
            if let Err(Diagnostics(errors)) = self.reporting(|this| this.declare_freshness(declaration)) {
                is_invalid |= !errors.iter().all(Diagnostic::is_missing_name);
                // A name that only a `warn` uses must not change the exit code through its `expire`.
                let is_new = |error: &Diagnostic| warned.iter().all(|known| known.message != error.message);
                required.extend(errors.into_iter().filter(is_new));
            }
        }
        let has_no_rule = self.graph.program.rules.iter().all(|rule| rule.error.is_some());
        if is_invalid || (has_no_rule && !required.is_empty()) {
            return Err(Diagnostics::sorted([required, warned].concat()));
        }
        Ok((!required.is_empty()).then(|| Diagnostics::sorted(required)))
    }

    /// A rule that is unknown at every instant, so that every rule keeps its index in the program.
    fn build_placeholder(&mut self, rule: &syntax::Rule, errors: &[Diagnostic]) -> Rule {
        let value = self.graph.value(Value::Absent, Kind::Bool, false);
        let condition = self.graph.condition(Condition::Holds { value, nan: false, margin: None });
        let extent = Extent::Throughout(Window::UNBOUNDED);
        let part = Part {
            subject: String::new(),
            condition,
            extent,
            triggers: Vec::new(),
            with_initial_edges: None,
            offenders: None,
        };
        let messages: Vec<_> = errors.iter().take(3).map(|error| error.message.as_str()).collect();
        Rule { error: Some(messages.join("; ")), ..Rule::new(rule, vec![part]) }
    }
}
