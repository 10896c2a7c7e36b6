//! Walking from a topic to a field, through its catalogue entry. Nothing is asked of the run until a path is read.

use std::sync::Arc;

use upheld_signal::{Field, FieldQuery, Kind, Literal, Step, Topic, Type};

use super::Binder;
use super::alignment::is_time;
use super::terms::{Term, Typed};
use crate::diagnostic::{Place, Result};
use crate::program::{Value, ValueId};
use crate::syntax::Name;
use crate::units::{OTHER, Unit};
use crate::{quote_name, quote_text};

#[derive(Clone, Debug)]
pub struct Path {
    /// As a rule would write it.
    pub label: String,
    /// `None` for an optional topic that the run lacks.
    topic: Option<String>,
    selector: Vec<Step>,
    steps: Vec<Step>,
    /// What the selector gives, or why that cannot be decoded.
    root: Result<Type, String>,
    /// `None` for the first part of some columns' names, such as `pose` in `pose.x`.
    layout: Option<Type>,
    /// The record that the last field is in.
    pub owner: String,
    siblings: Arc<[Field]>,
    unit: Option<Unit>,
    /// Columns that are not listed may still turn up.
    is_open: bool,
}

impl From<Path> for Term {
    fn from(path: Path) -> Self {
        Self::Path(Box::new(path))
    }
}

const ANY_CELL: Type = Type::Cell(Kind::Float64);

impl Path {
    pub fn topic(topic: &Topic, is_open: bool) -> Self {
        Self {
            label: topic.name.clone(),
            topic: Some(topic.name.clone()),
            selector: Vec::new(),
            steps: Vec::new(),
            root: topic.layout.clone(),
            layout: topic.layout.clone().ok(),
            owner: String::new(),
            siblings: Arc::default(),
            unit: None,
            is_open,
        }
    }

    pub fn absent(name: &str) -> Self {
        let layout = Ok(Type::Record { type_name: String::new(), fields: Arc::default(), kind: None });
        Self { topic: None, ..Self::topic(&Topic { name: name.to_owned(), type_name: String::new(), layout }, true) }
    }

    pub fn renamed(self, name: &str) -> Self {
        Self { label: name.to_owned(), topic: Some(name.to_owned()), ..self }
    }

    /// Whether it is a whole message or keyed element, and not a field.
    pub fn is_message(&self) -> bool {
        self.steps.is_empty() && matches!(self.layout, None | Some(Type::Record { kind: None, .. }))
    }

    pub fn is_whole_topic(&self) -> bool {
        self.is_message() && self.selector.is_empty()
    }

    /// Its topic, and the steps from a message to it. `None` for an optional topic that the run lacks.
    pub fn location(&self) -> Option<(&str, Vec<&Step>)> {
        Some((self.topic.as_deref()?, self.selector.iter().chain(&self.steps).collect()))
    }

    pub fn is_absent(&self) -> bool {
        self.topic.is_none()
    }

    pub fn type_name(&self) -> &str {
        match &self.layout {
            Some(Type::Record { type_name, .. }) => type_name,
            _ => "",
        }
    }

    /// The number of its dimensions, where they are fixed.
    pub fn rank(&self) -> usize {
        match &self.layout {
            Some(Type::Array { shape, .. }) => shape.len(),
            _ => 0,
        }
    }

    /// What it holds, and whether it is a cell, which can be read as text or as a number.
    pub fn leaf(&self) -> Option<(Kind, bool)> {
        match *innermost(self.layout.as_ref()?) {
            Type::Scalar(kind) | Type::Record { kind: Some(kind), .. } => Some((kind, false)),
            Type::Cell(kind) => Some((kind, true)),
            _ => None,
        }
    }

    pub fn decodable(&self, place: &Place) -> Result<()> {
        let failure = self.root.as_ref().err();
        failure.map_or(Ok(()), |reason| Err(place.error(format!("`{}` cannot be decoded: {reason}", self.label))))
    }

    /// The last step's name, with the dot that would join it to the rest of a column's name.
    fn stem(&self) -> Option<String> {
        match self.steps.last()? {
            Step::Field(name) => Some(format!("{name}.")),
            _ => None,
        }
    }

