//! JSON messages. Their type is the channel's JSON Schema, filled out from an example message.

use serde_json::Value;
use upheld_signal::{Field, Kind, SECOND, Step, Type, composed};

use super::layout::{MAX_DEPTH, field};
use super::plan::Target;
use crate::columns::{Push, Row};

/// `None` where neither says what the value is.
pub(super) fn describe(schema: &Value, sample: &Value) -> Option<Type> {
    Describer { root: schema, budget: super::layout::MAX_FIELDS }.describe(schema, sample, 0)
}

pub(super) fn declares_fields(schema: &[u8]) -> bool {
    parse(schema).is_some_and(|schema| {
        schema["$ref"].is_string() || schema["properties"].as_object().is_some_and(|fields| !fields.is_empty())
    })
}

/// The union of many messages: every field with its first value that is not null, and one item for each array.
#[derive(Default)]
pub(crate) struct JsonExample {
    value: Value,
    field_count: usize,
}

impl JsonExample {
    pub fn merge(&mut self, message: &[u8]) {
        merge_value(&mut self.value, &parse(message).unwrap_or_default(), &mut self.field_count);
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.value.to_string().into_bytes()
    }
}

fn merge_value(example: &mut Value, value: &Value, field_count: &mut usize) {
    if example.is_null() {
        *example = match value {
            Value::Object(_) => Value::Object(Default::default()),
            Value::Array(_) => Value::Array(vec![Value::Null]),
            // Only the type matters, and the texts of many messages would exceed the size limit of one.
            Value::String(text) if !NOT_FINITE.contains(&text.as_str()) => Value::String(String::new()),
            scalar => scalar.clone(),
        };
    }
    match (example, value) {
        (Value::Array(example), Value::Array(items)) => {
            items.iter().for_each(|item| merge_value(&mut example[0], item, field_count));
        }
        (Value::Object(example), Value::Object(members)) => {
            for (name, member) in members {
                if !example.contains_key(name) && *field_count < super::layout::MAX_FIELDS {
                    example.insert(name.clone(), Value::Null);
                    *field_count += 1;
                }
                example.get_mut(name).into_iter().for_each(|known| merge_value(known, member, field_count));
            }
        }
        _ => {}
    }
}

struct Describer<'a> {
    root: &'a Value,
    /// References can make a small schema endless.
    budget: usize,
}

impl<'a> Describer<'a> {
    fn describe(&mut self, schema: &'a Value, sample: &Value, depth: usize) -> Option<Type> {
        self.budget = self.budget.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
        let target = schema["$ref"].as_str().and_then(|reference| self.root.pointer(reference.strip_prefix('#')?));
        let schema = target.unwrap_or(schema);
        let declared = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let declared = declared.iter().filter_map(Value::as_str).find(|name| *name != "null");
        let seen = match sample {
            Value::Null if schema["properties"].is_object() => "object",
            Value::Null => "",
            Value::Bool(_) => "boolean",
            // A whole number may be followed by fractions, so only one that a float would round is kept whole.
            Value::Number(number) if number.as_u64().is_some_and(|whole| whole > 1 << 53) => "integer",
            Value::Number(_) => "number",
            Value::String(text) if NOT_FINITE.contains(&text.as_str()) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        };
        Some(match declared.unwrap_or(seen) {
            "boolean" => Type::Scalar(Kind::Bool),
            "integer" => Type::Scalar(Kind::Int),
            "number" => Type::Scalar(Kind::Float64),
            "string" => Type::Scalar(Kind::Text),
            "array" => {
                let item =
                    self.describe(&schema["items"], &sample[0], depth + 1).unwrap_or(Type::Scalar(Kind::Float64));
                Type::Array { item: Box::new(item), shape: Vec::new() }
            }
            "object" => {
                let names =
                    |value: &Value| value.as_object().into_iter().flat_map(|it| it.keys()).cloned().collect::<Vec<_>>();
                let mut all = names(&schema["properties"]);
                all.extend(names(sample).into_iter().filter(|name| schema["properties"].get(name).is_none()));
                let described = all.iter().filter_map(|name| {
                    Some(field(name, self.describe(&schema["properties"][name], &sample[name], depth + 1)?))
                });
                let fields: Vec<Field> = described.collect();
                let is_time = TIME_FIELDS
                    .iter()
                    .any(|pair| all.len() == 2 && pair.iter().all(|name| all.iter().any(|it| it == name)));
                Type::Record { type_name: String::new(), fields: fields.into(), kind: is_time.then_some(Kind::Stamp) }
            }
            _ => return None,
        })
    }
}

