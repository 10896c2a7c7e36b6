//! Rules about intervals, and taps on them. Each such rule comes down to a set of offenders that must be empty.

use std::collections::HashSet;

use upheld_signal::Kind;

use super::{Intervals, not_a_signal};
use crate::bind::Binder;
use crate::bind::alignment::is_time;
use crate::bind::conditions::Polarity;
use crate::bind::terms::{Term, Typed, is_event};
use crate::diagnostic::{Place, Result};
use crate::program::{
    Attribute, Bits, Condition, Constant, Extent, Listing, Op, Part, Set, Statistic, Tap, ValueId, Window,
};
use crate::syntax::{self, Expr, Form, Logic, Name};

impl Binder<'_> {
    /// `expr` as a part of a rule, if it is `every`, `no`, or a test of totals.
    pub(in crate::bind) fn claim(&mut self, expr: &Expr, subject: &str) -> Result<Option<Part>> {
        let place = &expr.place;
        let offenders = match &expr.form {
            Form::Intervals(_) => {
                let no_rule = || place.error("these are intervals, and no rule").help("put `every` or `no` first");
                self.offenders(expr)?.ok_or_else(no_rule)?.id
            }
            Form::Logic(Logic::And, _) | Form::For(..) => return Ok(None),
            _ if self.has_total(expr, &mut HashSet::new()) => {
                if expr.any(&|inner| matches!(inner.form, Form::Prefix(..) | Form::Infix(..))) {
                    let error = place.error("a total is one number for the whole run, and takes no temporal operator");
                    return Err(error.help("write it by itself, as in `rule few: count(job) < 3`"));
                }
                let test = self.truth(expr, Polarity::Positive)?;
                let fails = self.graph.map(Op::Not, [test], Kind::Bool);
                let run = self.add(Set::Run(Some(fails)), Vec::new(), place);
                self.carry(run, fails, place).map(|_| run)?
            }
            _ => return Ok(None),
        };
        let offending = self.graph.condition(Condition::During(offenders));
        let (condition, extent) = (self.graph.not(offending), Extent::Throughout(Window::UNBOUNDED));
        Ok(Some(Part {
            subject: subject.to_owned(),
            condition,
            extent,
            triggers: Vec::new(),
            with_initial_edges: None,
            offenders: Some(offenders),
        }))
    }

    /// What breaks `expr`, if it is `every` or `no`.
    fn offenders(&mut self, expr: &Expr) -> Result<Option<Intervals>> {
        let Form::Intervals(form) = &expr.form else { return Ok(None) };
        Ok(Some(match &**form {
            syntax::Intervals::No(of) => self.set(of)?,
            syntax::Intervals::Every(of, None) => self.unrelated(of)?,
            syntax::Intervals::Every(of, Some(test)) => {
                let set = self.bind_subject(of)?;
                let test = self.test(&set, test, Polarity::Positive)?;
                let fails = self.graph.map(Op::Not, [test], Kind::Bool);
                self.carry(set.id, fails, &expr.place)?;
                self.derive(&set, Set::Where(set.id, fails), &expr.place)
            }
            _ => return Ok(None),
        }))
    }

    /// The set after `every`. Its members are triggers, so an edge may have come at its operand's first value.
    fn bind_subject(&mut self, expr: &Expr) -> Result<Intervals> {
        let set = self.set(expr)?;
        let Set::Events(events) = self.graph.program[set.id].set.clone() else { return Ok(set) };
        let events = self.graph.assume_initial_event(events);
        Ok(self.derive(&set, Set::Events(events), &expr.place))
    }

    /// The offenders of `every a during b`.
    fn unrelated(&mut self, expr: &Expr) -> Result<Intervals> {
        if let Form::Intervals(form) = &expr.form
            && let syntax::Intervals::Related { sides, relation, is_negated, keys, within } = &**form
        {
            let sets = self
                .each([Self::bind_subject, Self::set].into_iter().zip(sides), |this, (bind, side)| bind(this, side))?;
            return self.related(&sets, *relation, !is_negated, keys, within.as_ref(), &expr.place);
        }
        let error = expr.place.error("`every` needs something to say of each");
        Err(error.help("write `every error during job`, or `every job: duration < 1s`"))
    }

    fn has_total<'e>(&'e self, expr: &'e Expr, lets: &mut HashSet<&'e str>) -> bool {
        self.reaches(expr, lets, &|expr| match &expr.form {
            Form::Call(name, arguments) if statistic(name, arguments.len()).is_some() => {
                self.may_be_set(&arguments[0], name.text == "count")
            }
            _ => false,
        })
    }

    /// Whether `expr` is written as intervals or a field of them, or if `counts_events`, as events.
    pub(in crate::bind) fn may_be_set(&self, expr: &Expr, mut counts_events: bool) -> bool {
        let mut expr = expr;
        for _ in 0..crate::bind::MAX_EXPANDED_DEPTH {
            expr = match (&expr.form, self.as_let(expr)) {
                (_, Some(item)) => &item.value,
                (Form::Intervals(_), _) => return true,
                _ if counts_events && self.picks_rows(expr) => return true,
                (Form::Where(sides), _) => {
                    counts_events = true;
                    &sides[0]
                }
                (Form::Field(of, _), _) => {
                    counts_events = false;
                    of
                }
                (Form::Key(of, _), _) => of,
                (Form::Logic(Logic::Or, sides), _) if counts_events => &sides[0],
                (Form::Call(name, _), _) if is_event(&name.text) => return counts_events,
                (Form::Call(name, _), _) => return super::OUTCOMES.iter().any(|(word, _)| *word == name.text),
                (Form::Name(name), _) => {
                    return match self.known_name(name) {
                        Some(Term::Path(path)) => counts_events && path.is_message(),
                        term => matches!(term, Some(Term::Intervals(_))),
                    };
                }
                _ => return false,
            };
        }
        false
    }

    /// Whether anything in `root`, or in the `let`s that it uses, passes `test`.
    pub(in crate::bind) fn reaches<'e>(
        &'e self,
        root: &'e Expr,
        lets: &mut HashSet<&'e str>,
        test: &impl Fn(&Expr) -> bool,
    ) -> bool {
        let mut pending = vec![root];
        while let Some(expr) = pending.pop() {
            if test(expr) {
                return true;
            }
            pending.extend(expr.children());
            pending.extend(self.as_let(expr).filter(|item| lets.insert(&item.name.text)).map(|item| &item.value));
        }
        false
    }

    /// `count(job)`, `percentile(job.duration, 99)` and the like.
    pub(super) fn total(&mut self, name: &Name, arguments: &[Expr], place: &Place) -> Result<Option<Term>> {
        let Some(mut statistic) = statistic(name, arguments.len()) else { return Ok(None) };
        let of = &arguments[0];
        if !self.may_be_set(of, statistic == Statistic::Count) {
            return Ok(None);
        }
        if let Some(rank) = arguments.get(1) {
            statistic = match self.term(rank)? {
                Term::Number(number) if number.unit.is_none() && (0.0..=100.0).contains(&number.float()) => {
                    Statistic::Percentile(Bits::new(number.float()))
                }
                _ => return Err(rank.place.error("expected a number from 0 to 100")),
            };
        }
        let (set, value) = if statistic == Statistic::Count {
            (self.set(of)?.id, self.graph.constant(Constant::Int(1), Kind::Int).into())
        } else {
            let term = self.term(of)?;
            let Term::Intervals(set) = term else { return Err(not_a_signal(&of.place)) };
            let missing = || of.place.error("pick a field of these intervals, as in `job.duration`");
            let value = self.numbers(set.picked.clone().ok_or_else(missing)?, &of.place)?;
            let formula = self.checked(&set, value.id, &of.place)?;
            (set.id, Typed { id: self.carry(set.id, formula, &of.place)?, ..value })
        };
        let kind = Some(self.kind(value)).filter(|&kind| is_time(kind) || kind.is_narrow_float());
        let id =
            self.attribute(Attribute::Total(statistic, set, value.id), kind.unwrap_or(Kind::Float64), &place.label());
        Ok(Some(Term::Value(Typed { id, ..value })))
    }

    /// A tap on `expr`, if it is a set, a field of one, or a formula of totals. `every` and `no` give their offenders.
    pub(in crate::bind) fn listing(&mut self, expr: &Expr) -> Result<Option<Tap>> {
        let place = &expr.place;
        let (set, fields) = if let Some(set) = self.offenders(expr)? {
            (set.id, self.listed_fields(&set, place)?)
        } else if self.may_be_set(expr, false) {
            let Term::Intervals(set) = self.term(expr)? else { return Ok(None) };
            (set.id, self.listed_fields(&set, place)?)
        } else if self.has_total(expr, &mut HashSet::new()) {
            let value = self.signal(expr)?.id;
            (self.add(Set::Run(None), Vec::new(), place), vec![("value".to_owned(), value)])
        } else {
            return Ok(None);
        };
        for (_, formula) in &fields {
            self.carry(set, *formula, place)?;
        }
        Ok(Some(self.graph.program.list(Listing { set, fields })))
    }

    fn listed_fields(&mut self, set: &Intervals, place: &Place) -> Result<Vec<(String, ValueId)>> {
        let keys = self.graph.program[set.id].keys.clone().into_iter().enumerate();
        let mut fields: Vec<_> = keys.map(|(part, (name, _))| (name, self.key_part(set.id, part))).collect();
        let picked = set.picked.clone().map(|term| ("value".to_owned(), term));
        for (name, term) in set.named.iter().cloned().chain(picked) {
            let value = self.value(term, place)?.id;
            fields.push((name, self.checked(set, value, place)?));
        }
        Ok(fields)
    }
}

fn statistic(function: &Name, arguments: usize) -> Option<Statistic> {
    Some(match (function.text.as_str(), arguments) {
        ("count", 1) => Statistic::Count,
        ("min", 1) => Statistic::Min,
        ("max", 1) => Statistic::Max,
        ("sum", 1) => Statistic::Sum,
        ("mean", 1) => Statistic::Mean,
        ("median", 1) | ("percentile", 2) => Statistic::Percentile(Bits::new(50.0)),
        _ => return None,
    })
}
