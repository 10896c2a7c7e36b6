//! ArduPilot's DataFlash: messages that each begin with two fixed bytes and a type, which an earlier `FMT` defines.
//!
//! There are no checksums. A message counts only if another, or the end, follows it. Values are scaled as pymavlink
//! shows them: by their format letter. Any other multiplier goes into the unit, so that 0.001 Ah is `mAh`.

use std::sync::Arc;

use foldhash::HashMap;
use upheld_signal::Time;

use super::listing::{DUMP_TIME, Listing};
use super::text_chunks::{LoggedText, TextAssembler};
use super::window::{NO_SAMPLE, Window};
use super::{Visitor, from_microseconds};
use crate::Result;
use crate::input::Input;
use crate::packed::{Member, Record, Scalar, Shape, text, unsigned};

const MARK: &[u8] = b"\xa3\x95";
const FMT: u8 = 0x80;
const FMT_LENGTH: u8 = 89;
/// A log that was kept in flash memory is filled up to the end of a page.
const LARGEST_PAGE: usize = 4096;

/// What `UNIT`, `MULT` and `FMTU` messages say.
#[derive(Clone, Default)]
pub(super) struct Units {
    labels: HashMap<u8, String>,
    multipliers: HashMap<u8, f64>,
    /// For each type of message, a letter for the unit and one for the multiplier of each field.
    letters: HashMap<String, (Vec<u8>, Vec<u8>)>,
    /// The log was cut off while it was writing these. A type that has none may mix instances, and is passed over.
    are_unfinished: bool,
}

impl Units {
    fn unit(&self, message: &str, field: usize, is_scaled: bool) -> Option<String> {
        let (units, multipliers) = self.letters.get(message)?;
        let label = match self.labels.get(units.get(field)?)?.as_str() {
            "" | "UNKNOWN" | "instance" => return None,
            "deglatitude" | "deglongitude" | "degheading" => "deg",
            "Watt" => "W",
            label => label,
        };
        let multiplier = multipliers.get(field).and_then(|letter| self.multipliers.get(letter)).filter(|_| !is_scaled);
        // They are written as 32-bit floats, widened.
        let multiplier = multiplier.map_or(1.0, |multiplier| *multiplier as f32);
        let prefixes = [(0.0, ""), (1.0, ""), (1e-1, "d"), (1e-2, "c"), (1e-3, "m"), (1e-6, "u"), (1e-9, "n")];
        Some(match prefixes.iter().find(|(known, _)| *known == multiplier) {
            Some((_, prefix)) => format!("{prefix}{label}"),
            None => format!("{multiplier} {label}"),
        })
    }
}

struct Definition {
    /// The body of its `FMT`.
    format: Vec<u8>,
    name: String,
    role: Role,
    record: Result<Arc<Record>, String>,
    /// The offset and size of the stamp, and the microseconds in its unit.
    stamp: Option<(usize, usize, u64)>,
    /// The offset and size of the field that numbers the instances.
    instance: Option<(usize, usize)>,
    /// The visitor's number for each instance that has come.
    topics: Vec<Option<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Data,
    /// Data that is also a line of `log.text`.
    Text,
    Parameter,
    /// Data that also counts the messages that the logger dropped.
    LoggerStatistics,
    /// About the log itself, or passed over.
    Meta,
}

struct Walk {
    /// Of each type of message, or 0. Finding the next message waits for nothing else.
    lengths: [u8; 256],
    definitions: Vec<Option<Definition>>,
    units: Units,
    /// Units came after messages that they are about.
    is_stale: bool,
    is_cut_off: bool,
    /// The latest stamp, for messages that have none.
    now: Option<Time>,
    texts: TextAssembler,
    /// The stamp and the cumulative `Dp` of the latest `DSF`.
    drop_count: Option<(Time, u64)>,
}

/// Lists the topics, and finds the units, which also say which field numbers a topic's instances.
pub(super) fn survey(input: &Input) -> Result<(Units, Listing)> {
    // Units that come after their messages nearly always do so near the top, so one whole walk is usually enough.
    let mut units = Units::default();
    let mut listing = Listing::default();
    for limit in [1 << 20, u64::MAX, u64::MAX] {
        listing = Listing::default();
        let walked = walk_to(input, &units, limit, &mut listing)?;
        let is_short = walked.now.zip(listing.first).is_some_and(|(last, first)| last - first < DUMP_TIME);
        let has_units = walked.definitions.iter().flatten().any(|definition| definition.name == "FMTU");
        let are_unfinished = units.are_unfinished || (walked.is_cut_off && is_short && has_units);
        let is_stale = walked.is_stale || are_unfinished != units.are_unfinished;
        units = Units { are_unfinished, ..walked.units };
        if limit > 1 << 20 && !is_stale {
            break;
        }
    }
    Ok((units, listing))
}