    pub fn field_names(&self) -> Vec<String> {
        let own =
            self.layout.as_ref().and_then(|layout| fields_of(innermost(layout))).into_iter().flat_map(|all| all.iter());
        let stem = self.stem();
        let dotted = self.siblings.iter().filter_map(|field| field.name.strip_prefix(stem.as_ref()?));
        own.map(|field| field.name.as_str()).chain(dotted).map(str::to_owned).collect()
    }

    pub fn listed_field(&self, name: &str) -> Option<Self> {
        self.find_field(name, false)
    }

    pub fn field(&self, name: &str) -> Option<Self> {
        self.find_field(name, false).or_else(|| self.find_field(name, self.is_open))
    }

    fn find_field(&self, name: &str, assume: bool) -> Option<Self> {
        let dot = if self.label.is_empty() { "" } else { "." };
        let label = format!("{}{dot}{}", self.label, quote_name(name));
        let longer = self.stem().and_then(|stem| self.sibling(format!("{stem}{name}"), assume));
        let inner = || {
            let layout = self.layout.as_ref()?;
            let Type::Record { type_name, fields, .. } = innermost(layout) else { return None };
            let mut inside = Self { owner: type_name.clone(), siblings: fields.clone(), ..self.clone() };
            if matches!(layout, Type::Array { .. }) {
                inside.steps.push(Step::Each);
            }
            inside.steps.push(Step::Field(String::new()));
            inside.sibling(name.to_owned(), assume)
        };
        longer.or_else(inner).map(|found| Self { label: label.clone(), ..found }.with_unit_in(&label))
    }

    /// A name tells the unit of a plain number, where the recording states none.
    fn with_unit_in(self, name: &str) -> Self {
        let is_plain = !self.leaf().is_some_and(|(kind, _)| is_time(kind));
        Self { unit: self.unit.or_else(|| Unit::in_name(name).filter(|_| is_plain)), ..self }
    }

    /// This path with its last field replaced by `name`, which may be only the start of some fields' names.
    fn sibling(&self, name: String, assume: bool) -> Option<Self> {
        let field = self.siblings.iter().find(|field| field.name == name);
        let continues = |field: &Field| field.name.strip_prefix(&name).is_some_and(|rest| rest.starts_with(['.', '[']));
        let layout = match field {
            Some(field) => Some(field.layout.clone()),
            None if self.siblings.iter().any(continues) => None,
            None if assume => Some(ANY_CELL),
            None => return None,
        };
        let unit = field.and_then(|field| field.unit.as_deref()).map(|unit| Unit::named(unit).unwrap_or(OTHER));
        let mut path = Self { layout, unit, ..self.clone() }.with_unit_in(&name);
        *path.steps.last_mut()? = Step::Field(name);
        Some(path)
    }

    /// The array `name` in the same record, with its whole name. Beside the column `a.b`, that is `a.name`.
    fn array_beside(&self, name: &str) -> Option<(String, Self)> {
        let Step::Field(own) = self.steps.last()? else { return None };
        let near = own.rsplit_once('.').map(|(stem, _)| format!("{stem}.{name}"));
        near.into_iter().chain([name.to_owned()]).find_map(|name| {
            let array = self.sibling(name.clone(), false)?;
            matches!(array.layout, Some(Type::Array { .. })).then_some((name, array))
        })
    }

    /// The cases of a fixed `index` that depend on an array of messages: one counted from the end of it or of an array
    /// inside it, and one after a record of each message, as in `poses.position[0]`.
    pub fn select_element(&self, index: isize, place: &Place) -> Result<Option<Self>> {
        let step = usize::try_from(index).map_or(Step::FromEnd(index.unsigned_abs()), Step::Index);
        let mut element = Self { label: format!("{}[{index}]", self.label), ..self.clone() };
        match &self.layout {
            Some(Type::Array { item, shape })
                if index < 0 && shape.len() < 2 && (fields_of(item).is_some() || self.steps.contains(&Step::Each)) =>
            {
                if let Some(length) = shape.first().filter(|&&length| index.unsigned_abs() > length) {
                    return Err(place.error(format!("`{}` has only {length} items", self.label)));
                }
                element.steps.push(step);
                element.layout = Some((**item).clone());
            }
            _ if self.is_record_array() && !matches!(self.layout, Some(Type::Array { .. })) => {
                let mut arrays = element.steps.iter_mut().filter(|step| **step == Step::Each);
                let (Some(array), None) = (arrays.next(), arrays.next()) else {
                    return Err(place.error("this lies inside several arrays").help("put an index after each array"));
                };
                *array = step;
            }
            _ => return Ok(None),
        }
        Ok(Some(element))
    }

