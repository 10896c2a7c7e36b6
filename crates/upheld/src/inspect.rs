//! What is in a run, as a report and as JSON.

use serde_json::{Value, json};
use upheld_recording::{Inspection, Tally, TopicInspection};
use upheld_report::{Cell, Document, Section, Table, number};
use upheld_signal::{Kind, Timebase, Type};

/// A field that a rule can read.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldSummary {
    /// From the message, with `[*]` for every element of an array of records.
    pub path: String,
    pub kind: Kind,
    /// Empty for a scalar. A length that varies is the first message's, if that is known.
    pub shape: Vec<Option<usize>>,
    pub unit: Option<String>,
}

impl FieldSummary {
    fn label(&self) -> String {
        let lengths: Vec<_> =
            self.shape.iter().map(|length| length.map(|known| known.to_string()).unwrap_or_default()).collect();
        let shape = if lengths.is_empty() { String::new() } else { format!("[{}]", lengths.join("×")) };
        format!("{}{shape}{}", self.path, self.unit.as_ref().map(|unit| format!(" ({unit})")).unwrap_or_default())
    }

    fn type_name(&self) -> String {
        format!("{:?}", self.kind).to_lowercase()
    }
}

pub fn fields(topic: &TopicInspection) -> Vec<FieldSummary> {
    /// Nested types can multiply without end.
    const MOST: usize = 100_000;
    let root = FieldSummary { path: String::new(), kind: Kind::Bool, shape: Vec::new(), unit: None };
    let (mut found, mut pending) =
        (Vec::new(), Vec::from_iter(topic.topic.layout.iter().map(|layout| (root.clone(), layout))));
    for _ in 0..MOST {
        let Some((mut field, layout)) = pending.pop() else { break };
        match layout {
            Type::Scalar(kind) | Type::Cell(kind) | Type::Record { kind: Some(kind), .. } => {
                found.push(FieldSummary { kind: *kind, ..field })
            }
            Type::Array { item, shape } => {
                let first = topic.lengths.iter().find(|(path, _)| *path == field.path).map(|(_, length)| *length);
                field.shape.extend(if shape.is_empty() {
                    vec![first]
                } else {
                    shape.iter().copied().map(Some).collect()
                });
                pending.push((field, item));
            }
            Type::Record { fields, .. } => {
                let prefix = field.path + &"[*]".repeat(field.shape.len());
                pending.extend(fields.iter().rev().map(|inner| {
                    let path = if prefix.is_empty() { inner.name.clone() } else { format!("{prefix}.{}", inner.name) };
                    (FieldSummary { path, unit: inner.unit.clone(), ..root.clone() }, &inner.layout)
                }));
            }
        }
    }
    found
}

/// With `in_detail`, each field has a row, with its type.
pub fn document(name: &str, inspection: &Inspection, in_detail: bool) -> Document {
    let Inspection { timebase, topics, ending, .. } = inspection;
    let span = |(first, last): (i64, i64)| {
        format!(
            "{}, from {} to {}",
            timebase.duration(last.saturating_sub(first)),
            timebase.exact(first),
            timebase.exact(last)
        )
    };
    let mut facts = vec![("format", inspection.format.clone())];
    facts.push(("length", ending.span.map_or_else(|| "no messages".to_owned(), span)));
    facts.extend(inspection.simulated.map(|clock| ("simulated", span(clock))));
    facts.push(("complete", if ending.complete { "yes" } else { "no" }.to_owned()));
    facts.extend(ending.damage.iter().map(|damage| ("damage", damage.to_string())));

    let mut table = Table::new(["topic", "type", "messages", "rate", "longest gap"]);
    for TopicInspection { topic, log, .. } in topics {
        let rate = log.rate(*timebase).filter(|_| *timebase != Timebase::Rows && log.messages > 2);
        let rate = rate.map(|rate| Cell::quantity(format!("{} Hz", number(rate)), rate));
        let gap =
            (log.messages > 1).then(|| Cell::quantity(timebase.duration(log.longest_gap), log.longest_gap as f64));
        let names = [shown_name(&topic.name), &topic.type_name].map(Cell::from);
        table.push(names.into_iter().chain([log.messages.into(), rate.unwrap_or_default(), gap.unwrap_or_default()]));
    }
    let mut document = Document::new(name).with(Section::new(name).facts(facts)).with(Section::new("").with(table));
    if in_detail {
        document.sections.extend(topics.iter().map(field_table));
    } else {
        document.sections.push(Section::new("Fields").facts(field_lists(topics)));
    }
    document
}

fn shown_name(topic: &str) -> &str {
    if topic.is_empty() { "(rows)" } else { topic }
}

fn field_table(topic: &TopicInspection) -> Section {
    let mut table = Table::new(["field", "type"]);
    fields(topic).iter().for_each(|field| table.push([field.label(), field.type_name()]));
    Section::new(shown_name(&topic.topic.name)).with(table)
}

/// The first fields of each topic. A topic that has the same as an earlier one says so.
fn field_lists(topics: &[TopicInspection]) -> Vec<(&str, String)> {
    const LISTED: usize = 30;
    let mut first_with = std::collections::HashMap::new();
    let list = |topic: &TopicInspection| {
        let labels: Vec<_> = fields(topic).iter().map(FieldSummary::label).collect();
        match (&topic.topic.layout, labels.len()) {
            (Err(why), _) => format!("not decoded: {why}"),
            (_, ..=LISTED) => labels.join(", "),
            (_, all) => format!("{}, and {} more (--fields lists them)", labels[..LISTED].join(", "), all - LISTED),
        }
    };
    let mut lists = Vec::new();
    for topic in topics {
        let (name, fields) = (shown_name(&topic.topic.name), list(topic));
        let first = *first_with.entry(fields.clone()).or_insert(name);
        lists.push((name, if first == name || fields.len() < 40 { fields } else { format!("as {first}") }));
    }
    lists
}

pub fn json(name: &str, inspection: &Inspection) -> Value {
    let Inspection { timebase, ending, .. } = inspection;
    let clock = |tally: &Tally| {
        json!({
            "first": (tally.messages > 0).then(|| timebase.exact(tally.first)),
            "last": (tally.messages > 0).then(|| timebase.exact(tally.last)),
            "longest_gap": timebase.as_f64(tally.longest_gap),
            "step_backs": tally.step_backs,
            "repeats": tally.repeats,
            "zeros": tally.zeros,
        })
    };
    let field = |field: &FieldSummary| json!({ "name": field.path, "type": field.type_name(), "shape": field.shape, "unit": field.unit });
    let topic = |found: &TopicInspection| {
        json!({
            "name": found.topic.name,
            "type": found.topic.type_name,
            "messages": found.log.messages,
            "rate": found.log.rate(*timebase),
            "clocks": { "log": clock(&found.log), "header": found.header.as_ref().map(clock) },
            "fields": fields(found).iter().map(field).collect::<Value>(),
            "error": found.topic.layout.as_ref().err(),
        })
    };
    json!({
        "source": name,
        "format": inspection.format,
        "complete": ending.complete,
        "timebase": timebase,
        "start": ending.span.map(|(first, _)| timebase.exact(first)),
        "duration": ending.span.map(|(first, last)| timebase.as_f64(last.saturating_sub(first))),
        "topics": inspection.topics.iter().map(topic).collect::<Value>(),
        "damage": ending.damage.iter().map(ToString::to_string).collect::<Value>(),
        "warnings": ending.warnings,
    })
}
