//! A table's columns: which is the time, which the event, and which form arrays.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use upheld_signal::{Catalogue, Field, Kind, SECOND, Time, Timebase, Topic, Type, Unlisted, composed, nearest_names};

use super::calendar::Calendar;
use super::stamp::{self, TimeName, Unit};
use crate::episode::DEFAULT_RUN_COLUMN;
use crate::{Error, Options, Result};

/// A column of free text that happens to be called `event` must not fill the memory with topics.
pub(super) const MOST_EVENTS: usize = 10_000;

const LEROBOT_COLUMNS: [&str; 3] = [DEFAULT_RUN_COLUMN, "frame_index", "task_index"];

pub(super) struct Schema {
    /// The time column, and the unit of its numbers.
    pub time: Option<(String, Unit)>,
    /// Neither the file nor the options state that unit.
    pub is_unit_assumed: bool,
    pub every_step: bool,
    pub event: Option<String>,
    /// The column whose values split the table into runs.
    pub run: Option<String>,
    /// The columns that form each array.
    pub arrays: HashMap<String, Vec<String>>,
    pub layouts: HashMap<String, Type>,
    pub catalogue: Catalogue,
}

impl Schema {
    /// `units` has the column names and the cells of a row of units.
    pub fn new(
        columns: Vec<(String, Type)>,
        units: &[(String, String)],
        events: BTreeSet<String>,
        unlisted: Unlisted,
        options: &Options,
    ) -> Result<Self> {
        let names: Vec<_> = columns.iter().map(|(name, _)| name.as_str()).collect();
        let (mut time, event) = (time_column(&names, options)?, event_column(&names, options)?);
        let units: HashMap<_, _> = units.iter().cloned().collect();
        let mut is_unit_assumed = false;
        if let Some((name, unit)) = time.as_mut().filter(|_| options.time_unit.is_none() && !options.bare_times) {
            match units.get(name) {
                Some(stated) => *unit = stamp::spelt_unit(stated).map_or(Unit::Unknown, Unit::Nanoseconds),
                // LeRobot's format defines this column in seconds.
                None if name == "timestamp" && LEROBOT_COLUMNS.iter().all(|column| names.contains(column)) => {
                    *unit = Unit::Nanoseconds(SECOND);
                }
                None => is_unit_assumed = ["time", "t"].iter().any(|bare| name.eq_ignore_ascii_case(bare)),
            }
        }
        let run = match &options.run_column {
            Some(expected) => Some(chosen(&names, expected, "--run-column")?.to_owned()),
            None => columns
                .iter()
                .find(|(name, layout)| {
                    name.eq_ignore_ascii_case(DEFAULT_RUN_COLUMN) && !matches!(layout, Type::Array { .. })
                })
                .map(|(name, _)| name.clone()),
        };
        let mut arrays = numbered_columns(&names);
        let (mut fields, mut layouts) = (Vec::new(), HashMap::default());
        for (name, layout) in columns.into_iter().filter(|(name, _)| !name.is_empty()) {
            let (layout, unit) = match layout {
                _ if let Some((_, unit)) = time.as_ref().filter(|(time, _)| *time == name) => {
                    let is_own = |word: &&str| crate::time_unit(word).ok().map(Unit::Nanoseconds) == Some(*unit);
                    (Type::Scalar(Kind::Stamp), ["ns", "us", "ms", "min", "h"].into_iter().find(is_own).map(Into::into))
                }
                Type::Cell(_) if event.as_ref() == Some(&name) => (Type::Scalar(Kind::Text), None),
                // Where rows are counted, a time would be taken for a number of rows.
                Type::Scalar(Kind::Stamp | Kind::Duration) if time.is_none() => {
                    (Type::Scalar(Kind::Int), Some("ns".into()))
                }
                layout => (
                    layout,
                    stamp::split_unit(&name).map(|(_, unit)| unit.to_owned()).or_else(|| units.get(&name).cloned()),
                ),
            };
            if layouts.insert(name.clone(), layout.clone()).is_none() {
                fields.push(Field { name, layout, unit });
            }
        }
        arrays.retain(|name, members| {
            let item =
                common_item(members.iter().map(|member| &layouts[member])).filter(|_| !layouts.contains_key(name));
            let Some(item) = item else { return false };
            let layout = Type::Array { item: Box::new(item), shape: vec![members.len()] };
            layouts.insert(name.clone(), layout.clone());
            fields.push(Field { name: name.clone(), layout, unit: None });
            true
        });

        let events: BTreeSet<String> = events.into_iter().map(|event| composed(event).into()).collect();
        let row = Type::Record { type_name: String::new(), fields: Arc::from(fields), kind: None };
        let topic = |name| Topic { name, type_name: String::new(), layout: Ok(row.clone()) };
        let catalogue = Catalogue {
            timebase: if time.is_some() { Timebase::Nanoseconds } else { Timebase::Rows },
            topics: [String::new()].into_iter().chain(events).map(topic).collect(),
            unlisted,
            event_column: event.clone(),
            ..Catalogue::default()
        };
        Ok(Self {
            time,
            is_unit_assumed,
            every_step: options.every_step,
            event,
            run,
            arrays: arrays.into_iter().collect(),
            layouts,
            catalogue,
        })
    }

