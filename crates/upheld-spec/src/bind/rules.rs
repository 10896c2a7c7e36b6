//! A rule as parts, each with the time at which it is judged.

use super::Binder;
use super::conditions::Context;
use super::paths::quote_literal;
use super::terms::Term;
use crate::diagnostic::Result;
use crate::program::{Condition, ConditionId, Extent, Part, Rule, Steps, Trigger, Window};
use crate::syntax::{self, Expr, Form, Infix, Logic, Name, Prefix};

/// What the top of a formula has been split into so far.
#[derive(Default)]
struct Split {
    parts: Vec<Part>,
    /// The conjuncts that are no `always`, which are judged together.
    others: Vec<ConditionId>,
}

impl Binder<'_> {
    pub(super) fn context_of(&mut self, rule: &syntax::Rule) -> Result<Context> {
        let steps = match &rule.steps {
            Some(syntax::Steps::Sampled(period)) => Some(Steps::Every(self.width(period)?)),
            Some(syntax::Steps::On(source)) => Some(Steps::On(self.moments(source)?)),
            None => None,
        };
        Ok(Context { steps, on: steps, is_outermost: true, ..Context::default() })
    }

    pub(super) fn rule(&mut self, rule: &syntax::Rule) -> Result<Rule> {
        self.in_row_order = self.reads_bare_column(rule.root_expressions());
        let context = self.context_of(rule)?;
        let mut parts = self.parts(&rule.formula, "", context)?;
        for part in &mut parts {
            part.with_initial_edges = self.graph.assume_initial_edges(part.condition);
            self.graph.assign_part_timeline(part);
        }
        Ok(Rule::new(rule, parts))
    }

    fn parts(&mut self, formula: &Expr, subject: &str, context: Context) -> Result<Vec<Part>> {
        let mut split = Split::default();
        self.split(formula, subject, context, &mut split)?;
        if let Some(rest) = self.graph.all(&split.others) {
            let program = &self.graph.program;
            let fields: Vec<_> =
                program.fields_under(rest).into_iter().filter(|&field| !program.is_optional(field)).collect();
            let guards: Vec<_> = fields.into_iter().map(|field| self.graph.condition(Condition::Has(field))).collect();
            let known = self.graph.all(&guards).unwrap_or_else(|| self.graph.ever(None));
            split.parts.push(self.judged_first(rest, known, subject, context));
        }
        Ok(split.parts)
    }

    fn judged_first(&mut self, condition: ConditionId, when: ConditionId, subject: &str, context: Context) -> Part {
        let when = self.graph.on(when, context.steps);
        let (condition, extent) = (self.graph.on(condition, None), Extent::First(self.graph.on(when, None)));
        Part {
            subject: subject.to_owned(),
            condition,
            extent,
            triggers: Vec::new(),
            with_initial_edges: None,
            offenders: None,
        }
    }

    fn split(&mut self, expr: &Expr, subject: &str, context: Context, split: &mut Split) -> Result<()> {
        self.visiting(expr, |this| {
            if let Some(item) = this.as_let(expr).filter(|_| this.is_condition(expr)) {
                return this.expand(item, &expr.place, |this, inner| this.split(inner, subject, context, split));
            }
            if let Some(part) = this.claim(expr, subject)? {
                split.parts.push(part);
                return Ok(());
            }
            match &expr.form {
                Form::Logic(Logic::And, sides) => {
                    drop(this.each(&**sides, |this, side| this.split(side, subject, context, split))?)
                }
                Form::For(names, sides) => {
                    let members = this.for_each(names, &sides[0], |this, member| {
                        this.parts(&sides[1], &joined(subject, member), context)
                    })?;
                    split.parts.extend(members.into_iter().flatten());
                }
                Form::Prefix(operator @ (Prefix::Always | Prefix::Never), ends, body) => {
                    let (window, on) = this.window(ends, context)?;
                    if on.is_none() || window == Window::UNBOUNDED {
                        let is_never = *operator == Prefix::Never;
                        split.parts.extend(this.throughout(
                            body,
                            is_never,
                            window,
                            subject,
                            context.inside(context.steps),
                        )?);
                    } else {
                        let (whole, at_once) = (this.condition(expr, context)?, this.graph.ever(None));
                        split.parts.push(this.judged_first(whole, at_once, subject, context));
                    }
                }
                _ => {
                    split.others.push(this.condition(expr, context)?);
                    this.check_looks_ahead(expr)?;
                }
            }
            Ok(())
        })
    }

    fn throughout(
        &mut self,
        body: &Expr,
        is_never: bool,
        window: Window,
        subject: &str,
        context: Context,
    ) -> Result<Vec<Part>> {
        if let (Form::For(names, sides), false) = (&body.form, is_never) {
            let members = self.for_each(names, &sides[0], |this, member| {
                this.throughout(&sides[1], false, window, &joined(subject, member), context)
            })?;
            return Ok(members.into_iter().flatten().collect());
        }
        let mut triggers = Vec::new();
        let condition = if is_never {
            self.condition(body, context.negated()).map(|forbidden| self.graph.not(forbidden))?
        } else {
            let condition = self.condition(body, context)?;
            self.find_triggers(body, context, &mut triggers)?;
            condition
        };
        let condition = self.graph.on(condition, None);
        Ok(vec![Part {
            subject: subject.to_owned(),
            condition,
            extent: Extent::Throughout(window),
            triggers,
            with_initial_edges: None,
            offenders: None,
        }])
    }

    fn find_triggers(&mut self, expr: &Expr, context: Context, triggers: &mut Vec<Trigger>) -> Result<()> {
        self.visiting(expr, |this| match (&expr.form, this.as_let(expr)) {
            (_, Some(item)) => {
                this.expand(item, &expr.place, |this, inner| this.find_triggers(inner, context, triggers))
            }
            (Form::Logic(Logic::And, sides), _) => {
                sides.iter().try_for_each(|side| this.find_triggers(side, context, triggers))
            }
            (Form::Logic(Logic::Implies, sides), _) => {
                let (fired, response) =
                    (this.condition(&sides[0], context.negated())?, this.condition(&sides[1], context)?);
                triggers.push(Trigger { fired: this.graph.on(fired, None), response: this.graph.on(response, None) });
                Ok(())
            }
            _ => Ok(()),
        })
    }

    /// A condition outside every future operator would judge one instant, which is rarely what was meant.
    fn check_looks_ahead(&mut self, expr: &Expr) -> Result<()> {
        self.visiting(expr, |this| match (&expr.form, this.as_let(expr).filter(|_| this.is_condition(expr))) {
            (_, Some(item)) => this.expand(item, &expr.place, Self::check_looks_ahead),
            (Form::Not(_) | Form::Logic(..), _) => {
                this.each(expr.children(), Self::check_looks_ahead)?;
                check_reach_of_always(expr)
            }
            (Form::For(_, sides), _) => this.check_looks_ahead(&sides[1]),
            (Form::Prefix(operator, ..), _) if !matches!(operator, Prefix::Once | Prefix::Historically | Prefix::Previous) => Ok(()),
            (Form::Infix(operator, ..), _) if *operator != Infix::Since => check_reach_of_always(expr),
            _ => Err(expr.place.error("this would be judged at one instant only").help(
                "put `always (...)` around the whole condition to judge every instant, or `initially` before this to judge the first",
            )),
        })
    }

    /// Binds something for each member of a `for`, which it is given the name of.
    pub(super) fn for_each<T>(
        &mut self,
        names: &[Name],
        members: &Expr,
        mut bind: impl FnMut(&mut Self, &str) -> Result<T>,
    ) -> Result<Vec<T>> {
        let place = &members.place;
        let members = match self.term(members)? {
            Term::List(members) if members.is_empty() => {
                return Err(place.error("this `for` has nothing to go through"));
            }
            Term::List(members) => members,
            Term::Path(path) if path.is_message() => vec![Term::Path(path)],
            _ => {
                let error =
                    place.error("a `for` goes through a list, a pattern of topics, `pairs(...)` or `range(...)`");
                return Err(error.help("for the items of an array, write `all(x > 0)`"));
            }
        };
        self.each(members, |this, member| {
            let subject = this.subject(&member);
            let values = match member {
                single if names.len() == 1 => vec![single],
                Term::List(values) if values.len() == names.len() => values,
                _ => {
                    return Err(place
                        .error(format!("expected {} values in each member", names.len()))
                        .help("try `pairs(...)`"));
                }
            };
            this.scoped(names.iter().map(|name| name.text.clone()).zip(values), |this| bind(this, &subject))
        })
    }

    fn subject(&self, member: &Term) -> String {
        match member {
            Term::Path(path) => path.label.clone(),
            Term::Number(number) => format!("{}{}", number.digits, number.unit.map_or("", |unit| unit.name)),
            Term::Intervals(set) => self.graph.program[set.id].label.clone(),
            Term::List(items) => items.iter().map(|item| self.subject(item)).collect::<Vec<_>>().join(", "),
            Term::Value(value) => self
                .as_literal(member)
                .map_or_else(|| self.graph.program[value.id].label.clone(), |literal| quote_literal(&literal)),
            _ => String::new(),
        }
    }
}

