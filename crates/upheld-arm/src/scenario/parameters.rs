//! Reads a scenario's text, putting each parameter's value wherever `"$name"` stands.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::file::File;
use super::unknown;
use crate::Result;
use crate::error::{invalid, require};

const VERSION: &str = "1";
const LARGEST: f64 = 1e9;

/// The file, and the value of each parameter.
pub fn read(text: &str, settings: &[(String, String)]) -> Result<(File, BTreeMap<String, String>)> {
    let mut root = DeTable::parse(text).map_err(|error| invalid!("{error}"))?;
    match root.get_mut().remove("version").map(|version| &text[version.span()]) {
        Some(VERSION) => {}
        Some(other) => return Err(invalid!("this release reads scenarios of version {VERSION}, not {other}")),
        None => return Err(invalid!("a scenario begins with the line `version = {VERSION}`")),
    }
    let mut parameters = Parameters { text, values: BTreeMap::new(), used: BTreeSet::new() };
    if let Some(declared) = root.get_mut().remove("parameters") {
        let table = declared.get_ref().as_table().ok_or_else(|| invalid!("`parameters` must be a table"))?;
        for (name, value) in table {
            parameters.values.insert(name.get_ref().to_string(), (&text[value.span()], value.get_ref().clone()));
        }
    }
    for (name, setting) in settings {
        require!(parameters.values.contains_key(name), "{}", unknown("parameter", name, parameters.values.keys()));
        // Like a shell, take a word that is no other kind of value as text.
        let value = DeValue::parse(setting).map_or(DeValue::String(setting.into()), Spanned::into_inner);
        parameters.values.insert(name.clone(), (setting, value));
    }
    root.get_mut().iter_mut().try_for_each(|(_, value)| parameters.fill(value))?;
    for (name, _) in settings {
        require!(
            parameters.used.contains(name),
            "setting `{name}` would change nothing: the scenario has no \"${name}\""
        );
    }
    let file = File::deserialize(Deserializer::from(root)).map_err(|mut error| {
        error.set_input(Some(text));
        invalid!("{error}")
    })?;
    Ok((file, parameters.values.into_iter().map(|(name, (written, _))| (name, written.to_owned())).collect()))
}

struct Parameters<'a> {
    text: &'a str,
    values: BTreeMap<String, (&'a str, DeValue<'a>)>,
    used: BTreeSet<String>,
}

impl<'a> Parameters<'a> {
    fn fill(&mut self, value: &mut Spanned<DeValue<'a>>) -> Result<()> {
        let before = &self.text[..value.span().start];
        let fail = |reason: &dyn Display| invalid!("line {}: {reason}", before.matches('\n').count() + 1);
        match value.get_mut() {
            DeValue::Array(items) => return items.iter_mut().try_for_each(|item| self.fill(item)),
            DeValue::Table(table) => return table.iter_mut().try_for_each(|(_, item)| self.fill(item)),
            _ => {}
        }
        if let Some(name) = value.get_ref().as_str().and_then(|text| text.strip_prefix('$')).map(str::to_owned) {
            let (_, found) =
                self.values.get(&name).ok_or_else(|| fail(&unknown("parameter", &name, self.values.keys())))?;
            *value.get_mut() = found.clone();
            self.used.insert(name);
        }
        if is_moderate(value.get_ref()) { Ok(()) } else { Err(fail(&"numbers must lie between -1e9 and 1e9")) }
    }
}

fn is_moderate(value: &DeValue) -> bool {
    match value {
        DeValue::Float(number) => number.as_str().parse::<f64>().is_ok_and(|number| number.abs() <= LARGEST),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).is_ok_and(|number| (number as f64).abs() <= LARGEST)
        }
        DeValue::Array(items) => items.iter().all(|item| is_moderate(item.get_ref())),
        DeValue::Table(table) => table.values().all(|item| is_moderate(item.get_ref())),
        _ => true,
    }
}