const MAX_BYTES: usize = 8 << 20;
const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];
const TIME_FIELDS: [[&str; 2]; 3] = [["sec", "nsec"], ["sec", "nanosec"], ["secs", "nsecs"]];

/// What is absent or null gives no sample. Inside an array it is NaN, or empty. `None` if a value has another type.
pub(super) fn read(value: &Value, layout: &Type, path: &[Step], target: Target, row: &mut Row) -> Option<()> {
    if value.is_null() && target.depth == 0 {
        return Some(());
    }
    match (layout, path.split_first()) {
        (Type::Record { fields, .. }, Some((Step::Field(name), rest))) if value.is_object() || value.is_null() => {
            let respelt = || value.as_object()?.iter().find(|(key, _)| composed(*key) == *name).map(|(_, it)| it);
            let member = if name.is_ascii() { &value[name] } else { respelt().unwrap_or(&Value::Null) };
            read(member, &fields.iter().find(|field| field.name == *name)?.layout, rest, target, row)
        }
        (Type::Array { item, .. }, step) if value.is_array() || value.is_null() => {
            let rest = step.map_or(path, |(_, rest)| rest);
            if let Some((Step::Index(index), _)) = step {
                return read(&value[index], item, rest, target, row);
            }
            target.begin(row);
            value
                .as_array()
                .into_iter()
                .flatten()
                .try_for_each(|value| read(value, item, rest, target.deeper(), row))?;
            target.again(row).arrays().close();
            Some(())
        }
        (Type::Scalar(kind) | Type::Record { kind: Some(kind), .. }, None) => {
            let to = target.begin(row);
            match (kind, value) {
                (Kind::Text, Value::Null) => to.push_text(""),
                (_, Value::Null) => to.push_float(f64::NAN),
                (Kind::Bool, _) => to.push_bool(value.as_bool()?),
                (Kind::Text, _) => to.push_text(value.as_str()?),
                (Kind::Stamp, _) => to.push_int(TIME_FIELDS.iter().find_map(|[seconds, nanoseconds]| {
                    value[seconds].as_i64()?.checked_mul(SECOND)?.checked_add(value[nanoseconds].as_i64()?)
                })?),
                (Kind::Int, _) if value.is_i64() => to.push_int(value.as_i64()?),
                (Kind::Int, _) if value.is_u64() => to.push_uint(value.as_u64()?),
                (_, Value::String(text)) => to.push_float(text.parse().ok()?),
                _ => to.push_float(value.as_f64()?),
            }
            Some(())
        }
        _ => None,
    }
}

/// Also takes the bare `NaN` and `Infinity` that Python writes.
pub(super) fn parse(message: &[u8]) -> Option<Value> {
    (message.len() <= MAX_BYTES).then_some(())?;
    serde_json::from_slice(message).ok().or_else(|| {
        let (mut quoted, mut rest) = (Vec::new(), message);
        let (mut in_text, mut escaped) = (false, false);
        while let Some(&byte) = rest.first() {
            let word = NOT_FINITE.into_iter().find(|word| rest.starts_with(word.as_bytes()));
            if let Some(word) = word.filter(|_| !in_text) {
                quoted.extend(format!("\"{word}\"").bytes());
                rest = &rest[word.len()..];
                continue;
            }
            in_text ^= byte == b'"' && !escaped;
            escaped = in_text && byte == b'\\' && !escaped;
            quoted.push(byte);
            rest = &rest[1..];
        }
        serde_json::from_slice(&quoted).ok()
    })
}
