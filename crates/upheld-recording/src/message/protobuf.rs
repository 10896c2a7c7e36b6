//! Protobuf messages. A path is followed through the bytes, and nothing else is decoded.
//!
//! A library for dynamic messages would build the whole tree of each.

use std::borrow::Cow;

use prost::encoding::decode_varint;
use prost_types::field_descriptor_proto::Type as Declared;
use upheld_signal::{SECOND, Values};

use super::layout::MAX_DEPTH;
use super::plan::Target;
use super::wire::Number;
use crate::columns::{Push, Row};

/// One step into a message, and on into an array if that field is repeated.
pub(super) struct Hop {
    pub number: u64,
    /// A group counts as a message.
    pub declared: Declared,
    pub repeated: bool,
    pub index: Option<usize>,
    /// A member of a `oneof`, or a field marked `optional`, gives no sample when it is absent.
    pub optional: bool,
    /// The other members of its `oneof`.
    pub rivals: Vec<u64>,
    pub default: Option<String>,
    /// An index into a `bytes` field.
    pub byte: Option<usize>,
}

const GROUP_START: u64 = 3;
const GROUP_END: u64 = 4;

#[derive(Clone, Copy)]
enum Raw<'a> {
    /// With their wire type.
    Bits(u64, u64),
    Bytes(&'a [u8]),
    /// The fields between a group's two tags.
    Group(&'a [u8]),
    Absent,
}

fn take<'a>(bytes: &mut &'a [u8], wire_type: u64) -> Option<Raw<'a>> {
    Some(match wire_type {
        0 => Raw::Bits(decode_varint(bytes).ok()?, 0),
        1 => Raw::Bits(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?), 1),
        5 => Raw::Bits(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?).into(), 5),
        2 => {
            let length = usize::try_from(decode_varint(bytes).ok()?).ok()?;
            Raw::Bytes(bytes.split_off(..length)?)
        }
        _ => return None,
    })
}

/// Takes a field's number and its value off the front. `depth` counts the groups around it.
#[inline(always)]
fn take_field<'a>(bytes: &mut &'a [u8], depth: usize) -> Option<(u64, Raw<'a>)> {
    let key = decode_varint(bytes).ok().filter(|key| key >> 3 != 0)?;
    Some((key >> 3, if key & 7 == GROUP_START { take_group(bytes, key >> 3, depth)? } else { take(bytes, key & 7)? }))
}

#[cold]
fn take_group<'a>(bytes: &mut &'a [u8], number: u64, depth: usize) -> Option<Raw<'a>> {
    let whole = (depth < MAX_DEPTH).then_some(*bytes)?;
    loop {
        let mut after = *bytes;
        if decode_varint(&mut after).ok()? == (number << 3 | GROUP_END) {
            let fields = &whole[..whole.len() - bytes.len()];
            *bytes = after;
            return Some(Raw::Group(fields));
        }
        take_field(bytes, depth + 1)?;
    }
}

/// Visits every value of one field. `packed` is the wire type of its items, if they are numbers.
fn each<'a>(
    mut bytes: &'a [u8],
    number: u64,
    packed: Option<u64>,
    mut visit: impl FnMut(Raw<'a>) -> Option<()>,
) -> Option<()> {
    while !bytes.is_empty() {
        let (found, value) = take_field(&mut bytes, 0)?;
        match (value, packed) {
            _ if found != number => {}
            (Raw::Bytes(mut items), Some(wire_type)) => {
                while !items.is_empty() {
                    visit(take(&mut items, wire_type)?)?;
                }
            }
            (value, _) => visit(value)?,
        }
    }
    Some(())
}

fn last(bytes: &[u8], number: u64) -> Option<Raw<'_>> {
    let mut found = Raw::Absent;
    each(bytes, number, None, |value| {
        found = value;
        Some(())
    })?;
    Some(found)
}

/// An inner message that comes in several parts is all of them together.
fn merged(bytes: &[u8], number: u64) -> Option<Option<Cow<'_, [u8]>>> {
    let mut found: Option<Cow<[u8]>> = None;
    each(bytes, number, None, |value| {
        let (Raw::Bytes(part) | Raw::Group(part)) = value else { return None };
        match &mut found {
            Some(earlier) => earlier.to_mut().extend_from_slice(part),
            None => found = Some(part.into()),
        }
        Some(())
    })?;
    Some(found)
}

/// What follows the last of these fields, since setting one member of a `oneof` clears the others.
fn after<'a>(mut bytes: &'a [u8], rivals: &[u64]) -> Option<&'a [u8]> {
    let mut rest = bytes;
    while !bytes.is_empty() && !rivals.is_empty() {
        let (number, _) = take_field(&mut bytes, 0)?;
        rest = if rivals.contains(&number) { bytes } else { rest };
    }
    Some(rest)
}

/// `None` for what is not a number.
fn wire_type(declared: Declared) -> Option<u64> {
    match declared {
        Declared::Message | Declared::String | Declared::Bytes => None,
        Declared::Double | Declared::Fixed64 | Declared::Sfixed64 => Some(1),
        Declared::Float | Declared::Fixed32 | Declared::Sfixed32 => Some(5),
        _ => Some(0),
    }
}

