//! Formulas: logic, time and steps.

use upheld_features::{FUNCTIONS, Returns};

use super::Binder;
use super::terms::{Term, is_event};
use crate::diagnostic::Result;
use crate::program::{Condition, ConditionId, Steps, Window};
use crate::syntax::{self, Expr, Form, Infix, Logic, Name, Prefix};

/// How a condition bears on its rule, which decides what a comparison with NaN gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Polarity {
    #[default]
    Positive,
    Negative,
    /// Inside `rises`, `falls`, `where` or any other value.
    Neutral,
}

impl Polarity {
    pub fn negated(self) -> Self {
        match self {
            Self::Positive => Self::Negative,
            Self::Negative => Self::Positive,
            Self::Neutral => Self::Neutral,
        }
    }

    pub fn nan(self) -> bool {
        self == Self::Negative
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    pub polarity: Polarity,
    /// What a step is in this rule.
    pub steps: Option<Steps>,
    /// The steps that the condition is wanted on, or `None` for the run's time.
    pub on: Option<Steps>,
    /// Outside every temporal operator of a rule, where `initially` may stand.
    pub is_outermost: bool,
}

impl Context {
    pub fn negated(self) -> Self {
        Self { polarity: self.polarity.negated(), ..self }
    }

    /// For the operands of a temporal operator that runs on `on`.
    pub fn inside(self, on: Option<Steps>) -> Self {
        Self { on, is_outermost: false, ..self }
    }
}

impl Binder<'_> {
    /// Whether `expr` is written as a formula, and not as a signal.
    pub(super) fn is_condition(&self, expr: &Expr) -> bool {
        let mut expr = expr;
        for _ in 0..super::MAX_EXPANDED_DEPTH {
            expr = match (&expr.form, self.as_let(expr)) {
                (_, Some(item)) => &item.value,
                (Form::Call(name, arguments), _) if name.text == "previous" && arguments.len() == 1 => {
                    if self.names_set_or_event(&arguments[0]) {
                        return true;
                    }
                    &arguments[0]
                }
                (Form::Call(name, _), _) => return is_predicate(&name.text),
                (Form::Compare(..) | Form::Between(_) | Form::In(_) | Form::Not(_) | Form::Logic(..), _) => {
                    return true;
                }
                (Form::Prefix(..) | Form::Infix(..) | Form::For(..) | Form::Bool(_), _) => return true,
                _ => return false,
            };
        }
        false
    }

    /// These are conditions by their name alone, and have no samples to take the previous one of.
    fn names_set_or_event(&self, expr: &Expr) -> bool {
        match &self.definition(expr).form {
            Form::Intervals(_) => true,
            Form::Field(of, _) => self.definition(of).is_machine(),
            Form::Name(name) => match self.known_name(name) {
                Some(Term::Path(path)) => path.is_message() && self.catalogue.topic("").is_some(),
                term => matches!(term, Some(Term::Intervals(_))),
            },
            _ => false,
        }
    }

    pub(super) fn is_previous_condition(&self, expr: &Expr) -> bool {
        matches!(&expr.form, Form::Call(name, _) if name.text == "previous") && self.is_condition(expr)
    }

    pub(super) fn condition(&mut self, expr: &Expr, context: Context) -> Result<ConditionId> {
        // `<->` binds each side twice, which would otherwise double the work at each level.
        let key = (std::ptr::from_ref(expr).addr(), self.scope.number, context, self.in_row_order);
        if let Some(&bound) = self.bound.get(&key) {
            return Ok(bound);
        }
        let own = self.visiting(expr, |this| this.unlabelled_condition(expr, context))?;
        let id = self.graph.on(own, context.on);
        let is_named = self.as_let(expr).is_some();
        for node in [own, id] {
            let label = &mut self.graph.program.conditions[node.0].label;
            if label.is_empty() || is_named {
                *label = expr.place.label();
            }
        }
        self.bound.insert(key, id);
        Ok(id)
    }

    fn both(&mut self, sides: &[Expr; 2], contexts: [Context; 2]) -> Result<(ConditionId, ConditionId)> {
        let bound = self.each(sides.iter().zip(contexts), |this, (side, context)| this.condition(side, context))?;
        Ok((bound[0], bound[1]))
    }

    fn unlabelled_condition(&mut self, expr: &Expr, context: Context) -> Result<ConditionId> {
        let place = &expr.place;
        if let Some(item) = self.as_let(expr).filter(|_| self.is_condition(expr)) {
            return self.expand(item, place, |this, inner| this.condition(inner, context));
        }
        match &expr.form {
            Form::Bool(truth) => Ok(self.graph.truth(*truth)),
            Form::Not(of) => self.condition(of, context.negated()).map(|of| self.graph.not(of)),
            Form::Logic(logic, sides) => self.logic(*logic, sides, context),
            Form::Prefix(operator, window, of) => self.prefixed(*operator, window, of, expr, context),
            Form::Infix(operator, window, sides) => self.infixed(*operator, window, sides, context),
            Form::For(names, sides) => {
                let members = self.for_each(names, &sides[0], |this, _| this.condition(&sides[1], context))?;
                Ok(self.graph.all(&members).expect("a `for` has members"))
            }
            Form::Compare(..) | Form::Between(_) => {
                let comparisons = self.comparisons(expr)?;
                let bounds = self.each(comparisons, |this, (relation, sides)| {
                    this.comparison_condition(relation, sides, context.polarity, place)
                })?;
                Ok(self.graph.all(&bounds).expect("there are one or two comparisons"))
            }
            Form::Call(name, arguments) if is_event(&name.text) => self.event(name, arguments, context),
            Form::Call(_, arguments) if self.is_previous_condition(expr) => {
                self.prefixed(Prefix::Previous, &None, &arguments[0], expr, context)
            }
            Form::In(_) => {
                self.truth(expr, context.polarity).and_then(|value| self.holds(value, context.polarity, place))
            }
            Form::Call(name, _) if matches!(&*name.text, "all" | "any") => {
                self.truth(expr, context.polarity).and_then(|value| self.holds(value, context.polarity, place))
            }
            _ => self.bare(expr, context),
        }
    }