    /// Whether it gives several records, which read as a matrix if they are points.
    pub fn is_record_array(&self) -> bool {
        let is_array = self.steps.contains(&Step::Each) || matches!(self.layout, Some(Type::Array { .. }));
        is_array && matches!(self.layout.as_ref().map(innermost), Some(Type::Record { kind: None, .. }))
    }

    /// One item, if the reader can pick it out alone.
    pub fn item(&self, index: usize, place: &Place) -> Result<Option<Self>> {
        let label = format!("{}[{index}]", self.label);
        if self.is_absent() {
            return Ok(Some(Self { label, ..self.clone() }));
        }
        match (&self.layout, self.steps.last()) {
            (Some(Type::Array { shape, .. }), _) if shape.len() > 1 => Ok(None),
            (Some(Type::Array { shape, .. }), _) if shape.first().is_some_and(|&length| index >= length) => {
                Err(place.error(format!("`{}` has only {} items, counted from 0", self.label, shape[0])))
            }
            (Some(Type::Array { item, .. }), _) => {
                let steps = self.steps.iter().cloned().chain([Step::Index(index)]).collect();
                Ok(Some(Self { label, steps, layout: Some((**item).clone()), ..self.clone() }))
            }
            (_, None) if self.is_message() && index == 0 => Ok(Some(self.clone())),
            (_, None) if self.is_message() => {
                Err(place.missing_name_error(format!("this run has no instance {index} of `{}`", self.label)))
            }
            (_, Some(Step::Field(name))) => {
                let found = self.sibling(format!("{name}[{index}]"), false);
                let found = found.or_else(|| self.sibling(format!("{name}.{index}"), false));
                Ok(found.map(|found| Self { label, ..found }))
            }
            _ => Ok(None),
        }
    }

    /// The elements, or failing that the messages, whose keys match.
    pub fn select(mut self, keys: &[(&[Name], Literal)], place: &Place) -> Result<Self> {
        self.decodable(place)?;
        if self.steps.contains(&Step::Each) {
            return Err(place.error("select from the outer array first"));
        }
        let described: Vec<_> = keys.iter().map(|(field, value)| describe_key(field, value)).collect();
        let label = format!("{}{{{}}}", self.label, described.join(" and "));
        if let Some(Type::Array { item, .. }) = self.layout.clone() {
            let has = |fields: &[Field]| fields.iter().any(|field| field.name == keys[0].0[0].text);
            let sibling = self.array_beside(&keys[0].0[0].text);
            let is_parallel = !fields_of(&item).is_some_and(|fields| has(fields)) && sibling.is_some();
            if is_parallel || fields_of(&item).is_some() {
                self.selector.append(&mut self.steps);
                (self.root, self.layout) = (Ok((*item).clone()), Some(*item));
                if let Some((sibling, key)) = sibling.filter(|_| is_parallel) {
                    let [([name], value)] = keys else {
                        return Err(place.error("this array is selected from by one key"));
                    };
                    key.check_key(value, name)?;
                    self.selector.push(Step::ParallelKey { sibling, value: value.clone() });
                    return Ok(Self { label, ..self });
                }
            }
        }
        let root = Self { steps: Vec::new(), layout: self.root.clone().ok(), ..self.clone() };
        for (names, value) in keys {
            let mut key = root.clone();
            for name in *names {
                let missing = || name.place.missing_name_error(format!("there is no `{}` to select by", name.text));
                key = key.field(&name.text).ok_or_else(|| missing().suggest(&name.text, key.field_names()))?;
            }
            if key.steps.contains(&Step::Each) || matches!(key.layout, Some(Type::Array { .. })) {
                let error = names[0].place.error("this key is an array");
                return Err(error.help("select from the array that goes with it, as in `velocity{name == \"elbow\"}`"));
            }
            key.check_key(value, &names[0])?;
            let field =
                key.steps.into_iter().filter_map(|step| if let Step::Field(name) = step { Some(name) } else { None });
            self.selector.push(Step::Key { field: field.collect(), value: value.clone() });
        }
        Ok(Self { label, ..self })
    }

