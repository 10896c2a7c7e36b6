//! What is worked out for each interval: its names, and the signals that it must carry for them.

use std::collections::{BTreeSet, HashMap};

use upheld_signal::Kind;

use super::Intervals;
use crate::bind::Binder;
use crate::bind::conditions::Polarity;
use crate::bind::terms::Term;
use crate::diagnostic::{Diagnostic, Place, Result};
use crate::program::{Attribute, Carried, Events, Set, SetId, Value, ValueId};
use crate::syntax::{Expr, Form, Name, Prefix};

const EXTENT: &[(&str, Attribute, Kind)] = &[
    ("begin", Attribute::Begin, Kind::Stamp),
    ("end", Attribute::End, Kind::Stamp),
    ("duration", Attribute::Duration, Kind::Duration),
];
/// Marks, among the variables in scope, what a name means at an interval's end.
const AT_END: &str = "at the end, ";

impl Binder<'_> {
    pub(super) fn attribute(&mut self, attribute: Attribute, kind: Kind, label: &str) -> ValueId {
        let id = self.graph.value(Value::Attribute(attribute), kind, false);
        label.clone_into(&mut self.graph.program.values[id.0].label);
        id
    }

    /// The field of this name in each member of `set`.
    pub(super) fn member(&mut self, set: &Intervals, name: &str) -> Option<Term> {
        if let Some((_, term)) = set.named.iter().rfind(|(known, _)| known == name) {
            return Some(term.clone());
        }
        let program = &self.graph.program;
        let own = set.events.iter().find_map(|event| event.listed_field(name)).map(Term::from);
        // An event has no length, so a `duration` of its own is what is meant.
        let is_event = matches!(program[program.origin(set.id)].set, Set::Events(_));
        if let Some(&(_, attribute, kind)) = EXTENT.iter().find(|(known, ..)| *known == name)
            && !(is_event && own.is_some())
        {
            return Some(self.attribute(attribute, kind, name).into());
        }
        let key = program[set.id].keys.iter().position(|(known, _)| known == name);
        let unlisted = set.events.first().filter(|event| {
            let is_open = event.is_absent() || self.catalogue.unlisted.has_columns();
            is_open && self.catalogue.topic(name).is_none() && !matches!(name, "pi" | "inf")
        });
        own.or_else(|| unlisted?.field(name).map(Term::from)).or_else(|| Some(self.key_part(set.id, key?).into()))
    }

    pub(super) fn no_member(&self, set: &Intervals, name: &Name) -> Diagnostic {
        let node = &self.graph.program[set.id];
        let named = set.named.iter().map(|(name, _)| name).chain(node.keys.iter().map(|(name, _)| name)).cloned();
        let names = named.chain(EXTENT.iter().map(|(name, ..)| (*name).to_owned()));
        let names = names.chain(set.events.iter().flat_map(|event| event.field_names()));
        name.place.error(format!("`{}` has no field `{}`", node.label, name.text)).suggest(&name.text, names)
    }

    pub(super) fn key_part(&mut self, set: SetId, part: usize) -> ValueId {
        let (name, kind) = self.graph.program[set].keys[part].clone();
        self.attribute(Attribute::Key(part), kind, &name)
    }

    /// Binds with the fields of `set` that `expr` names in scope. Variables and `let`s hide all but those of `with`.
    pub(super) fn inside<T>(
        &mut self,
        set: &Intervals,
        expr: &Expr,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (mut pending, mut fields) = (vec![expr], Vec::new());
        while let Some(expr) = pending.pop() {
            pending.extend(expr.children());
            if let Form::Field(of, field) = &expr.form
                && matches!(&of.form, Form::Name(event) if set.choices.contains(event))
            {
                let (error, field) = (expr.place.error("this may be the field of another row"), &field.text);
                return Err(error.help(format!(
                    "where a condition picks the events, write `{field}`, or `at_end({field})` for that of the end"
                )));
            }
            if let Form::Name(name) = &expr.form {
                let is_hidden = self.as_let(expr).is_some()
                    || self.scope.variables.iter().any(|(known, _)| known == name)
                    || set.events.iter().any(|event| event.label == *name);
                let is_named = set.named.iter().any(|(known, _)| known == name);
                if is_named || !is_hidden {
                    fields.extend(self.member(set, name).map(|term| (name.clone(), term)));
                }
                if !is_named && !is_hidden {
                    let at_end = set.end.as_ref().and_then(|end| end.listed_field(name)).or_else(|| self.listed(name));
                    fields.extend(at_end.map(|path| (format!("{AT_END}{name}"), path.into())));
                }
            }
        }
        self.with_row_order(false, |this| this.scoped(fields, bind))
    }

    /// What the names in scope mean inside `at_end`: the end's field before any other signal, and not the start's.
    pub(super) fn fields_at_end(&self) -> Vec<(String, Term)> {
        let variables = self.scope.variables.iter();
        variables.filter_map(|(name, term)| Some((name.strip_prefix(AT_END)?.to_owned(), term.clone()))).collect()
    }

    pub(super) fn test(&mut self, set: &Intervals, test: &Expr, polarity: Polarity) -> Result<ValueId> {
        if test.any(&|inner| matches!(inner.form, Form::Prefix(Prefix::Always | Prefix::Never, ..))) {
            let error = test.place.error("a test of an interval reads its two ends, and cannot look ahead");
            return Err(error.help("for all the time in between, write a rule such as `always (job -> speed < 1)`"));
        }
        let formula = self.inside(set, test, |this| this.truth(test, polarity))?;
        self.checked(set, formula, &test.place)
    }

    /// A table's cell is a key as it is written, so that `007` is not `7`, and long numbers keep every digit.
    pub(super) fn key_of(&mut self, set: &Intervals, key: &Expr) -> Result<ValueId> {
        let text = key.place.label();
        if let Some(part) = self.graph.program[set.id].keys.iter().position(|(name, _)| *name == text) {
            return Ok(self.key_part(set.id, part));
        }
        let value = self.inside(set, key, |this| match this.term(key)? {
            Term::Path(path) if path.is_message() => {
                Err(this.no_member(set, &Name { text: text.clone(), place: key.place.clone() }))
            }
            Term::Path(path) => this.read(&path, Some(true), &key.place),
            other => this.value(other, &key.place),
        })?;
        self.checked(set, value.id, &key.place)
    }

    pub(super) fn key_names<'e>(
        &self,
        keys: impl IntoIterator<Item = &'e Expr>,
        formulas: &[ValueId],
    ) -> Vec<(String, Kind)> {
        keys.into_iter().zip(formulas).map(|(key, &id)| (key.place.label(), self.graph.program[id].kind)).collect()
    }

    /// Makes sure that a formula gives one value, and has it read a table's columns in the event's own row.
    pub(super) fn checked(&mut self, set: &Intervals, formula: ValueId, place: &Place) -> Result<ValueId> {
        let program = &self.graph.program;
        let is_attribute = |id: &ValueId| matches!(program[*id].value, Value::Attribute(_));
        for leaf in program.leaves(formula).into_iter().chain([formula]) {
            if program[leaf].is_array {
                let error = place.error("an interval carries single values, and this is an array");
                return Err(error.help("reduce it first, with `min`, `len`, `all` or the like"));
            }
            let is_hidden = !program.is_step(leaf) && !is_attribute(&leaf) && self.under(leaf).iter().any(is_attribute);
            if is_hidden {
                return Err(place.error("the fields of an interval do not go into arrays, windows or `previous`"));
            }
        }
        let own = self.ends(set.id).first().and_then(|start| program.stream_of(start.of));
        Ok(self.substitute(formula, |this, leaf| {
            let Value::Column { stream, column } = this.graph.program[leaf].value else { return None };
            let query = &this.graph.program.query.streams[stream];
            let field = (query.topic.is_empty() && query.selector.is_empty()).then(|| query.fields[column].clone());
            let (value, node) = (this.graph.column(own?, field?), this.graph.program[leaf].clone());
            let id = this.graph.value(value, node.kind, false);
            this.graph.program.values[id.0].label = node.label;
            Some(id)
        }))
    }

    /// The events that begin and end the members of a set.
    fn ends(&self, set: SetId) -> &[Events] {
        match &self.graph.program[self.graph.program.origin(set)].set {
            Set::Events(events) => std::slice::from_ref(events),
            Set::Pairs(pairing) => &pairing.sides,
            _ => &[],
        }
    }

    /// `root`, and every value that it is computed from.
    fn under(&self, root: ValueId) -> BTreeSet<ValueId> {
        let program = &self.graph.program;
        let (mut found, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(id) = pending.pop() {
            match program[id].value {
                _ if !found.insert(id) => {}
                Value::Truth(condition) => {
                    pending.extend(program.conditions_under(condition).into_iter().filter_map(|id| {
                        match program[id].condition {
                            crate::program::Condition::Holds { value, .. } => Some(value),
                            _ => None,
                        }
                    }));
                }
                ref other => pending.extend(other.operands()),
            }
        }
        found
    }

    /// Has the members of `set` carry the signals that `formula` reads, and gives it back.
    pub(super) fn carry(&mut self, set: SetId, formula: ValueId, place: &Place) -> Result<ValueId> {
        let origin = self.graph.program.origin(set);
        for leaf in self.graph.program.leaves(formula) {
            let program = &self.graph.program;
            let is_total = matches!(program[leaf].value, Value::Attribute(Attribute::Total(..)));
            let carried = match (&program[leaf].value, &program[origin].set) {
                (_, Set::Run(_)) if is_total => Carried { leaf, signal: leaf, at_end: true },
                _ if is_total => {
                    return Err(place.error("a total is known only at the end, so no interval can read it"));
                }
                (_, Set::Run(_)) => {
                    let error = place.error("a total is one number for the whole run, and goes with no signal");
                    return Err(error.help("compare it with numbers and other totals, at the top of a rule"));
                }
                (&Value::Attribute(attribute), _) if !matches!(attribute, Attribute::AtEnd(_)) => continue,
                (_, Set::Combined(..) | Set::Machine(_) | Set::Stays(..)) => {
                    return Err(place.error(format!(
                        "`{}` has only its keys, `begin`, `end` and `duration`",
                        program[origin].label
                    )));
                }
                (&Value::Attribute(Attribute::AtEnd(signal)), _) => Carried { leaf, signal, at_end: true },
                _ => {
                    let kinship: Vec<_> = self.ends(set).iter().map(|events| self.kinship(leaf, events)).collect();
                    Carried { leaf, signal: leaf, at_end: kinship.last() > kinship.first() }
                }
            };
            let all = &mut self.graph.program.sets[origin.0].carried;
            if !all.contains(&carried) {
                all.push(carried);
            }
        }
        Ok(formula)
    }

    /// Whether a signal reads the very stream of some events, and whether it reads their topic.
    fn kinship(&self, signal: ValueId, events: &Events) -> (bool, bool) {
        let program = &self.graph.program;
        let Some(own) = program.stream_of(events.of) else { return (false, false) };
        let read: Vec<_> = self.under(signal).into_iter().filter_map(|id| program.stream_of(id)).collect();
        let topic = |stream: usize| &program.query.streams[stream].topic;
        (read.contains(&own), read.iter().any(|&stream| topic(stream) == topic(own)))
    }

    /// A formula with some of its leaves replaced.
    pub(super) fn substitute(
        &mut self,
        formula: ValueId,
        mut replace: impl FnMut(&mut Self, ValueId) -> Option<ValueId>,
    ) -> ValueId {
        let mut done = HashMap::new();
        for id in self.graph.program.formula(formula) {
            let node = self.graph.program[id].clone();
            let new = match node.value {
                _ if node.is_constant => id,
                Value::Map(op, operands) if self.graph.program.is_step(id) => {
                    let operands = operands.iter().map(|operand| done[operand]).collect();
                    self.graph.value(Value::Map(op, operands), node.kind, node.is_array)
                }
                _ => replace(self, id).unwrap_or(id),
            };
            done.insert(id, new);
        }
        done[&formula]
    }
}
