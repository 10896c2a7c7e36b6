//! Text tables: telling their kind and surveying their columns.

use upheld_signal::{Catalogue, Kind, Query, Type, Unlisted, composed};

use super::cells::{Cells, unmarked};
use super::decoder::Decoder;
use super::delimited::Delimited;
use super::dialect::Dialect;
use super::keyed::{Columns, Line, LineFormat, Lines};
use super::schema::{self, MOST_EVENTS, Schema};
use super::survey::{Looks, Survey};
use super::text::{Text, first_line};
use super::{Splitter, not_a_recording};
use crate::format::Format;
use crate::input::Input;
use crate::sink::Sink;
use crate::{Error, Options, Result};

/// How much of a CSV file is searched for events, and for a first value in each column.
const SURVEYED_BYTES: usize = 2 << 20;

pub(super) enum Syntax {
    Delimited(Dialect),
    Keyed(LineFormat),
}

impl Syntax {
    /// Reads on until the lines tell, and consumes none of them.
    pub fn detect(text: &mut Text, extension: &str, options: &Options) -> Result<Self> {
        if let Some(pattern) = &options.pattern {
            return LineFormat::pattern(pattern).map(Self::Keyed);
        }
        loop {
            let is_remark =
                |line: &&str| line.is_empty() || ["#", "//", "```"].iter().any(|mark| line.starts_with(mark));
            let first = text.lines.split(['\n', '\r']).map(str::trim).find(|line| !is_remark(line)).unwrap_or_default();
            let after_list = text.lines.trim_start().strip_prefix('[').map(str::trim_start);
            let has_time = |line: &str| line.split('|').nth(1).is_some_and(|time| time.trim().parse::<u64>().is_ok());
            if first.contains(|letter: char| letter.is_ascii_control() && !"\t\x1b\0".contains(letter))
                || first.starts_with('\0')
            {
                return Err(not_a_recording());
            } else if first == "{" || after_list.is_some_and(|rest| rest.starts_with('{')) {
                let advice = "it needs one object on each line, as `jq -c '.[]'` writes them";
                return Err(Error::refused(format!("this is one JSON document, and not JSON Lines: {advice}")));
            } else if first.starts_with('{') {
                return Ok(Self::Keyed(LineFormat::Json));
            } else if !first.is_empty()
                && options.columns.is_none()
                && (extension == "events" || (extension != "csv" && has_time(first)))
            {
                return Ok(Self::Keyed(LineFormat::Events));
            } else if let Some(dialect) = Dialect::detect(&text.lines, text.ended, options)? {
                return Ok(Self::Delimited(dialect));
            }
            text.fill()?;
        }
    }
}

/// Looks at the rows that `text` holds, and at more if `read_on` allows it to consume them.
pub(super) fn survey(syntax: &Syntax, text: &mut Text, read_on: bool, options: &Options) -> Result<Schema> {
    let mut survey = Survey::default();
    let unlisted = match syntax {
        Syntax::Delimited(dialect) => survey_delimited(dialect, text, read_on, options, &mut survey)?,
        Syntax::Keyed(format) => survey_keyed(format, text, read_on, options, &mut survey)?,
    };
    let unlisted = if survey.events.len() == MOST_EVENTS { Unlisted::Events } else { unlisted };
    let units = if let Syntax::Delimited(dialect) = syntax { &dialect.units[..] } else { &[] };
    let mut schema = Schema::new(survey.layouts(), units, survey.events, unlisted, options)?;
    schema.catalogue.has_held_samples = matches!(syntax, Syntax::Delimited(dialect) if dialect.stepped);
    Ok(schema)
}

fn survey_delimited(
    dialect: &Dialect,
    text: &mut Text,
    read_on: bool,
    options: &Options,
    survey: &mut Survey,
) -> Result<Unlisted> {
    let names: Vec<_> = dialect.columns.iter().map(|(name, _)| name.as_str()).collect();
    let event = schema::event_column(&names, options)?
        .and_then(|event| dialect.columns.iter().find(|(name, _)| *name == event));
    survey.columns = dialect.columns.iter().map(|(name, _)| (name.clone(), Looks::default())).collect();
    let (mut splitter, mut cells) = (Delimited::new(dialect, event.is_some(), false), Cells::default());
    let (mut skip, mut surveyed) = (dialect.skip, 0);
    loop {
        let split = splitter.split(&text.lines[skip..], text.ended, &mut cells)?;
        if split.in_place {
            text.lines[skip..].clone_into(&mut cells.text);
        }
        for ((_, looks), (_, place)) in survey.columns.iter_mut().zip(&dialect.columns) {
            (0..if looks.is_settled() { 0 } else { cells.rows })
                .for_each(|row| looks.see(unmarked(cells.get(row, *place)).trim(), dialect.decimal));
        }
        if let Some(&(_, place)) = event {
            (0..cells.rows).for_each(|row| survey.event(unmarked(cells.get(row, place))));
        }
        surveyed += split.consumed;
        let is_done = text.ended && skip + split.consumed == text.lines.len();
        let wants_more = event.is_some() || survey.columns.iter().any(|(_, looks)| looks.count() == 0);
        if is_done || !read_on || !wants_more || surveyed > SURVEYED_BYTES {
            return Ok(if is_done || event.is_none() { Unlisted::Nothing } else { Unlisted::Events });
        }
        text.consume(std::mem::take(&mut skip) + split.consumed);
        text.fill()?;
    }
}

