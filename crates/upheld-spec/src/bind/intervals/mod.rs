//! Sets of intervals: where they come from, and how they are built from one another.

mod claims;
mod formulas;
mod machine;

use upheld_signal::{FieldQuery, Kind, Time};

use super::Binder;
use super::conditions::Polarity;
use super::paths::Path;
use super::terms::{Term, is_event};
use crate::diagnostic::{Place, Result};
use crate::program::{
    Attribute, Condition, ConditionId, Events, Join, Op, Outcome, Pairing, Relation, Set, SetId, SetNode, Value,
    ValueId,
};
use crate::syntax::{self, Expr, Form, Name};

const OUTCOMES: &[(&str, Outcome)] =
    &[("ended", Outcome::Ended), ("unended", Outcome::Unended), ("unstarted", Outcome::Unstarted)];

/// A set, and what the names in its formulas mean.
#[derive(Clone, Debug)]
pub struct Intervals {
    pub id: SetId,
    /// The events that begin and end its members.
    events: Vec<Path>,
    /// The one that ends them, if that is no condition.
    end: Option<Path>,
    /// The events of which any may begin or end a member, as in `(A or B)`.
    choices: Vec<String>,
    /// The fields that `with` has named.
    named: Vec<(String, Term)>,
    /// The field in `job.duration`.
    picked: Option<Term>,
}

impl From<Intervals> for Term {
    fn from(set: Intervals) -> Self {
        Self::Intervals(Box::new(set))
    }
}

impl Intervals {
    fn plain(id: SetId) -> Self {
        Self { id, events: Vec::new(), end: None, choices: Vec::new(), named: Vec::new(), picked: None }
    }
}

