//! Reading the events that a spec names from any run.

use upheld_signal::{Batch, Catalogue, FieldQuery, Query, Step, StreamQuery, Type, Unlisted, Values, nearest_names};

use crate::expression::Part;
use crate::interval::{Interval, Value, Word, Words};
use crate::{Limit, Run, Selection, Spec};

/// What a spec reads of one run. Every topic is a kind of event, and its plain fields are the event's data.
pub struct Reading<'a> {
    spec: &'a Spec,
    pub query: Query,
    /// For each stream, the name of its events and the key of each field.
    sources: Vec<(Word, Vec<Word>)>,
    words: Words,
}

impl<'a> Reading<'a> {
    pub fn new(spec: &'a Spec, catalogue: &Catalogue) -> Self {
        let mut reading = Self { spec, query: Query::default(), sources: Vec::new(), words: spec.words.clone() };
        for name in spec.inputs() {
            let topic = spec.words.text(name);
            let like =
                catalogue.topic(topic).or(catalogue.topic("").filter(|_| catalogue.unlisted == Unlisted::Events));
            let Some(like) = like else { continue };
            let fields = if let Ok(Type::Record { fields, .. }) = &like.layout { &fields[..] } else { &[] };
            // Only all of its data tells an interval from another that could exclude it.
            let excludes_itself = (0..spec.rules.len()).any(|rule| {
                spec.rules[rule].right.is_some_and(|(_, right)| right == name)
                    && spec.copy_behind(rule).is_some_and(|copy| spec.rules[copy].left == name)
            });
            let read: Vec<_> = spec.keys_read(name).map(|key| spec.words.text(key)).collect();
            let wanted = fields.iter().filter(|field| excludes_itself || read.contains(&&*field.name));
            let plain = wanted.filter(|field| matches!(field.layout, Type::Cell(_) | Type::Scalar(_)));
            let mut keyed: Vec<_> = plain.map(|field| (reading.words.add(&field.name), field)).collect();
            keyed.sort_unstable_by_key(|(key, _)| *key);
            let fields = keyed.iter().map(|(_, field)| {
                let path = vec![Step::Field(field.name.clone())];
                if matches!(field.layout, Type::Cell(_)) { FieldQuery::Text(path) } else { FieldQuery::Path(path) }
            });
            reading.query.streams.push(StreamQuery {
                topic: topic.to_owned(),
                selector: Vec::new(),
                fields: fields.collect(),
            });
            reading.sources.push((name, keyed.into_iter().map(|(key, _)| key).collect()));
        }
        reading
    }

    pub fn begin(&self) -> Run<'a> {
        Run::new(self.spec, self.words.clone())
    }

    pub fn push(&self, run: &mut Run, batch: &Batch) {
        for (stream, (name, keys)) in batch.streams.iter().zip(&self.sources) {
            let (mut next, mut map) = (vec![0; keys.len()], Vec::new());
            for (row, stamp) in stream.stamps.iter().enumerate() {
                for ((column, key), at) in stream.columns.iter().zip(keys).zip(&mut next) {
                    if column.rows.as_ref().is_some_and(|rows| rows.get(*at) != Some(&(row as u32))) {
                        continue;
                    }
                    let value = match &column.values {
                        Values::Text(texts) => Value::parse(texts.get(*at), &mut run.words),
                        Values::Bool(truths) => Value::Bool(truths[*at]),
                        values => values
                            .integer(*at)
                            .and_then(|whole| whole.try_into().ok())
                            .map_or(Value::Real(values.float(*at)), Value::Int),
                    };
                    map.push((*key, value));
                    *at += 1;
                }
                run.pools[*name as usize].push(Interval { begin: *stamp, end: *stamp, map: map.drain(..).collect() });
            }
        }
    }

    /// Applies the rules. `topics` are the names that the run turned out to have.
    pub fn finish(&self, run: &mut Run, topics: &[&str], selection: Selection) -> Result<(), Limit> {
        run.notes = self.spec.missing(run, topics);
        run.derive(selection)
    }
}

impl Spec {
    fn inputs(&self) -> Vec<Word> {
        let mut names: Vec<_> = self.rules.iter().flat_map(|rule| rule.inputs()).collect();
        names.sort_unstable();
        names.dedup();
        names.retain(|name| !self.words.text(*name).contains(' '));
        names
    }

    /// The keys that rules read from the intervals of this name.
    fn keys_read(&self, name: Word) -> impl Iterator<Item = Word> {
        self.rules.iter().flat_map(move |rule| {
            let expressions = rule.conditions.iter().chain(&rule.ends).chain(rule.map.iter().map(|(_, value)| value));
            let key = move |(side, part)| match part {
                Part::Key(key) if rule.inputs().nth(side as usize) == Some(name) => Some(key),
                _ => None,
            };
            expressions.flat_map(|expression| expression.fields()).filter_map(key)
        })
    }

    /// nfer takes a misspelt name or key for one that never occurs.
    fn missing(&self, run: &Run, topics: &[&str]) -> Vec<String> {
        let mut notes = Vec::new();
        for name in self.inputs().into_iter().filter(|name| self.rules.iter().all(|rule| rule.head != *name)) {
            let (text, events) = (self.words.text(name), &run.pools[name as usize]);
            if events.is_empty() {
                let near = nearest_names(text, topics.iter().filter(|topic| **topic != text));
                let hint = match near.first() {
                    Some(near) => format!(": did you mean {near}?"),
                    None if topics.iter().all(|topic| topic.is_empty() || self.words.find(topic).is_some())
                        && run.pools.iter().all(Vec::is_empty) =>
                    {
                        ": name its event column with --event-column".to_owned()
                    }
                    None => String::new(),
                };
                notes.push(format!("the run has no event {text}{hint}"));
                continue;
            }
            let absent = self
                .keys_read(name)
                .filter(|key| !events.iter().flat_map(|event| &event.map).any(|(known, _)| known == key));
            notes.extend(absent.map(|key| format!("no {text} has the key `{}`", self.words.text(key))));
        }
        notes.dedup();
        notes
    }
}