    fn check_key(&self, value: &Literal, name: &Name) -> Result<()> {
        match self.leaf() {
            Some((kind, is_cell)) if is_cell || (kind == Kind::Text) == matches!(value, Literal::Text(_)) => Ok(()),
            Some((Kind::Text, _)) => Err(name.place.error("this key is text, so its value goes in double quotes")),
            Some(_) => Err(name.place.expected_text_error("this key is a number, and its value is text")),
            None => Err(name.place.error("a key is one number or text").suggest("", self.field_names())),
        }
    }
}

impl Binder<'_> {
    pub(super) fn arrivals(&mut self, path: &Path) -> ValueId {
        let stream = path.topic.as_ref().map(|topic| self.graph.stream(topic, &path.selector, self.in_row_order));
        let id =
            self.graph.value(stream.map_or(Value::Absent, |stream| Value::Arrivals { stream }), Kind::Stamp, false);
        if path.is_message() {
            self.graph.program.values[id.0].label.clone_from(&path.label);
        }
        id
    }

    pub(super) fn column(&mut self, path: &Path, field: FieldQuery, kind: Kind, is_array: bool) -> ValueId {
        let stream = path.topic.as_ref().map(|topic| self.graph.stream(topic, &path.selector, self.in_row_order));
        let value = stream.map_or(Value::Absent, |stream| self.graph.column(stream, field));
        self.graph.value(value, kind, is_array)
    }

    /// The values at the end of a path. A cell is read as `as_text` says, or else as what it looks like.
    pub(super) fn read(&mut self, path: &Path, as_text: Option<bool>, place: &Place) -> Result<Typed> {
        path.decodable(place)?;
        let leaf = path.leaf().or(path.is_absent().then_some((Kind::Float64, true)));
        let Some((kind, is_cell)) = leaf else { return self.read_vector(path, place) };
        let (field, kind) = match kind {
            _ if !is_cell => (FieldQuery::Path(path.steps.clone()), kind),
            _ if as_text.unwrap_or(kind == Kind::Text) => (FieldQuery::Text(path.steps.clone()), Kind::Text),
            Kind::Text | Kind::Int => (FieldQuery::Path(path.steps.clone()), Kind::Float64),
            _ => (FieldQuery::Path(path.steps.clone()), kind),
        };
        let is_array = path.steps.contains(&Step::Each) || matches!(path.layout, Some(Type::Array { .. }));
        let id = self.column(path, field, kind, is_array);
        let label = &mut self.graph.program.values[id.0].label;
        if label.is_empty() {
            label.clone_from(&path.label);
        }
        Ok(Typed { id, unit: path.unit.filter(|_| self.spec.has_units) })
    }

    /// A point or a quaternion as an array. An array of them is a matrix with one in each row.
    fn read_vector(&mut self, path: &Path, place: &Place) -> Result<Typed> {
        let mut names = path.field_names();
        names.sort();
        let is_vector = [&["x", "y"][..], &["x", "y", "z"], &["w", "x", "y", "z"]].iter().any(|axes| names == *axes);
        if !is_vector {
            let error = place.error(format!("`{}` is not one value, so pick one of its fields", path.label));
            return Err(error.suggest("", path.field_names()));
        }
        let parts = names.iter().filter_map(|name| path.field(name)).map(Term::from).collect();
        let stacked = self.value(Term::List(parts), place)?;
        if !path.steps.contains(&Step::Each) && !matches!(path.layout, Some(Type::Array { .. })) {
            return Ok(stacked);
        }
        let points = self.array_function("transpose", vec![Term::Value(stacked)], place)?;
        self.value(points, place)
    }
}

fn innermost(layout: &Type) -> &Type {
    match layout {
        Type::Array { item, .. } => innermost(item),
        other => other,
    }
}

fn fields_of(layout: &Type) -> Option<&Arc<[Field]>> {
    match layout {
        Type::Record { fields, .. } => Some(fields),
        _ => None,
    }
}

fn describe_key(field: &[Name], value: &Literal) -> String {
    let field: Vec<_> = field.iter().map(|name| quote_name(&name.text)).collect();
    format!("{} == {}", field.join("."), quote_literal(value))
}

/// A literal as a rule would write it.
pub fn quote_literal(value: &Literal) -> String {
    match value {
        Literal::Bool(truth) => truth.to_string(),
        Literal::Int(integer) => integer.to_string(),
        Literal::Float(float) => float.to_string(),
        Literal::Text(text) => quote_text(text),
    }
}
