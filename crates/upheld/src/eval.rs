//! The values of one expression over one run.

use std::ops::ControlFlow;

use upheld_monitor::{Member, Monitor, Samples};
use upheld_recording::Ending;
use upheld_signal::{Batch, Instant, Kind, Timebase};
use upheld_spec::program::{Tap, ValueNode};
use upheld_spec::syntax::{Expr, Form, Rule};
use upheld_spec::{Binder, Spec, parse_expression};

use crate::rules::refuse_across_runs;
use crate::{Job, Result, Rules, Run};

/// A signal or a formula, which may use the `let`s of a spec.
pub struct Expression {
    rules: Rules,
    expr: Expr,
    /// The rule that it is the formula of, which says what a step is.
    rule: Option<Rule>,
    robustness: bool,
}

impl Expression {
    /// `text` may also be the name of one of the `rules`.
    pub fn parse(text: &str, rules: Option<Rules>) -> Result<Self> {
        let rules = rules.map_or_else(|| Rules::parse("", ""), Ok)?;
        let expr = parse_expression(text)?;
        let rule = named_rule(&rules.spec, &expr).cloned();
        rule.iter().try_for_each(refuse_across_runs)?;
        let expr = rule.as_ref().map_or(expr, |rule| rule.formula.clone());
        Ok(Self { rules, expr, rule, robustness: false })
    }

    /// Gives a formula's signed margin instead of its truth.
    pub fn robustness(self, robustness: bool) -> Self {
        Self { robustness, ..self }
    }
}

fn named_rule<'a>(spec: &'a Spec, expr: &Expr) -> Option<&'a Rule> {
    let Form::Name(name) = &expr.form else { return None };
    let rule = spec.rules.iter().find(|rule| rule.name.text == *name)?;
    spec.lets.iter().all(|item| item.name.text != *name).then_some(rule)
}

/// The next rows of an expression, with stamps on the run's own clock.
pub enum Rows<'a> {
    /// One for each sample of a signal.
    Samples(&'a ValueNode, Samples<'a>),
    /// One for each change of a formula. `None` is unknown.
    Truths(&'a [(Instant, Option<bool>)]),
    Margins(&'a [(Instant, Option<f64>)]),
    /// The sure members of a set, in the order of their ends, after the name and kind of each field.
    Intervals(&'a [(&'a str, Kind)], &'a [Member<'a>]),
}

impl Job {
    /// Hands the rows of `expression` to `receive` in order, until it breaks. Memory does not grow with the run.
    pub fn eval(
        &self,
        expression: &Expression,
        run: &Run,
        mut receive: impl FnMut(Timebase, Rows) -> ControlFlow<()>,
    ) -> Result<Ending> {
        let Expression { rules, expr, rule, robustness } = expression;
        self.under(rules).one(run, |reader| {
            let catalogue = reader.catalogue(expr.has_glob() || rules.spec.has_glob())?;
            let mut binder = Binder::new(&rules.spec, &catalogue);
            rule.iter().try_for_each(|rule| binder.enter(rule))?;
            let tap = if *robustness { binder.tap_margin(expr) } else { binder.tap(expr) }?;
            let program = binder.finish();
            let mut hand_out = |monitor: &Monitor, batch: Option<&Batch>| {
                let rows = match (program.taps[tap.0], batch) {
                    (Tap::Value(value), Some(batch)) => Rows::Samples(&program[value], monitor.samples(tap, batch)),
                    (Tap::Value(_), None) => return ControlFlow::Continue(()),
                    (Tap::Margin(_), _) => Rows::Margins(monitor.margins(tap)),
                    (Tap::Intervals(listing), _) => {
                        let fields = program.listings[listing].fields.iter();
                        let fields: Vec<_> = fields.map(|(name, formula)| (&**name, program[*formula].kind)).collect();
                        let members: Vec<_> = monitor.intervals(tap).filter(|member| member.is_sure).collect();
                        return receive(program.timebase, Rows::Intervals(&fields, &members));
                    }
                    _ => Rows::Truths(monitor.changes(tap)),
                };
                receive(program.timebase, rows)
            };
            let mut flow = ControlFlow::Continue(());
            let is_signal = matches!(program.taps[tap.0], Tap::Value(_));
            let (mut monitor, mut ending) = reader.stream(&program, is_signal, |monitor, batch| {
                flow = hand_out(monitor, Some(batch));
                flow
            })?;
            if flow.is_continue() {
                reader.require_names(&program, &ending)?;
                monitor.finish(ending.complete);
                _ = hand_out(&monitor, None);
                ending.warnings.extend(monitor.notes(tap));
                if matches!(program.taps[tap.0], Tap::Value(value) if program[value].is_constant) {
                    ending.warnings.push("this is a constant, so it has no samples".to_owned());
                }
            }
            Ok(ending)
        })
    }
}
