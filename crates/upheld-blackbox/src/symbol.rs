//! Inputs and outputs, and how they are spelt.

use serde_json::{Map, Value};

/// An input or an output: a string, a number, a Boolean, or a flat object of those.
pub type Symbol = Value;

pub(crate) fn is_flat(symbol: &Symbol) -> bool {
    match symbol {
        Value::Object(fields) => fields.values().all(|value| !value.is_object() && !value.is_array()),
        other => !other.is_array() && !other.is_null(),
    }
}

/// For people, and for rules that read an object whole: `ack`, or `{room='R1', y=true}` with its fields in order.
pub(crate) fn spell(symbol: &Symbol) -> String {
    spell_with(symbol, &|text, _| text.to_owned())
}

/// `escape` takes a text, and the characters that would be misread where it stands.
pub(crate) fn spell_with(symbol: &Symbol, escape: &dyn Fn(&str, &str) -> String) -> String {
    match symbol {
        Value::Null => String::new(),
        Value::String(text) => escape(text, "{"),
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| match value {
                Value::String(text) => format!("{}='{}'", escape(name, "{}',=:/ "), escape(text, "{}',/")),
                other => format!("{}={other}", escape(name, "{}',=:/ ")),
            };
            let mut fields: Vec<_> = fields.iter().map(field).collect();
            fields.sort();
            format!("{{{}}}", fields.join(", "))
        }
        other => other.to_string(),
    }
}

/// The inverse of [`spell_with`]. It also takes an object as JSON or Python write it, and anything else as text.
/// `None` for what is meant as an object and is no flat one, since a rule would not see its fields.
pub(crate) fn parse(text: &str, unescape: &dyn Fn(&str) -> String) -> Option<Symbol> {
    let Some(inside) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) else {
        return Some(unescape(text).into());
    };
    let field = |field: &str| {
        let (name, value) = field.split_once(['=', ':'])?;
        let value = match value.trim() {
            "True" => true.into(),
            "False" => false.into(),
            "None" => Value::Null,
            quoted if quoted.starts_with('\'') => unescape(quoted[1..].strip_suffix('\'')?).into(),
            word if word.starts_with(char::is_alphabetic) => word.parse().unwrap_or_else(|_| unescape(word).into()),
            other => other.parse().ok()?,
        };
        Some((unescape(name.trim().trim_matches(['\'', '"'])), value))
    };
    let object = match unescape(text).parse() {
        Ok(json) => json,
        Err(_) if !inside.contains(['=', ':']) => return Some(unescape(text).into()),
        Err(_) => Value::Object(inside.split(',').map(field).collect::<Option<Map<_, _>>>()?),
    };
    Some(object).filter(is_flat)
}
