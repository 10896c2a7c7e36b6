//! A text table that is still being written.

use std::io::Read;

use upheld_signal::{Catalogue, Query, Stream, Time};

use super::decoder::Decoder;
use super::schema::Schema;
use super::text::Text;
use super::textual::{Syntax, survey};
use crate::episode::RowScope;
use crate::sink::Scope;
use crate::{Error, Options, Result, Selection};

/// CSV, TSV, JSON Lines, nfer events or a text log, from a pipe or anything else that blocks until it has bytes.
///
/// Nothing waits for more than one line, and nothing is sorted. The source ends when a read gives no bytes.
pub struct LiveTable<'a> {
    text: Text<'a>,
    syntax: Syntax,
    schema: Schema,
}

impl<'a> LiveTable<'a> {
    /// Waits for the header and the first row.
    pub fn open(source: impl Read + Send + 'a, options: &Options) -> Result<Self> {
        if options.run_column.is_some() {
            return Err(Error::refused("a live table is one run: --run-column is for recorded tables"));
        }
        let mut text = Text::new(source);
        let syntax = Syntax::detect(&mut text, "", options)?;
        let schema = survey(&syntax, &mut text, false, options)?;
        Ok(Self { text, syntax, schema })
    }

    /// What the first rows show. Its `unlisted` says what else may come.
    pub fn catalogue(&self) -> &Catalogue {
        &self.schema.catalogue
    }

    /// Starts at the first row.
    pub fn read(self, query: &Query) -> Result<LiveRows<'a>> {
        let selection = Selection::new(query, &self.schema.catalogue)?;
        let scope = Scope { rows: RowScope::LiveRun, limit: None };
        Ok(LiveRows {
            decoder: Decoder::new(self.text, &self.syntax, &self.schema, selection.plain(), Some(&scope))?,
            selection,
        })
    }
}

/// The rows that had come when they were asked for, in the order of their lines.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arrived {
    /// Of every row, read or not. Never empty.
    pub stamps: Vec<Time>,
    /// One for each stream of the query.
    pub streams: Vec<Stream>,
}

pub struct LiveRows<'a> {
    decoder: Decoder<'a>,
    selection: Selection,
}

impl LiveRows<'_> {
    /// Why the source ended inside a row, if it did.
    pub fn cut_off(&self) -> Option<&str> {
        self.decoder.blocks.cut_off.as_deref()
    }

    /// The columns and events that were asked for, and that have not come.
    pub fn unseen(&self) -> Vec<String> {
        let mut unseen = [self.decoder.blocks.splitter.unseen(), self.decoder.plan.unseen_events()].concat();
        unseen.sort_unstable();
        unseen
    }

    /// Each event that was asked for and has not come, with one that has come and differs only in letter case.
    pub fn find_case_variants(&self) -> Vec<(String, String)> {
        self.decoder.plan.find_case_variants()
    }

    /// What the user should know at the end, such as how many lines a pattern skipped.
    pub fn warning(&self) -> Option<String> {
        self.decoder.blocks.splitter.warning()
    }
}

impl Iterator for LiveRows<'_> {
    type Item = Result<Arrived>;

    /// Waits for at least one row.
    fn next(&mut self) -> Option<Self::Item> {
        let arrived = self.decoder.advance().map(|more| {
            let rows = &mut self.decoder.plan.rows;
            let streams = rows.streams.iter_mut().map(std::mem::take).collect();
            more.then(|| Arrived { stamps: std::mem::take(&mut rows.stamps), streams: self.selection.apply(streams) })
        });
        arrived.transpose()
    }
}