/// Any line may bring a new column, so a file is read to its end.
fn survey_keyed(
    format: &LineFormat,
    text: &mut Text,
    read_on: bool,
    options: &Options,
    survey: &mut Survey,
) -> Result<Unlisted> {
    survey.event_name = options
        .event_column
        .as_ref()
        .map(|name| composed(name).into())
        .or((!options.count_rows).then(|| "event".to_owned()));
    if let LineFormat::Pattern { line, .. } = format {
        line.capture_names().flatten().for_each(|name| _ = survey.number(name));
    }
    let (mut lines, mut rows, mut done) = (Lines::new(format.clone()), 0, 0);
    loop {
        let mut rest = &text.lines[done..];
        while !rest.is_empty() {
            rows += usize::from(matches!(lines.next(&mut rest, survey)?, Line::Row));
        }
        if text.ended || (!read_on && rows > 0) {
            break;
        }
        done = if read_on { 0 } else { text.lines.len() };
        text.consume(text.lines.len() - done);
        text.fill()?;
    }
    if rows == 0 && matches!(format, LineFormat::Pattern { .. }) {
        return Err(Error::refused(format!("--pattern matches none of the {} lines", lines.line)));
    }
    Ok(match (text.ended, survey.events.is_empty()) {
        (true, _) => Unlisted::Nothing,
        (false, true) => Unlisted::Columns,
        (false, false) => Unlisted::Both,
    })
}

/// The first lines, which are enough to detect the syntax.
pub(super) fn read_head(input: &Input) -> Result<Text<'static>> {
    let mut text = Text::new(input.content()?);
    while text.lines.len() < 32 << 10 && !text.ended {
        text.fill()?;
    }
    Ok(text)
}

/// The names in the header or in the first line, which a table with a malformed row still has.
pub(super) fn read_header_names(input: &Input, options: &Options) -> Result<Vec<String>> {
    let mut text = read_head(input)?;
    match Syntax::detect(&mut text, &input.extension(), options)? {
        Syntax::Delimited(dialect) => Ok(dialect.columns.into_iter().map(|(name, _)| name).collect()),
        Syntax::Keyed(format) => {
            let mut survey = Survey::default();
            Lines::new(format).next(&mut text.lines.trim_start(), &mut survey)?;
            Ok(survey.columns.into_iter().map(|(name, _)| name).collect())
        }
    }
}

pub(super) struct TextTable {
    input: Input,
    syntax: Syntax,
    schema: Schema,
}

impl TextTable {
    pub fn open(input: &Input, options: &Options) -> Result<Self> {
        let (mut text, extension) = (read_head(input)?, input.extension());
        if let Some(failure) = text.failure.as_ref().filter(|_| first_line(&text.lines).1.is_none()) {
            return Err(Error::refused(format!("nothing could be read: {failure}")));
        }
        // Nearly any text can be taken for a table, so one that is not named as a table must look like one.
        let is_named = ["csv", "tsv", "jsonl", "ndjson", "events"].contains(&&*extension)
            || options.columns.is_some()
            || options.count_rows;
        let syntax = Syntax::detect(&mut text, &extension, options)?;
        let schema = survey(&syntax, &mut text, true, options);
        let has_numbers = |schema: &Schema| schema.layouts.values().any(|layout| *layout != Type::Cell(Kind::Text));
        if let Syntax::Delimited(dialect) = &syntax
            && !is_named
            && !dialect.columns.iter().any(|(name, _)| super::stamp::TimeName::of(name).is_some())
            && schema.as_ref().is_ok_and(|schema| !has_numbers(schema) || text.lines.len() == dialect.skip)
        {
            return Err(not_a_recording());
        }
        Ok(Self { input: input.clone(), syntax, schema: schema? })
    }
}

impl Format for TextTable {
    fn name(&self) -> &str {
        match &self.syntax {
            Syntax::Delimited(Dialect { separator: b'\t', .. }) => "TSV",
            Syntax::Delimited(_) => "CSV",
            Syntax::Keyed(LineFormat::Json) => "JSON Lines",
            Syntax::Keyed(LineFormat::Events) => "nfer events",
            Syntax::Keyed(LineFormat::Pattern { .. }) => "text log",
        }
    }

    fn catalogue(&self) -> &Catalogue {
        &self.schema.catalogue
    }

    fn get_run_column(&self) -> Option<&str> {
        self.schema.run.as_deref()
    }

    fn scan(&self, query: &Query, sink: &mut Sink) -> Result<()> {
        let content = self.input.content()?;
        let progress = content.gauge()?;
        let mut decoder = Decoder::new(Text::new(content), &self.syntax, &self.schema, query, Some(&sink.scope))?;
        let mut blocks = 0_u32;
        // Judging events takes as long as reading them, and a third thread slows those two down.
        let result = decoder.run(sink.ahead && self.schema.event.is_none(), |plan| {
            plan.deliver(sink)?;
            blocks += 1;
            if blocks.is_multiple_of(8) { sink.progress(progress()) } else { Ok(()) }
        });
        match result {
            Ok(()) => decoder.blocks.cut_off.take().into_iter().for_each(|what| sink.cut_off(None, what)),
            Err(Error::EndOfRun) => {}
            Err(error) => return Err(error),
        }
        decoder
            .blocks
            .splitter
            .warning()
            .into_iter()
            .chain(decoder.plan.lookalikes())
            .for_each(|warning| sink.warn(warning));
        Ok(())
    }
}