pub(super) fn walk(input: &Input, units: &Units, visitor: &mut impl Visitor) -> Result<()> {
    walk_to(input, units, u64::MAX, visitor).map(drop)
}

fn walk_to(input: &Input, units: &Units, limit: u64, visitor: &mut impl Visitor) -> Result<Walk> {
    let definitions = (0..=u8::MAX).map(|_| None).collect();
    let lengths = std::array::from_fn(|id| if id == usize::from(FMT) { FMT_LENGTH } else { 0 });
    let mut walk = Walk {
        lengths,
        definitions,
        units: units.clone(),
        is_stale: false,
        is_cut_off: false,
        now: None,
        texts: TextAssembler::default(),
        drop_count: None,
    };
    let mut window = Window::new(input, 2 * LARGEST_PAGE)?;
    let (mut step, mut damage) = (0, None);
    while window.offset < limit {
        window.advance(step).map_or(Ok(()), |share| visitor.progress(share))?;
        let (offset, bytes) = (window.offset, window.bytes());
        let length = walk.length(bytes);
        let after = length.and_then(|length| bytes.get(length..));
        if let Some(after) = after.filter(|after| after.starts_with(MARK) || is_end(after) || *after == &MARK[..1]) {
            if let Some(from) = damage.take() {
                visitor.lost(from, format!("{} bytes are corrupt", offset - from), None)?;
            }
            step = walk.accept_run(bytes, bytes.len() - after.len(), offset, visitor)?;
        } else if bytes.is_empty() || (damage.is_none() && is_end(bytes)) {
            break;
        } else if damage.is_none() && after.is_none() && (length.is_some() || MARK.starts_with(bytes)) {
            walk.emit_texts(Time::MAX, visitor)?;
            visitor.cut_off(offset, "the log ends inside a message".to_owned());
            return Ok(Walk { is_cut_off: true, ..walk });
        } else {
            damage.get_or_insert(offset);
            step = 1 + memchr::memchr(MARK[0], &bytes[1..]).unwrap_or(bytes.len() - 1);
        }
    }
    walk.emit_texts(Time::MAX, visitor)?;
    window.finish(damage, walk.now.is_none().then_some(NO_SAMPLE), visitor);
    Ok(walk)
}

/// Tells whether the entry is new. The first word on a key stands, so that every walk sees the same.
fn learn<K: Eq + std::hash::Hash, V>(known: &mut HashMap<K, V>, entry: Option<(K, V)>) -> bool {
    entry.filter(|(key, _)| !known.contains_key(key)).is_some_and(|(key, value)| known.insert(key, value).is_none())
}

fn is_end(rest: &[u8]) -> bool {
    rest.len() < LARGEST_PAGE && [0, 0xff].iter().any(|filler| rest.iter().all(|byte| byte == filler))
}

impl Walk {
    /// Of the message that `bytes` begins with.
    #[inline]
    fn length(&self, bytes: &[u8]) -> Option<usize> {
        Some(self.lengths[usize::from(*bytes.strip_prefix(MARK)?.first()?)].into()).filter(|length| *length > 0)
    }

    /// Accepts a message of this length, and each next one that another plainly follows. It gives their bytes.
    fn accept_run(
        &mut self,
        bytes: &[u8],
        mut length: usize,
        offset: u64,
        visitor: &mut impl Visitor,
    ) -> Result<usize> {
        let mut rest = bytes;
        loop {
            let (message, after) = rest.split_at(length);
            if !self.accept(message[2], &message[3..], visitor)? {
                visitor.lost(offset + (bytes.len() - rest.len()) as u64, "a message is corrupt".to_owned(), None)?;
            }
            rest = after;
            match self.length(rest).filter(|next| rest.get(*next..).is_some_and(|after| after.starts_with(MARK))) {
                Some(next) => length = next,
                None => return Ok(bytes.len() - rest.len()),
            }
        }
    }

