//! Turning text into the rows of a plan, a block at a time.

use std::ops::ControlFlow;

use upheld_signal::Query;

use super::Splitter;
use super::cell_reader::CellReader;
use super::cells::Cells;
use super::delimited::Delimited;
use super::keyed::{Keyed, LineFormat};
use super::plan::Plan;
use super::schema::Schema;
use super::text::Text;
use super::textual::Syntax;
use crate::relay::{Post, relay};
use crate::sink::Scope;
use crate::{Error, Result};

pub(super) struct Decoder<'a> {
    pub blocks: Blocks<'a>,
    reader: CellReader,
    pub plan: Plan,
}

/// Splits text into blocks of cells.
pub(super) struct Blocks<'a> {
    text: Text<'a>,
    /// The lines that `text` holds have no whole row.
    hungry: bool,
    checks_encoding: bool,
    pub splitter: Box<dyn Splitter>,
    /// Why the text ended inside a row.
    pub cut_off: Option<String>,
}

impl<'a> Decoder<'a> {
    /// `text` must be at the top of the table. With no `scope`, every row is read.
    pub fn new(
        mut text: Text<'a>,
        syntax: &Syntax,
        schema: &Schema,
        query: &Query,
        scope: Option<&Scope>,
    ) -> Result<Self> {
        let (mut plan, mut reader) = (Plan::new(schema, query)?, CellReader::default());
        scope.into_iter().for_each(|scope| plan.restrict(schema, scope));
        reader.calendar = schema.create_calendar().into();
        let splitter: Box<dyn Splitter> = match syntax {
            Syntax::Delimited(dialect) => {
                while text.lines.len() < dialect.skip && !text.ended {
                    text.fill()?;
                }
                text.consume(text.lines.floor_char_boundary(dialect.skip));
                reader.columns = places(&dialect.columns, &plan.columns)?;
                reader.decimal = dialect.decimal;
                reader.date =
                    dialect.columns.iter().find(|(name, _)| name.eq_ignore_ascii_case("date")).map(|(_, place)| *place);
                let mut splitter = Delimited::new(dialect, schema.event.is_some(), schema.time.is_none());
                splitter.every_step = schema.every_step;
                Box::new(splitter)
            }
            Syntax::Keyed(format) => {
                reader.columns = plan.columns.iter().cloned().zip(0..).collect();
                Box::new(Keyed::new(format.clone(), &plan.columns))
            }
        };
        let checks_encoding = !matches!(syntax, Syntax::Keyed(LineFormat::Pattern { .. }));
        Ok(Self { blocks: Blocks { text, hungry: false, checks_encoding, splitter, cut_off: None }, reader, plan })
    }

    /// Decodes the next rows into the plan, and tells whether there were any. It waits for no more than one.
    pub fn advance(&mut self) -> Result<bool> {
        Ok(self.blocks.next(&mut self.reader.cells)? && self.plan.decode(&self.reader).map(|()| true)?)
    }

    /// Decodes all the rows, and shows `deliver` the plan after each block. With `ahead`, another thread splits them.
    pub fn run(&mut self, ahead: bool, mut deliver: impl FnMut(&mut Plan) -> Result<()>) -> Result<()> {
        if !ahead {
            while self.advance()? {
                deliver(&mut self.plan)?;
            }
            return Ok(());
        }
        let split = |post: Post<Cells>| {
            let mut cells = Cells::default();
            while self.blocks.next(&mut cells)? {
                let bytes = cells.text.len() + size_of_val(&cells.starts[..]);
                if post(&mut cells, bytes).is_break() {
                    break;
                }
            }
            Ok(())
        };
        let decode = |cells: &mut Cells| {
            std::mem::swap(cells, &mut self.reader.cells);
            let delivered = self.plan.decode(&self.reader).and_then(|()| deliver(&mut self.plan));
            delivered.map_or_else(ControlFlow::Break, ControlFlow::Continue)
        };
        match relay(split, decode)? {
            ControlFlow::Continue(split) => split,
            ControlFlow::Break(error) => Err(error),
        }
    }
}

impl Blocks<'_> {
    /// Replaces `cells` with the next rows, and tells whether there were any.
    fn next(&mut self, cells: &mut Cells) -> Result<bool> {
        loop {
            if self.hungry || self.text.lines.is_empty() {
                self.text.fill()?;
            }
            if let Some(failure) = self.text.failure.take() {
                self.cut_off = Some(format!("reading broke off: {failure}"));
            }
            if self.text.lines.is_empty() {
                return Ok(false);
            }
            let split = self.splitter.split(&self.text.lines, self.text.ended, cells)?;
            if split.in_place {
                self.text.move_into(&mut cells.text);
            } else {
                self.text.consume(split.consumed);
            }
            self.hungry = split.consumed == 0 && cells.rows == 0;
            self.cut_off = self.cut_off.take().or(split.cut_off);
            if cells.rows > 0 {
                cells.mangled = self.text.mangled && self.checks_encoding;
                return Ok(true);
            }
        }
    }
}

fn places(columns: &[(String, usize)], wanted: &[String]) -> Result<Vec<(String, usize)>> {
    let mut places = foldhash::HashMap::<&str, Vec<usize>>::default();
    columns.iter().for_each(|(name, place)| places.entry(name).or_default().push(*place));
    let place = |name: &String| match places.get(name.as_str()).map_or(&[][..], Vec::as_slice) {
        [] => Err(Error::refused(format!("the table has no column `{name}`"))),
        [place] => Ok((name.clone(), *place)),
        [a, b, ..] => {
            Err(Error::refused(format!("columns {} and {} are both called `{name}`: rename one", a + 1, b + 1)))
        }
    };
    wanted.iter().map(place).collect()
}
