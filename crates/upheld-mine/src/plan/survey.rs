//! Reads a run's first messages, for what its catalogue lacks: the names of joints, and the shapes of arrays.

use std::collections::{BTreeMap, BTreeSet};

use upheld_monitor::Monitor;
use upheld_signal::{Arrays, Batch, Catalogue, Query, Time, Values};
use upheld_spec::program::{Tap, TapId, ValueNode};
use upheld_spec::syntax::Expr;
use upheld_spec::{Binder, Program};

use super::Plan;
use crate::{Expression, Range, Result};

/// Keys that come in separate messages, as transforms do, are collected for this many seconds or rows.
const SURVEY_DURATION: Time = 5;
/// A numeric array is surveyed for at most this many samples.
const MAX_SAMPLES: usize = 16;
pub const MAX_KEYS: usize = 64;

#[derive(Debug, Default)]
pub struct Survey {
    previews: BTreeMap<Expression, ArrayPreview>,
    pending: BTreeSet<Expression>,
}

/// An array's first sample that has items.
#[derive(Clone, Debug, Default)]
pub struct ArrayPreview {
    pub items: Vec<f64>,
    pub width: Option<usize>,
    /// For an array of text, the distinct items of its first samples.
    pub keys: BTreeSet<String>,
    /// One of the next few samples has another length, so this is a list, whose indices mean nothing.
    pub is_ragged: bool,
    first_time: Option<Time>,
    /// Counted from the first sample that has items.
    sample_count: usize,
}

impl ArrayPreview {
    fn add_sample(&mut self, arrays: &Arrays, row: usize) {
        let items = arrays.range(row);
        if let Values::Text(texts) = &arrays.items {
            let capacity = (MAX_KEYS + 1).saturating_sub(self.keys.len());
            return self.keys.extend(items.take(capacity).map(|item| texts.get(item).to_owned()));
        }
        // `reshape` gives one NaN where the size does not fit.
        let is_invalid = items.len() == 1 && arrays.items.float(items.start).is_nan();
        if !self.items.is_empty() {
            self.is_ragged |= items.len() != self.items.len();
        } else if !is_invalid {
            self.items = items.map(|item| arrays.items.float(item)).collect();
            self.width = arrays.widths.get(row).copied();
        }
        self.sample_count += usize::from(!self.items.is_empty());
    }

    pub fn spread(&self) -> f64 {
        Range::of_finite(self.items.iter().copied()).width()
    }

    pub fn is_symmetric(&self) -> bool {
        let Some(side) = self.width.filter(|side| side * side == self.items.len()) else { return false };
        let equals_transpose = |(index, item): (usize, &f64)| {
            (item - self.items[index % side * side + index / side]).abs() <= 1e-9 * item.abs()
        };
        self.items.iter().enumerate().all(equals_transpose)
    }
}

pub fn get_tapped_node(program: &Program, tap: TapId) -> &ValueNode {
    let Tap::Value(value) = program.taps[tap.0] else { unreachable!("mining taps only values") };
    &program[value]
}

impl Survey {
    /// The preview of an array, or `None` if it has yet to be surveyed.
    pub(super) fn request(&mut self, array: Expr) -> Option<ArrayPreview> {
        let array = Expression::from(array);
        let preview = self.previews.get(&array).cloned();
        self.pending.extend(preview.is_none().then_some(array));
        preview
    }

    /// A surveyor for the pending requests, if there are any.
    ///
    /// # Errors
    ///
    /// If the plan's `let`s do not parse.
    pub fn create_surveyor(&self, plan: &Plan, catalogue: &Catalogue) -> Result<Option<Surveyor>> {
        if self.pending.is_empty() {
            return Ok(None);
        }
        let spec = plan.build_spec()?;
        let mut binder = Binder::new(&spec, catalogue);
        let tap = |array: &Expression| (array.clone(), binder.tap_value(array.tree()).ok(), ArrayPreview::default());
        let previews = self.pending.iter().map(tap).collect();
        let program = binder.finish();
        Ok(Some(Surveyor {
            monitor: Monitor::new(&program),
            duration: SURVEY_DURATION * program.timebase.unit(),
            previews,
        }))
    }

    pub fn add_results(&mut self, surveyor: Surveyor) {
        self.pending.clear();
        self.previews.extend(surveyor.previews.into_iter().map(|(array, _, preview)| (array, preview)));
    }
}

pub struct Surveyor {
    monitor: Monitor,
    duration: Time,
    previews: Vec<(Expression, Option<TapId>, ArrayPreview)>,
}

impl Surveyor {
    pub fn query(&self) -> &Query {
        &self.monitor.program().query
    }

    /// Discards all that was pushed.
    pub fn restart(&mut self) {
        self.monitor = Monitor::new(self.monitor.program());
        self.previews.iter_mut().for_each(|(.., preview)| *preview = ArrayPreview::default());
    }

    /// Returns whether the survey is complete.
    pub fn push(&mut self, batch: &Batch) -> bool {
        self.monitor.push(batch);
        let get_deadline = |preview: &ArrayPreview| {
            preview.first_time.map_or(Time::MAX, |first| first.max(batch.start).saturating_add(self.duration))
        };
        let mut is_complete = true;
        for (_, tap, preview) in &mut self.previews {
            let Some(tap) = *tap else { continue };
            let samples = self.monitor.samples(tap, batch);
            if let Values::Array(arrays) = &samples.values {
                for (row, instant) in samples.times.iter().enumerate() {
                    if instant.stamp() > get_deadline(preview) || preview.sample_count == MAX_SAMPLES {
                        break;
                    }
                    preview.first_time.get_or_insert(instant.stamp());
                    preview.add_sample(arrays, row);
                }
            }
            is_complete &= preview.sample_count == MAX_SAMPLES || batch.until > get_deadline(preview);
        }
        is_complete
    }
}