pub(super) fn is_well_formed(message: &[u8]) -> bool {
    last(message, 0).is_some()
}

pub(super) fn read(message: &[u8], hops: &[Hop], target: Target, row: &mut Row) -> Option<()> {
    let (hop, rest) = hops.split_first()?;
    if !hop.repeated {
        let message = after(message, &hop.rivals)?;
        let whole;
        let value = if hop.declared == Declared::Message {
            whole = merged(message, hop.number)?;
            whole.as_deref().map_or(Raw::Absent, Raw::Bytes)
        } else {
            last(message, hop.number)?
        };
        return match value {
            Raw::Absent if hop.optional && target.depth == 0 => Some(()),
            value => hop.read(value, rest, target, row),
        };
    }
    let packed = wire_type(hop.declared);
    if hop.index.is_some() {
        let mut indices = 0..;
        return each(message, hop.number, packed, |value| {
            if indices.next() == hop.index { hop.read(value, rest, target, row) } else { Some(()) }
        });
    }
    target.begin(row);
    let real = match hop.declared {
        Declared::Float => Some(Number::F32),
        Declared::Double => Some(Number::F64),
        _ => None,
    };
    each(message, hop.number, packed.filter(|_| real.is_none()), |value| match (value, real) {
        (Raw::Bytes(all), Some(real)) => {
            (all.len() % real.size() == 0).then(|| real.extend(all, false, target.deeper().again(row)))
        }
        _ => hop.read(value, rest, target.deeper(), row),
    })?;
    target.again(row).arrays().close();
    Some(())
}

impl Hop {
    fn read(&self, value: Raw, rest: &[Hop], target: Target, row: &mut Row) -> Option<()> {
        let bytes = match (self.declared, value) {
            (Declared::String, Raw::Absent) => self.default.as_deref().unwrap_or_default().as_bytes(),
            (Declared::Bytes, Raw::Absent) => {
                // Its default is written with C's escapes, which are not read.
                Some(self.default.as_deref().unwrap_or_default()).filter(|text| !text.contains('\\'))?.as_bytes()
            }
            (Declared::Message, Raw::Absent) => &[],
            (Declared::Message | Declared::Bytes | Declared::String, Raw::Bytes(bytes))
            | (Declared::Message, Raw::Group(bytes)) => bytes,
            (_, Raw::Bytes(_) | Raw::Group(_)) => return None,
            (declared, Raw::Bits(_, found)) if wire_type(declared) != Some(found) => return None,
            (_, Raw::Bits(bits, _)) => return self.push_number(bits, target.begin(row)),
            (_, Raw::Absent) => return self.push_default(target.begin(row)),
        };
        match (self.declared, self.byte) {
            (Declared::Message, _) if rest.is_empty() => {
                let part = |number| match last(bytes, number)? {
                    Raw::Bits(bits, 0) => Some(bits as i64),
                    Raw::Absent => Some(0),
                    _ => None,
                };
                target.begin(row).push_int(part(1)?.checked_mul(SECOND)?.checked_add(part(2)?)?);
            }
            (Declared::Message, _) => read(bytes, rest, target, row)?,
            (Declared::String, _) => target.begin(row).push_text(&String::from_utf8_lossy(bytes)),
            (_, Some(index)) => bytes.get(index).into_iter().for_each(|&byte| target.begin(row).push_int(byte.into())),
            (_, None) => {
                let arrays = target.begin(row).arrays();
                Number::U8.extend(bytes, false, &mut arrays.items);
                arrays.close();
            }
        }
        Some(())
    }

    fn push_number(&self, bits: u64, to: &mut Values) -> Option<()> {
        match self.declared {
            Declared::Double => to.push_float(f64::from_bits(bits)),
            Declared::Float => to.push_float(f32::from_bits(bits as u32).into()),
            Declared::Bool => to.push_bool(bits != 0),
            Declared::Uint64 | Declared::Fixed64 => to.push_uint(bits),
            Declared::Int64 | Declared::Sfixed64 => to.push_int(bits as i64),
            Declared::Uint32 | Declared::Fixed32 => to.push_int((bits as u32).into()),
            Declared::Int32 | Declared::Sfixed32 | Declared::Enum => to.push_int((bits as i32).into()),
            Declared::Sint32 | Declared::Sint64 => to.push_int((bits >> 1) as i64 ^ -((bits & 1) as i64)),
            Declared::Message | Declared::Group | Declared::String | Declared::Bytes => return None,
        }
        Some(())
    }

    fn push_default(&self, to: &mut Values) -> Option<()> {
        let Some(default) = &self.default else { return self.push_number(0, to) };
        match self.declared {
            Declared::Double => to.push_float(default.parse().ok()?),
            Declared::Float => to.push_float(default.parse::<f32>().ok()?.into()),
            Declared::Bool => to.push_bool(default == "true"),
            Declared::Uint64 | Declared::Fixed64 => to.push_uint(default.parse().ok()?),
            _ => to.push_int(default.parse().ok()?),
        }
        Some(())
    }
}
