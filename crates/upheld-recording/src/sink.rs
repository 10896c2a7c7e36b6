//! Where a format puts its messages. The sink counts them all, and passes on those that are read in blocks.

use upheld_signal::{Catalogue, Column, FieldQuery, Query, Step, Stream, Texts, Time, Values};

use crate::columns::{Row, array_of, empty_column, retract, take_filled};
use crate::episode::RowScope;
use crate::format::Format;
use crate::paths::descend;
use crate::reset::ResetLimit;
use crate::survey::Survey;
use crate::{Damage, Error, Result};

/// A block ends at this many bytes of messages, with each counted as at least `LEAST_ROW`.
const BLOCK_BYTES: usize = 1 << 20;
const LEAST_ROW: usize = 128;
const MAX_LISTED: usize = 100;

/// What comes after the sink.
pub(crate) trait Stage {
    /// The next messages in file order, one stream for each of the plain query's.
    fn block(&mut self, streams: Vec<Stream>, survey: &Survey) -> Result<()>;

    /// Messages are missing between the last block and the next, and for `lookback` before the last block's end.
    fn lost(&mut self, _lookback: Time) {}

    /// Streams that are done with, for their memory.
    fn spent(&mut self) -> Vec<Stream> {
        Vec::new()
    }

    fn progress(&mut self, share: f64) -> Result<()>;
}

/// The part of a file that is the run.
#[derive(Clone)]
pub(crate) struct Scope {
    pub rows: RowScope,
    pub limit: Option<ResetLimit>,
}

pub(crate) struct Sink<'a> {
    /// A table applies this itself, before it gives a `block`.
    pub scope: Scope,
    /// The format may use a core of its own to prepare its messages.
    pub ahead: bool,
    streams: Vec<Stream>,
    bytes: usize,
    survey: Survey,
    /// A loss that ends at the next message, whose stamp is not known yet.
    gap: Option<Damage>,
    next: &'a mut dyn Stage,
}

impl<'a> Sink<'a> {
    /// Reads a whole run into `next`.
    pub fn scan(
        format: &dyn Format,
        query: &Query,
        scope: Scope,
        ahead: bool,
        next: &'a mut dyn Stage,
    ) -> Result<Survey> {
        let survey = Survey::new(format.catalogue(), format.extent());
        let mut sink =
            Self { scope, ahead, streams: empty_streams(format.catalogue(), query), bytes: 0, survey, gap: None, next };
        match format.scan(query, &mut sink) {
            Ok(()) | Err(Error::EndOfRun) => {}
            Err(error) => return Err(error),
        }
        if let Some(Damage { offset, what, .. }) = sink.gap.take() {
            sink.cut_off(offset, what);
        }
        sink.flush()?;
        Ok(sink.survey)
    }

    /// Counts a message, read or not, before its rows. `topic` is a place in the catalogue, or from `topic`.
    #[inline(always)]
    pub fn message(&mut self, topic: usize, stamp: Time) -> Result<()> {
        if self.gap.is_some() {
            self.close_gap(stamp);
        }
        self.aside(topic, stamp)?;
        self.survey.extend(stamp);
        Ok(())
    }

    /// The same for what does not extend a flight log: text and parameters.
    #[inline(always)]
    pub fn aside(&mut self, topic: usize, stamp: Time) -> Result<()> {
        if self.bytes >= BLOCK_BYTES {
            self.flush()?;
        }
        if self.scope.limit.is_some() {
            self.check_limit(topic, stamp)?;
        }
        self.survey.topics[topic].1.count(stamp);
        Ok(())
    }

    #[cold]
    fn check_limit(&mut self, topic: usize, stamp: Time) -> Result<()> {
        let Some(limit) = &mut self.scope.limit else { return Ok(()) };
        if !limit.is_reached(self.survey.topics[topic].0 == limit.topic, stamp) {
            return Ok(());
        }
        let what = limit.describe(None);
        self.cut_off(None, what);
        Err(Error::EndOfRun)
    }