impl Binder<'_> {
    pub(super) fn intervals(&mut self, form: &syntax::Intervals, place: &Place) -> Result<Term> {
        use syntax::Intervals::*;
        let set = match form {
            Declared(of) => self.set(of)?,
            Pairs { sides, keys, oldest_first, within } => {
                let within = within.as_ref().map(|length| self.patience(length)).transpose()?;
                self.pairs(sides, keys, *oldest_first, within, place)?
            }
            While(condition) => self.stretches(condition, place)?,
            &Related { ref sides, relation, is_negated, ref keys, ref within } => {
                let sets = self.each(sides, Self::set)?;
                self.related(&sets, relation, is_negated, keys, within.as_ref(), place)?
            }
            Combined(combination, sides) => {
                let sides = self.each(sides, Self::set)?;
                Intervals::plain(self.add(Set::Combined(*combination, [sides[0].id, sides[1].id]), Vec::new(), place))
            }
            With(of, fields) => {
                let mut set = self.set(of)?;
                for (name, value) in fields {
                    let term = self.inside(&set, value, |this| this.term(value))?;
                    set.named.push((name.text.clone(), term));
                }
                set
            }
            Machine(machine) => self.machine(machine, place)?,
            Every(..) | No(_) => {
                let error = place.error("this is about the whole run, so it stands at the top of a rule");
                return Err(error.help("join it to other claims with `and`, and end a `where` before that with `)`"));
            }
        };
        Ok(set.into())
    }

    fn add(&mut self, set: Set, keys: Vec<(String, Kind)>, place: &Place) -> SetId {
        let sets = &mut self.graph.program.sets;
        let known = sets.iter().position(|node| node.set == set && node.keys == keys && set != Set::Run(None));
        SetId(known.unwrap_or_else(|| {
            sets.push(SetNode { set, label: place.label(), keys, carried: Vec::new() });
            sets.len() - 1
        }))
    }

    /// A set with members of `of`.
    fn derive(&mut self, of: &Intervals, set: Set, place: &Place) -> Intervals {
        Intervals { id: self.add(set, self.graph.program[of.id].keys.clone(), place), ..of.clone() }
    }

    /// Gives a set the name of the `let` that holds it.
    pub(super) fn christen(&mut self, set: &Intervals, name: &str) {
        if set.picked.is_none() {
            name.clone_into(&mut self.graph.program.sets[set.id.0].label);
        }
    }

    /// Reads an expression as a set: a topic as its messages, and a condition as the stretches in which it holds.
    fn set(&mut self, expr: &Expr) -> Result<Intervals> {
        self.with_row_order(false, |this| this.set_of_topics(expr))
    }

    fn set_of_topics(&mut self, expr: &Expr) -> Result<Intervals> {
        let place = &expr.place;
        if let Some(item) = self.as_let(expr).filter(|_| self.is_condition(expr)) {
            return self.visiting(expr, |this| this.expand(item, place, Self::set));
        }
        let (mut test, mut choices) = (None, Vec::new());
        let (of, events) = match &expr.form {
            Form::Call(name, arguments) if name.text == "arrives" && arguments.len() == 1 => {
                let term = self.term(&arguments[0])?;
                let events = if let Term::Path(path) = &term { vec![(**path).clone()] } else { Vec::new() };
                let of = self.changing(term, place)?;
                let is_truth = self.graph.program[of].kind == Kind::Bool;
                (if is_truth { self.graph.value(Value::Stamps(of), Kind::Stamp, false) } else { of }, events)
            }
            Form::Call(name, _) if is_event(&name.text) => (self.changes(expr)?, Vec::new()),
            _ if let Some((rows, is_picked)) = self.picked_rows(expr)? => {
                test = Some(is_picked);
                choices = self.event_names(expr);
                (self.arrivals(&rows), vec![rows])
            }
            _ if self.is_condition(expr) => return self.stretches(expr, place),
            _ => match self.term(expr)? {
                Term::Intervals(set) if set.picked.is_none() => return Ok(*set),
                Term::Path(path) if path.is_message() => (self.arrivals(&path), vec![*path]),
                _ => return self.stretches(expr, place),
            },
        };
        let id = self.add(
            Set::Events(Events { of, test, keys: Vec::new(), row: None, confirmation: None }),
            Vec::new(),
            place,
        );
        Ok(Intervals { end: events.last().cloned(), events, choices, ..Intervals::plain(id) })
    }

    /// A condition as a truth value with a sample at each change.
    fn changes(&mut self, condition: &Expr) -> Result<ValueId> {
        let in_row_order = self.reads_bare_column([condition]);
        let id = self.with_row_order(in_row_order, |this| this.condition_as_value(condition, Polarity::Neutral))?;
        self.graph.program.values[id.0].label = condition.place.label();
        Ok(id)
    }

    fn stretches(&mut self, condition: &Expr, place: &Place) -> Result<Intervals> {
        let truth = self.changes(condition)?;
        Ok(Intervals::plain(self.add(Set::While(truth), Vec::new(), place)))
    }

    /// A set as an event: one of its own, or the moment at which a condition becomes true.
    fn event_of(&mut self, set: SetId, place: &Place) -> Result<Events> {
        let events = match self.graph.program[set].set.clone() {
            Set::Events(events) => events,
            Set::While(of) => Events { of, test: None, keys: Vec::new(), row: None, confirmation: None },
            Set::Where(of, test) => {
                let events = self.event_of(of, place)?;
                return Ok(self.narrowed(events, test));
            }
            _ => {
                let error = place.error("expected an event or a condition, found intervals");
                return Err(
                    error.help("write `(A or B)` for either of two events, or `a followed_by b` to join two intervals")
                );
            }
        };
        let stream = self.graph.program.stream_of(events.of).filter(|_| self.catalogue.topic("").is_some());
        let is_whole = matches!(self.graph.program[events.of].value, Value::Arrivals { .. });
        let row = stream.filter(|_| is_whole).map(|stream| self.graph.column(stream, FieldQuery::RowNumber));
        Ok(Events { row: row.map(|row| self.graph.value(row, Kind::Int, false)), ..events })
    }

    fn narrowed(&mut self, events: Events, test: ValueId) -> Events {
        Events { test: Some(self.both_of(events.test, test)), ..events }
    }

    fn both_of(&mut self, first: Option<ValueId>, second: ValueId) -> ValueId {
        first.map_or(second, |first| self.graph.map(Op::And, [first, second], Kind::Bool))
    }

    /// A length of time after `within`, which may be zero.
    fn patience(&mut self, length: &Expr) -> Result<Time> {
        match self.term(length)? {
            Term::Number(number) if number.float() == 0.0 => Ok(0),
            _ => self.width(length),
        }
    }

    fn pairs(
        &mut self,
        sides: &[Expr; 2],
        keys: &[[Expr; 2]],
        oldest_first: bool,
        within: Option<Time>,
        place: &Place,
    ) -> Result<Intervals> {
        let sets = self.each(sides, Self::set)?;
        let [from, to] = [0, 1].map(|side| {
            let keys = self.each(keys, |this, key| this.key_of(&sets[side], &key[side]))?;
            let events = Events { keys, ..self.event_of(sets[side].id, &sides[side].place)? };
            Ok(if side == 0 { self.graph.assume_initial_event(events) } else { events })
        });
        let pairing = Pairing { sides: [from?, to?], oldest_first, within };
        let keys = self.key_names(keys.iter().map(|key| &key[0]), &pairing.sides[0].keys);
        let id = self.add(Set::Pairs(pairing), keys, place);
        let end = sets[1].end.clone();
        let is_plain = |name: &String| sets.iter().flat_map(|set| &set.events).any(|event| event.label == *name);
        let choices = sets.iter().flat_map(|set| &set.choices).filter(|name| !is_plain(name)).cloned().collect();
        let events = sets.into_iter().flat_map(|set| set.events).collect();
        Ok(Intervals { end, events, choices, ..Intervals::plain(id) })
    }

    fn related(
        &mut self,
        sets: &[Intervals],
        relation: Relation,
        is_negated: bool,
        keys: &[[Expr; 2]],
        within: Option<&Expr>,
        place: &Place,
    ) -> Result<Intervals> {
        let has_gap = matches!(relation, Relation::Before | Relation::After | Relation::Then);
        if let Some(length) = within.filter(|_| !has_gap) {
            return Err(length.place.error("`within` goes with `before`, `after` and `followed_by`"));
        }
        let within = within.map(|length| self.patience(length)).transpose()?;
        let [left, right] = [0, 1].map(|side| {
            self.each(keys, |this, key| {
                let formula = this.key_of(&sets[side], &key[side])?;
                this.carry(sets[side].id, formula, &key[side].place)
            })
        });
        let join = Join { sides: [sets[0].id, sets[1].id], relation, is_negated, keys: [left?, right?], within };
        let mut names = self.graph.program[sets[0].id].keys.clone();
        if names.is_empty() {
            names = self.key_names(keys.iter().map(|key| &key[0]), &join.keys[0]);
        }
        let end = sets[0].end.clone().filter(|_| relation != Relation::Then);
        Ok(Intervals { id: self.add(Set::Related(join), names, place), end, ..sets[0].clone() })
    }

    /// `of where test`, if `of` is a set or a topic and no array.
    pub(super) fn filtered_set(&mut self, of: &Expr, test: &Expr) -> Result<Option<Term>> {
        // A chain of `where`s is judged by its looks, since binding it here too would double the work at each link.
        let is_set = self.may_be_set(of, true)
            || (!matches!(of.form, Form::Where(_))
                && !self.is_condition(of)
                && matches!(self.term(of)?, Term::Path(path) if path.is_message()));
        if !is_set {
            return Ok(None);
        }
        let set = self.set(of)?;
        let formula = self.test(&set, test, Polarity::Neutral)?;
        Ok(Some(self.filter_set(&set, formula, &of.place.through(&test.place))?.into()))
    }

    /// A test of keys alone is made before pairing, so that what the other keys do costs nothing and is not reported.
    fn filter_set(&mut self, set: &Intervals, test: ValueId, place: &Place) -> Result<Intervals> {
        match self.graph.program[set.id].set.clone() {
            Set::Pairs(mut pairing) if self.reads_only_keys(&pairing, test) => {
                let keys = pairing.sides.clone().map(|side| side.keys);
                for (side, own) in pairing.sides.iter_mut().zip(&keys) {
                    let own = |leaf| keys[0].iter().position(|&key| key == leaf).map(|at| own[at]);
                    let test = self.substitute(test, |_, leaf| own(leaf));
                    *side = self.narrowed(side.clone(), test);
                }
                return Ok(self.derive(set, Set::Pairs(pairing), place));
            }
            Set::Outcome(of, outcome) if matches!(&self.graph.program[of].set, Set::Pairs(pairing) if self.reads_only_keys(pairing, test)) =>
            {
                let of = self.filter_set(&Intervals { id: of, ..set.clone() }, test, place)?;
                return Ok(self.derive(set, Set::Outcome(of.id, outcome), place));
            }
            _ => {}
        }
        let test = self.carry(set.id, test, place)?;
        Ok(self.derive(set, Set::Where(set.id, test), place))
    }

    fn reads_only_keys(&self, pairing: &Pairing, test: ValueId) -> bool {
        self.graph.program.leaves(test).iter().all(|leaf| pairing.sides[0].keys.contains(leaf))
    }

    /// The functions that take a set, or that only mean something in its formulas.
    pub(super) fn set_call(&mut self, name: &Name, arguments: &[Expr], place: &Place) -> Result<Option<Term>> {
        match (name.text.as_str(), arguments) {
            ("at_end", [of]) => {
                let value = self.scoped(self.fields_at_end(), |this| this.signal(of))?;
                let id = self.substitute(value.id, |this, leaf| {
                    let kind = this.graph.program[leaf].kind;
                    let label = format!("at_end({})", this.graph.program[leaf].label);
                    let is_signal = !matches!(this.graph.program[leaf].value, Value::Attribute(_));
                    is_signal.then(|| this.attribute(Attribute::AtEnd(leaf), kind, &label))
                });
                Ok(Some(Term::Value(super::terms::Typed { id, ..value })))
            }
            (word, [of]) if let Some(&(_, outcome)) = OUTCOMES.iter().find(|(known, _)| *known == word) => {
                let set = self.set(of)?;
                Ok(Some(Intervals { id: self.outcome(set.id, outcome, place)?, ..set }.into()))
            }
            _ => self.with_row_order(false, |this| this.total(name, arguments, place)),
        }
    }

    fn outcome(&mut self, of: SetId, outcome: Outcome, place: &Place) -> Result<SetId> {
        let SetNode { set, keys, .. } = self.graph.program[of].clone();
        let set = match set {
            _ if outcome == Outcome::Ended => Set::Outcome(of, outcome),
            Set::Pairs(_) => Set::Outcome(of, outcome),
            Set::Where(inner, test) => Set::Where(self.outcome(inner, outcome, place)?, test),
            _ => return Err(place.error("this takes intervals that are made with `from ... to ...`")),
        };
        Ok(self.add(set, keys, place))
    }

    /// A field of each member, or the stays of a machine in a state.
    pub(super) fn set_field(&mut self, set: Intervals, name: &Name) -> Result<Term> {
        if let Set::Machine(machine) = &self.graph.program[set.id].set {
            let states = machine.states.iter().enumerate().skip(1);
            let mut lasting = states.filter(|(_, state)| !state.is_error && !state.is_final);
            let names: Vec<_> = lasting.clone().map(|(_, state)| state.name.clone()).collect();
            let Some((state, _)) = lasting.find(|(_, state)| state.name == name.text) else {
                let error = name.place.error("expected a state that is not the start, an error or final");
                return Err(error.suggest(&name.text, names));
            };
            let stays = self.derive(&set, Set::Stays(set.id, state), &name.place);
            self.christen(&stays, &format!("{}.{}", self.graph.program[set.id].label, name.text));
            return Ok(stays.into());
        }
        let picked = match set.picked.clone() {
            Some(record) => self.field(record, name)?,
            None => self.member(&set, &name.text).ok_or_else(|| self.no_member(&set, name))?,
        };
        Ok(Intervals { picked: Some(picked), ..set }.into())
    }

    /// True from the first stamp of each member through its last.
    pub(super) fn during(&mut self, set: &Intervals, place: &Place) -> Result<ConditionId> {
        match set.picked {
            Some(_) => Err(not_a_signal(place)),
            None => Ok(self.graph.condition(Condition::During(set.id))),
        }
    }
}

pub fn not_a_signal(place: &Place) -> crate::Diagnostic {
    place.error("this is a set of intervals, and not a signal").help(
        "judge each with `every job: duration < 1s`, or all together with `count(job)` or `percentile(job.duration, 99)`",
    )
}
