//! What the monitor hands out as it goes.

use upheld_signal::Instant;
use upheld_spec::Program;
use upheld_spec::program::{Tap, ValueId};

use crate::conditions::{Cursor, CurveId, SideId, Sides};
use crate::engine::Engine;
use crate::intervals::Lister;

#[derive(Clone)]
pub enum Outlet {
    Value(ValueId),
    Changes { cursor: Cursor, changes: Changes<bool> },
    Verdicts(Sides),
    Margins { curve: CurveId, changes: Changes<f64> },
    Intervals(Box<Lister>),
}

/// The changes of one batch.
#[derive(Clone, Default)]
pub struct Changes<T> {
    pub fresh: Vec<(Instant, Option<T>)>,
    last: Option<Option<T>>,
}

impl<T: Copy + PartialEq> Changes<T> {
    fn note(&mut self, at: Instant, value: Option<T>) {
        if self.last.replace(value) != Some(value) {
            self.fresh.push((at, value));
        }
    }
}

impl Outlet {
    pub fn new(tap: Tap, program: &Program, engine: &mut Engine) -> Self {
        match tap {
            Tap::Value(value) => {
                engine.want_value(program, value);
                Self::Value(value)
            }
            Tap::Condition(id) => {
                Self::Changes { cursor: Cursor::new(engine.sides(program, id)), changes: Changes::default() }
            }
            Tap::Verdicts(id) => Self::Verdicts(engine.sides(program, id)),
            Tap::Intervals(listing) => {
                Self::Intervals(Box::new(Lister::new(program, &program.listings[listing], engine)))
            }
            Tap::Margin(id) => Self::Margins { curve: engine.want_margin(program, id), changes: Changes::default() },
        }
    }

    pub fn lister(&self) -> Option<&Lister> {
        if let Self::Intervals(lister) = self { Some(lister) } else { None }
    }

    pub fn collect(&mut self, program: &Program, engine: &Engine) {
        match self {
            Self::Intervals(lister) => lister.collect(program, engine),
            Self::Value(_) | Self::Verdicts(_) => {}
            Self::Changes { cursor, changes } => {
                changes.fresh.clear();
                cursor.advance(&engine.conditions, |span, truth| changes.note(span.start, truth));
            }
            Self::Margins { curve, changes } => {
                changes.fresh.clear();
                let start = engine.clock().start;
                let margins = engine.margins.read(*curve).filter(|(span, _)| span.end > start);
                margins.for_each(|(span, margin)| changes.note(span.start.max(start), margin));
            }
        }
    }

    /// The sides that it still has to read, and from when.
    pub fn needs(&self) -> impl Iterator<Item = (SideId, Instant)> {
        let cursor = if let Self::Changes { cursor, .. } = self { Some(cursor) } else { None };
        cursor.into_iter().flat_map(Cursor::needs)
    }
}