    /// Adds the message to one stream of the query. `bytes` is roughly what its values take in the file.
    #[inline]
    pub fn row(&mut self, stream: usize, stamp: Time, bytes: usize) -> Row<'_> {
        self.bytes += bytes.max(LEAST_ROW);
        Row::begin(&mut self.streams[stream], stamp)
    }

    /// Takes back a stream's last row, which could not be decoded after all.
    pub fn retract(&mut self, stream: usize) {
        retract(&mut self.streams[stream]);
    }

    /// Many rows of a table at once. It takes the content of `streams`.
    pub fn block(&mut self, stamps: &[Time], streams: &mut [Stream]) -> Result<()> {
        self.flush()?;
        if let Some(&stamp) = stamps.first() {
            self.close_gap(stamp);
        }
        self.survey.count_all(0, stamps);
        pass_on(streams, self.next, &self.survey)
    }

    /// Counts rows for their event too, before their `block`.
    #[inline(always)]
    pub fn events(&mut self, topic: usize, stamps: &[Time]) {
        self.survey.topics[topic].1.count_many(stamps);
    }

    /// What is known of the messages so far.
    pub fn survey(&self) -> &Survey {
        &self.survey
    }

    /// The number of a topic, which the catalogue need not list.
    pub fn topic(&mut self, name: &str) -> usize {
        self.survey.numbers.get(name).copied().unwrap_or_else(|| self.survey.add_topic(name))
    }

    /// Messages are missing here: between the stamps on either side, unless the file gives their first and last.
    pub fn lost(&mut self, offset: Option<u64>, what: String, during: Option<(Time, Time)>) -> Result<()> {
        self.flush()?;
        self.next.lost(during.map_or(0, |(first, _)| self.survey.all.last.saturating_sub(first).max(0)));
        let damage = Damage { what, offset, lost: during };
        match during {
            Some((first, last)) => {
                self.close_gap(first);
                self.survey.extend(first);
                self.survey.extend(last);
                self.note(damage);
            }
            None => drop(self.gap.get_or_insert(damage)),
        }
        Ok(())
    }

    /// The file ends before the run did.
    pub fn cut_off(&mut self, offset: Option<u64>, what: String) {
        self.survey.cut_off = true;
        self.survey.damage.push(Damage { what, offset, lost: None });
    }

    pub fn warn(&mut self, warning: String) {
        if self.survey.warnings.len() < MAX_LISTED && !self.survey.warnings.contains(&warning) {
            self.survey.warnings.push(warning);
        }
    }

    /// The share of the file that has been read. Call it every megabyte or so.
    pub fn progress(&mut self, share: f64) -> Result<()> {
        self.next.progress(share)
    }

    #[cold]
    fn close_gap(&mut self, next: Time) {
        let Some(damage) = self.gap.take() else { return };
        let lost = match self.survey.all.latest {
            Some(before) => {
                let first = before.min(next).saturating_add(1);
                (first, before.max(next).saturating_sub(1).max(first))
            }
            None => {
                // The run began earlier, by how much is unknown. One lost instant keeps past operators honest.
                let first = next.saturating_sub(1);
                self.survey.extend(first);
                (first, first)
            }
        };
        self.note(Damage { lost: Some(lost), ..damage });
    }

    fn note(&mut self, damage: Damage) {
        self.survey.lost.extend(damage.lost);
        if self.survey.damage.len() < MAX_LISTED {
            self.survey.damage.push(damage);
        } else if self.survey.lost.len() == MAX_LISTED + 1 {
            self.survey.warnings.push(format!("only the first {MAX_LISTED} damaged places are listed"));
        }
    }

    fn flush(&mut self) -> Result<()> {
        if std::mem::take(&mut self.bytes) == 0 {
            return Ok(());
        }
        pass_on(&mut self.streams, self.next, &self.survey)
    }
}

/// Leaves `streams` empty, with the memory of earlier ones where that fits.
fn pass_on(streams: &mut [Stream], next: &mut dyn Stage, survey: &Survey) -> Result<()> {
    next.block(streams.iter_mut().map(take_filled).collect(), survey)?;
    // Fresh memory for an image's pixels costs several times more than decoding them.
    for (stream, spent) in streams.iter_mut().zip(next.spent()) {
        for (column, Column { mut values, .. }) in stream.columns.iter_mut().zip(spent.columns) {
            let grew = matches!(values, Values::Array(_) | Values::Text(_)) && !values.is_empty();
            values.clear();
            if grew && values == column.values {
                column.values = values;
            }
        }
    }
    Ok(())
}

/// A stream for each of a plain query's, whose columns have their types before they have values.
pub(crate) fn empty_streams(catalogue: &Catalogue, query: &Query) -> Vec<Stream> {
    let streams = query.streams.iter().map(|stream| {
        let layout = catalogue.topic(&stream.topic).and_then(|topic| topic.layout.as_ref().ok());
        let values = stream.fields.iter().map(|field| match field {
            FieldQuery::Path(path) => {
                let leaf = layout.and_then(|layout| descend(layout, path)).map(empty_column).unwrap_or_default();
                path.iter().filter(|step| **step == Step::Each).fold(leaf, |items, _| array_of(items))
            }
            FieldQuery::Text(_) => Values::Text(Texts::default()),
            FieldQuery::LogTime | FieldQuery::PublishTime | FieldQuery::RowNumber => Values::Int(Vec::new()),
        });
        Stream { stamps: Vec::new(), columns: values.map(|values| Column { values, rows: None }).collect() }
    });
    streams.collect()
}