    /// Tells whether the message made sense.
    #[inline(always)]
    fn accept(&mut self, id: u8, body: &[u8], visitor: &mut impl Visitor) -> Result<bool> {
        let Some(definition) = self.definitions[usize::from(id)].as_mut().filter(|_| id != FMT) else {
            return Ok(self.define(body));
        };
        let stamp = match definition.stamp {
            Some((at, size, unit)) => match from_microseconds(unsigned(&body[at..at + size]) * unit) {
                None => return Ok(false),
                stamp => stamp,
            },
            None => self.now,
        };
        if definition.role != Role::Data {
            return self.accept_rare(id, stamp, body, visitor);
        }
        self.now = stamp;
        let topic = definition.topic(body, visitor);
        stamp.map_or(Ok(()), |stamp| visitor.message(topic, stamp, body)).map(|()| true)
    }

    #[cold]
    fn accept_rare(&mut self, id: u8, stamp: Option<Time>, body: &[u8], visitor: &mut impl Visitor) -> Result<bool> {
        let Some(Definition { name, role, record: Ok(record), .. }) = &self.definitions[usize::from(id)] else {
            return Ok(true);
        };
        let (name, role, record) = (name.clone(), *role, record.clone());
        let field = |name| record.member(name).map(|(at, shape)| &body[at..at + shape.size()]);
        let letters = |name| field(name).map(|bytes| text(bytes).as_bytes().to_vec());
        let id_of = |name| field(name).map(|bytes| bytes[0]);
        let integer = |name| field(name).filter(|bytes| bytes.len() <= 8).map(unsigned);
        match (role, &*name) {
            (Role::Text, _) => {
                let stamp = stamp.unwrap_or(0);
                let topic = self.definitions[usize::from(id)].as_mut().map_or(0, |known| known.topic(body, visitor));
                let chunk = field("Message").unwrap_or_default();
                let terminator = memchr::memchr(0, chunk);
                let bytes = chunk[..terminator.unwrap_or(chunk.len())].to_vec();
                let key = integer("ID").or_else(|| integer("Id")).zip(integer("Seq"));
                let (body, may_continue) = (body.to_vec(), terminator.is_none());
                self.texts.push(LoggedText { topic, stamp, body, bytes, key, may_continue });
                self.emit_texts(stamp, visitor)?;
            }
            (Role::LoggerStatistics, _) => {
                let topic = self.definitions[usize::from(id)].as_mut().map_or(0, |known| known.topic(body, visitor));
                let Some(stamp) = stamp else { return Ok(true) };
                self.now = Some(stamp);
                visitor.message(topic, stamp, body)?;
                let count = integer("Dp").unwrap_or(0);
                match self.drop_count.replace((stamp, count)) {
                    None if count > 0 => visitor.dropped(count, None)?,
                    Some((since, previous_count)) if count > previous_count => {
                        visitor.dropped(count - previous_count, Some((stamp.min(since + 1), stamp)))?;
                    }
                    _ => {}
                }
            }
            (Role::Parameter, _) => {
                let Some((name, (at, Shape::Scalar(scalar)))) = field("Name").zip(record.member("Value")) else {
                    return Ok(false);
                };
                visitor.parameter(stamp, &text(name), *scalar, &body[at..])?;
            }
            (_, "UNIT") => {
                let label = id_of("Id").zip(field("Label").map(|label| text(label).into()));
                self.is_stale |= learn(&mut self.units.labels, label);
            }
            (_, "MULT") => {
                let multiplier = id_of("Id").zip(field("Mult").map(unsigned).map(f64::from_bits));
                self.is_stale |= learn(&mut self.units.multipliers, multiplier);
            }
            (_, "FMTU") => {
                let about = id_of("FmtType").and_then(|id| self.definitions[usize::from(id)].as_ref());
                let Some(about) = about else { return Ok(true) };
                if learn(
                    &mut self.units.letters,
                    Some(about.name.clone()).zip(letters("UnitIds").zip(letters("MultIds"))),
                ) {
                    self.is_stale |= !about.topics.is_empty();
                    self.define(&about.format.clone());
                }
            }
            _ => {}
        }
        Ok(true)
    }

    /// Gives the visitor the texts that are complete at the time `now`.
    fn emit_texts(&mut self, now: Time, visitor: &mut impl Visitor) -> Result<()> {
        while let Some(LoggedText { topic, stamp, body, bytes, .. }) = self.texts.pop_complete(now) {
            let joined = text(&bytes);
            visitor.text_message(topic, stamp, &body, &joined)?;
            visitor.text(stamp, None, &joined)?;
        }
        Ok(())
    }