/// `always p -> eventually q` reads as a response, but is upheld as soon as `p` is false once.
/// `always p unless q` reads as an exception, but is upheld if `q` holds at the start.
fn check_reach_of_always(expr: &Expr) -> Result<()> {
    let is_endless = |side: &Expr| matches!(side.form, Form::Prefix(Prefix::Always | Prefix::Never, None, _));
    let (left, message, help) = match &expr.form {
        Form::Logic(Logic::Implies, sides)
            if matches!(sides[0].form, Form::Prefix(Prefix::Always, ..)) && !is_endless(&sides[1]) =>
        {
            let help = "write `always (p -> ...)` to judge every instant, or `(always p) -> ...` if that is meant";
            (&sides[0], "this `always` ends before the `->`", help)
        }
        Form::Infix(Infix::Unless | Infix::Until, _, sides) if is_endless(&sides[0]) => {
            let help =
                "write `always (p or q)` to excuse `p` while `q` holds, or `p unless q` to need it up to the first `q`";
            (&sides[0], "this reaches to the end of the run, whatever follows it", help)
        }
        _ => return Ok(()),
    };
    let is_bare = left.place.range.start == expr.place.range.start;
    if is_bare { Err(left.place.error(message).help(help)) } else { Ok(()) }
}

fn joined(outer: &str, inner: &str) -> String {
    if outer.is_empty() { inner.to_owned() } else { format!("{outer}, {inner}") }
}