    pub fn create_calendar(&self) -> Calendar {
        Calendar::new(self.event.is_some() || self.run.is_some())
    }
}

pub(super) fn time_column(names: &[&str], options: &Options) -> Result<Option<(String, Unit)>> {
    let unit = |implied: Option<Time>| match options.time_unit {
        None if options.bare_times => Unit::Bare,
        given => given.or(implied).map_or(Unit::Unknown, Unit::Nanoseconds),
    };
    if options.count_rows {
        return Ok(None);
    }
    if let Some(wanted) = &options.time_column {
        let name = chosen(names, wanted, "--time-column")?;
        return Ok(Some((name.to_owned(), unit(stamp::unit_in(name)))));
    }
    let mut found: Vec<_> = names.iter().filter_map(|name| Some((*name, TimeName::of(name)?))).collect();
    found.sort_by_key(|(_, time)| time.rank);
    match found[..] {
        [(first, a), (second, b), ..] if a.rank == b.rank => {
            Err(Error::refused(format!("both `{first}` and `{second}` may be the time: choose with --time-column")))
        }
        _ => Ok(found.first().map(|(name, time)| ((*name).to_owned(), unit(time.unit)))),
    }
}

pub(super) fn event_column(names: &[&str], options: &Options) -> Result<Option<String>> {
    let name = match &options.event_column {
        Some(wanted) => Some(chosen(names, wanted, "--event-column")?),
        None if options.count_rows => None,
        None => chosen(names, "event", "").ok(),
    };
    Ok(name.map(str::to_owned))
}

fn chosen<'a>(names: &[&'a str], wanted: &str, option: &str) -> Result<&'a str> {
    let wanted = &*composed(wanted);
    let exact = names.iter().find(|name| **name == wanted);
    exact.or_else(|| names.iter().find(|name| name.eq_ignore_ascii_case(wanted))).copied().ok_or_else(|| {
        let hint = match nearest_names(wanted, names).first() {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("its first columns are {}", names[..names.len().min(12)].join(", ")),
        };
        Error::refused(format!("{option} names `{wanted}`, which the table does not have: {hint}"))
    })
}

/// Groups `x0, x1`, `x[0], x[1]`, `x.0, x.1` and `x_0, x_1`, if they count from 0 with no gap.
fn numbered_columns(names: &[&str]) -> BTreeMap<String, Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<(usize, &str)>>::new();
    for name in names {
        let inner = name.strip_suffix(']').unwrap_or(name);
        let stem = inner.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let bare = stem.strip_suffix(['[', '.', '_']).unwrap_or(stem);
        if let (Ok(index), false) = (inner[stem.len()..].parse(), bare.is_empty()) {
            groups.entry((bare, stem)).or_default().push((index, name));
        }
    }
    let arrays = groups.into_iter().filter_map(|((bare, stem), mut members)| {
        members.sort_unstable();
        let whole = members.iter().enumerate().all(|(place, (index, _))| place == *index);
        let names = members.iter().map(|(_, name)| (*name).to_owned());
        (whole && (members.len() > 1 || stem != bare || bare.contains('.'))).then(|| (bare.to_owned(), names.collect()))
    });
    arrays.collect()
}

fn common_item<'a>(members: impl Iterator<Item = &'a Type> + Clone) -> Option<Type> {
    let are_cells = members.clone().all(|layout| matches!(layout, Type::Cell(_)));
    let is_number = |kind: Kind| kind.is_float() || matches!(kind, Kind::Bool | Kind::Int);
    let mut kinds = members.map(|layout| match layout {
        Type::Cell(kind) | Type::Scalar(kind) => Some(*kind),
        _ => None,
    });
    let first = kinds.next()??;
    let widest = kinds.try_fold(first, |a, b| match b? {
        b if a == b => Some(a),
        b => (is_number(a) && is_number(b)).then_some(Kind::Float64),
    });
    widest.map(|kind| if are_cells && kind != Kind::Text { Type::Cell(kind) } else { Type::Scalar(kind) })
}