    /// A signal is true where it is not zero, and an event's name where it happens.
    fn bare(&mut self, expr: &Expr, context: Context) -> Result<ConditionId> {
        match self.term(expr)? {
            Term::Intervals(set) => self.during(&set, &expr.place),
            Term::Path(path) if path.is_message() && (path.is_absent() || self.catalogue.topic("").is_some()) => {
                self.arrival(Term::Path(path), expr, context)
            }
            Term::Path(path) if path.is_message() => {
                let name = &path.label;
                let field =
                    path.field_names().first().map(|field| format!(", or pick a field, as in `{name}.{field}`"));
                let error = expr.place.error(format!("`{name}` is a topic, and not a condition"));
                Err(error.help(format!("write `arrives({name})`{}", field.unwrap_or_default())))
            }
            term => {
                let value = self.numbers(term, &expr.place)?;
                self.holds(value.id, context.polarity, &expr.place)
            }
        }
    }

    fn logic(&mut self, logic: Logic, sides: &[Expr; 2], context: Context) -> Result<ConditionId> {
        let left_context = if matches!(logic, Logic::And | Logic::Or) { context } else { context.negated() };
        let (left, right) = self.both(sides, [left_context, context])?;
        if logic == Logic::And {
            return Ok(self.graph.and(left, right));
        }
        let left = if logic == Logic::Or { left } else { self.graph.not(left) };
        let either = self.graph.or(left, right);
        if logic != Logic::Iff {
            return Ok(either);
        }
        let (left, right) = self.both(sides, [context, context.negated()])?;
        let right = self.graph.not(right);
        let converse = self.graph.or(right, left);
        Ok(self.graph.and(either, converse))
    }

    fn prefixed(
        &mut self,
        operator: Prefix,
        window: &Option<syntax::Window>,
        of: &Expr,
        whole: &Expr,
        context: Context,
    ) -> Result<ConditionId> {
        let (window, on) = match operator {
            Prefix::Initially if context.is_outermost => return self.condition(of, context),
            Prefix::Initially => {
                return Err(whole.place.error("`initially` only stands in a rule, outside temporal operators"));
            }
            Prefix::Next | Prefix::Previous => {
                let help = "say what a step is, with `rule r on /topic:` or `rule r sampled 10ms:`, or compare a value, as in `previous(x) > 0`";
                (Window::new(1, 1), self.steps(context, &whole.place).map_err(|error| error.help(help))?)
            }
            _ => self.window(window, context)?,
        };
        let inside = context.inside(on);
        let of = self.condition(of, if operator == Prefix::Never { inside.negated() } else { inside })?;
        let graph = &mut self.graph;
        Ok(match operator {
            Prefix::Always => graph.always(of, window),
            Prefix::Never => {
                let ever = graph.condition(Condition::Eventually(of, window));
                graph.not(ever)
            }
            Prefix::Once => graph.once(of, window),
            Prefix::Historically => {
                let broken = graph.not(of);
                let once_broken = graph.once(broken, window);
                graph.not(once_broken)
            }
            Prefix::Previous => graph.condition(Condition::Previous(of)),
            Prefix::Eventually | Prefix::Next | Prefix::Initially => graph.condition(Condition::Eventually(of, window)),
        })
    }

    fn infixed(
        &mut self,
        operator: Infix,
        window: &Option<syntax::Window>,
        sides: &[Expr; 2],
        context: Context,
    ) -> Result<ConditionId> {
        let (window, on) = self.window(window, context)?;
        let (left, right) = self.both(sides, [context.inside(on); 2])?;
        let graph = &mut self.graph;
        Ok(match operator {
            Infix::Since => graph.since(left, right, window),
            Infix::Until => graph.condition(Condition::Until(left, right, window)),
            Infix::Unless => {
                let until = graph.condition(Condition::Until(left, right, window));
                let throughout = graph.always(left, Window { from: 0, ..window });
                graph.or(until, throughout)
            }
            Infix::Release => {
                let (unreleased, broken) = (graph.not(left), graph.not(right));
                let until = graph.condition(Condition::Until(unreleased, broken, window));
                graph.not(until)
            }
        })
    }

    fn event(&mut self, name: &Name, arguments: &[Expr], context: Context) -> Result<ConditionId> {
        let [of] = arguments else { return Err(name.place.error(format!("`{}` takes one argument", name.text))) };
        if name.text == "arrives" {
            let source = self.moments(of)?;
            return self.arrival(source.into(), of, context);
        }
        let of = self.condition(of, Context { polarity: Polarity::Neutral, ..context.inside(context.on) })?;
        let of = if name.text == "falls" { self.graph.not(of) } else { of };
        Ok(if name.text == "becomes" { self.graph.becomes(of) } else { self.graph.rises(of) })
    }

    fn arrival(&mut self, term: Term, expr: &Expr, context: Context) -> Result<ConditionId> {
        let of = self.changing(term, &expr.place)?;
        let arrives = self.graph.condition(Condition::Arrives(of));
        Ok(context.on.map_or(arrives, |steps| self.graph.between_steps(arrives, steps)))
    }
}

fn is_predicate(function: &str) -> bool {
    is_event(function)
        || matches!(function, "is_finite" | "is_nan" | "contains" | "starts_with" | "ends_with" | "bit" | "all" | "any")
        || FUNCTIONS.iter().any(|known| known.name == function && known.returns == Returns::Truth)
}