    #[cold]
    fn define(&mut self, body: &[u8]) -> bool {
        let (id, length, name) = (usize::from(body[0]), usize::from(body[1]), text(&body[2..6]).into_owned());
        if length < 3 || name.is_empty() {
            return false;
        }
        let record = self.record(&name, length - 3, &text(&body[6..22]), &text(&body[22..]));
        let whole = |field| match record.as_ref().ok()?.member(field)? {
            (at, Shape::Scalar(Scalar::Unsigned(size) | Scalar::Signed(size))) => Some((at, *size)),
            _ => None,
        };
        // In old logs, GPS.TimeMS is the time of the week, and GPS.T the time since boot.
        let milliseconds = whole("T").filter(|_| name.starts_with("GPS")).or_else(|| whole("TimeMS"));
        let stamp = (whole("TimeUS").map(|(at, size)| (at, size, 1)))
            .or(milliseconds.filter(|(_, size)| *size <= 4).map(|(at, size)| (at, size, 1000)));
        let numbering =
            self.units.letters.get(&name).and_then(|(units, _)| units.iter().position(|unit| *unit == b'#'));
        let instance = numbering.and_then(|field| whole(record.as_ref().ok()?.members().nth(field)?.0));
        let role = match &*name {
            "MSG" => Role::Text,
            "PARM" => Role::Parameter,
            "FMT" | "FMTU" | "UNIT" | "MULT" | "FILE" => Role::Meta,
            _ if self.units.are_unfinished && !self.units.letters.contains_key(&name) => Role::Meta,
            "DSF" if record.is_ok() => Role::LoggerStatistics,
            _ => Role::Data,
        };
        self.lengths[id] = if body[0] == FMT { FMT_LENGTH } else { body[1] };
        self.definitions[id] =
            Some(Definition { format: body.to_vec(), name, role, record, stamp, instance, topics: Vec::new() });
        true
    }

    fn record(&self, name: &str, size: usize, letters: &str, columns: &str) -> Result<Arc<Record>, String> {
        let (mut members, mut offset, mut columns) = (Vec::new(), 0, columns.split(','));
        for (place, letter) in letters.chars().enumerate() {
            let shape = shape(letter).ok_or_else(|| format!("its format has the unknown letter {letter:?}"))?;
            let unit = self.units.unit(name, place, matches!(shape, Shape::Scalar(Scalar::Scaled { .. })));
            let next = offset + shape.size();
            members.extend(columns.next().map(|column| Member { name: column.trim().to_owned(), offset, shape, unit }));
            offset = next;
        }
        if offset != size {
            return Err(format!("its format has {offset} bytes, but its messages have {size}"));
        }
        Ok(Record::new(name, size, members))
    }
}

impl Definition {
    /// The visitor's number for the instance that a message is of.
    #[inline(always)]
    fn topic(&mut self, body: &[u8], visitor: &mut impl Visitor) -> usize {
        let instance = match self.instance {
            None => 0,
            Some((at, 1)) => usize::from(body[at]),
            Some((at, _)) => unsigned(&body[at..at + 2]) as usize,
        };
        self.topics.get(instance).copied().flatten().unwrap_or_else(|| self.declare(instance, visitor))
    }

    #[cold]
    fn declare(&mut self, instance: usize, visitor: &mut impl Visitor) -> usize {
        self.topics.resize(self.topics.len().max(instance + 1), None);
        *self.topics[instance].insert(visitor.topic(
            &self.name,
            instance as u64,
            self.record.as_ref().map_err(String::as_str),
        ))
    }
}

fn shape(letter: char) -> Option<Shape> {
    let scaled = |signed, bytes, by| Scalar::Scaled { signed, bytes, by };
    Some(Shape::Scalar(match letter {
        'a' => return Some(Shape::Array(Box::new(Shape::Scalar(Scalar::Signed(2))), 32)),
        'b' => Scalar::Signed(1),
        'h' => Scalar::Signed(2),
        'i' => Scalar::Signed(4),
        'q' => Scalar::Signed(8),
        'B' | 'M' => Scalar::Unsigned(1),
        'H' => Scalar::Unsigned(2),
        'I' => Scalar::Unsigned(4),
        'Q' => Scalar::Unsigned(8),
        'g' => Scalar::Float(2),
        'f' => Scalar::Float(4),
        'd' => Scalar::Float(8),
        'n' => Scalar::Text(4),
        'N' => Scalar::Text(16),
        'Z' => Scalar::Text(64),
        'c' => scaled(true, 2, 100.0),
        'C' => scaled(false, 2, 100.0),
        'e' => scaled(true, 4, 100.0),
        'E' => scaled(false, 4, 100.0),
        'L' => scaled(true, 4, 1e7),
        _ => return None,
    }))
}
