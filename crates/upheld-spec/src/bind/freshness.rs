//! `hold` and `expire`: for how long a field's sample stays current.

use upheld_signal::{FieldQuery, Step, Unlisted};

use super::Binder;
use super::terms::Term;
use crate::diagnostic::{Place, Result};
use crate::program::{Freshness, Value, ValueId};
use crate::syntax::FreshnessDeclaration;

impl Binder<'_> {
    /// Applies a declaration to the fields that are bound so far. It replaces any earlier one.
    pub(super) fn declare_freshness(&mut self, declaration: &FreshnessDeclaration) -> Result<()> {
        let FreshnessDeclaration { target, expiry } = declaration;
        let freshness = match expiry {
            Some(expiry) => Freshness::Expires(self.width(expiry)?),
            None => Freshness::Held,
        };
        let term = match self.term(target) {
            // A `hold` that applies to nothing cannot make a rule pass.
            Err(error) if error.is_missing_name() && expiry.is_none() => return Ok(()),
            term => term?,
        };
        if expiry.is_some() && self.catalogue.unlisted != Unlisted::Nothing {
            // Such a source reports a missing name only if the query has it.
            _ = self.samples(term.clone(), &target.place);
        }
        let fields = self.find_declared_fields(&term, &target.place)?;
        self.graph.program.freshness.extend(fields.into_iter().map(|field| (field, freshness)));
        Ok(())
    }

    fn find_declared_fields(&self, term: &Term, place: &Place) -> Result<Vec<ValueId>> {
        let program = &self.graph.program;
        match term {
            Term::Path(path) => {
                let Some((topic, prefix)) = path.location() else { return Ok(Vec::new()) };
                let is_inside = |&id: &ValueId| {
                    let stream = program.stream_of(id).map(|stream| &program.query.streams[stream]);
                    stream.filter(|stream| stream.topic == topic).is_some_and(|stream| {
                        let steps = match program[id].value {
                            Value::Column { column, .. }
                                if let FieldQuery::Path(steps) | FieldQuery::Text(steps) = &stream.fields[column] =>
                            {
                                &steps[..]
                            }
                            _ => &[],
                        };
                        has_prefix(stream.selector.iter().chain(steps), &prefix)
                    })
                };
                Ok((0..program.values.len()).map(ValueId).filter(is_inside).collect())
            }
            Term::List(items) => {
                let fields = items.iter().map(|item| self.find_declared_fields(item, place));
                Ok(fields.collect::<Result<Vec<_>>>()?.concat())
            }
            Term::Value(value) if !program[value.id].is_constant => Ok(Vec::from_iter(program.fields_of([value.id]))),
            _ => Err(place.error("expected a topic, a field, or a `let` that reads fields")),
        }
    }

    /// Marks the fields of event tables, parameters, logs and `@T` rows, whose samples are not periodic.
    pub(super) fn mark_aperiodic_fields(&mut self) {
        let program = &mut self.graph.program;
        let streams = program.query.streams.iter();
        let has_events: Vec<_> = streams.map(|stream| self.catalogue.is_event_topic(&stream.topic)).collect();
        for id in (0..program.values.len()).map(ValueId) {
            let freshness = match program.stream_of(id) {
                Some(stream) if has_events[stream] => Freshness::Event,
                Some(_) if self.catalogue.has_held_samples => Freshness::Held,
                _ => continue,
            };
            program.freshness.entry(id).or_insert(freshness);
        }
    }
}

/// Whether `path` reads anything at or under `prefix`. A key or an index that `prefix` omits matches any.
fn has_prefix<'a>(path: impl Iterator<Item = &'a Step>, prefix: &[&Step]) -> bool {
    let mut remaining = prefix.iter().copied().filter(|step| **step != Step::Each).peekable();
    for step in path {
        match (remaining.peek(), step) {
            (None, _) => break,
            (Some(expected), _) if *expected == step => _ = remaining.next(),
            // A table's column keeps its whole name, as `pose.x` does under `pose`.
            (Some(Step::Field(stem)), Step::Field(name)) => {
                return name.strip_prefix(stem).is_some_and(|rest| rest.starts_with(['.', '[']));
            }
            (Some(Step::Index(_) | Step::FromEnd(_)), Step::Each) => _ = remaining.next(),
            (Some(Step::Field(_)), _) | (_, Step::Key { .. } | Step::ParallelKey { .. }) => {}
            _ => return false,
        }
    }
    // A whole array includes each of its items.
    remaining.all(|step| matches!(step, Step::Index(_) | Step::FromEnd(_)))
}
