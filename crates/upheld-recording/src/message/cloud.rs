//! The fields of a PointCloud2's points, such as `x` and `intensity`, as arrays.

use upheld_signal::{Field, Step, Type};

use super::layout::{Wire, field};
use super::wire::{Cursor, Form, Number};
use crate::columns::{Push, Row};

pub(super) const CLOUD_TYPE: &str = "sensor_msgs/PointCloud2";

/// By `PointField.datatype`, from 1.
const NUMBERS: [Number; 11] = {
    use Number::*;
    [I8, U8, I16, U16, I32, U32, F32, F64, I64, U64, Bool]
};

pub(super) struct Cloud<'a> {
    fields: Vec<PointField<'a>>,
    big_endian: bool,
    height: usize,
    width: usize,
    point_step: usize,
    row_step: usize,
    data: &'a [u8],
}

struct PointField<'a> {
    name: &'a [u8],
    offset: usize,
    number: Number,
    count: usize,
}

impl<'a> Cloud<'a> {
    pub fn parse(message: &'a [u8], wire: Wire) -> Option<Self> {
        let mut cursor = Cursor::new(message, wire).ok()?;
        // The cloud, its header and its stamp all begin here.
        (0..3).try_for_each(|_| cursor.pass_size(Form::Delimited))?;
        cursor.take(4, if wire == Wire::Ros1 { 3 } else { 2 })?;
        cursor.text()?;
        let (height, width) = (cursor.word()? as usize, cursor.word()? as usize);
        let mut fields = Vec::new();
        cursor.pass_size(Form::Cdr2)?;
        for _ in 0..cursor.word()? {
            cursor.pass_size(Form::Delimited)?;
            let (name, offset, datatype) = (cursor.text()?, cursor.word()? as usize, cursor.take(1, 1)?[0]);
            let count = cursor.word()?.max(1) as usize;
            let number = NUMBERS.get(usize::from(datatype).wrapping_sub(1));
            fields.extend(number.map(|&number| PointField { name, offset, number, count }));
        }
        let big_endian = cursor.take(1, 1)?[0] != 0;
        let (point_step, row_step, length) = (cursor.word()? as usize, cursor.word()? as usize, cursor.word()?);
        // Many drivers leave the row step at 0, or at one point's.
        let row_step = row_step.max(point_step.checked_mul(width)?);
        Some(Self { fields, big_endian, height, width, point_step, row_step, data: cursor.take(1, length as usize)? })
    }

    pub fn describe(&self) -> impl Iterator<Item = Field> {
        self.fields.iter().map(|point| {
            let item = Box::new(Type::Scalar(point.number.kind()));
            field(&String::from_utf8_lossy(point.name), Type::Array { item, shape: Vec::new() })
        })
    }

    pub fn points(&self) -> usize {
        self.height.saturating_mul(self.width)
    }

    /// A cloud that lacks the field gives no sample.
    pub fn read(&self, path: &[Step], column: usize, row: &mut Row) -> Option<()> {
        let named = |point: &&PointField| matches!(&path[0], Step::Field(name) if name.as_bytes() == point.name);
        let Some(point) = self.fields.iter().find(named) else { return Some(()) };
        let size = point.number.size();
        let fits = point.offset + size * point.count <= self.point_step;
        (self.points() == 0 || (fits && self.points() <= self.data.len())).then_some(())?;
        let bytes = |line: usize, at: usize| {
            let start = line.checked_mul(self.row_step)?.checked_add(at * self.point_step + point.offset)?;
            self.data.get(start..)?.get(..size * point.count)
        };
        if let Some(Step::Index(index)) = path.get(1) {
            let (at, part) = (index / point.count, index % point.count);
            if at < self.points() {
                point.number.push(
                    &bytes(at / self.width, at % self.width)?[part * size..],
                    self.big_endian,
                    row.cell(column),
                )?;
            }
            return Some(());
        }
        let mut packed = Vec::new();
        for line in 0..self.height.min(self.points()) {
            for at in 0..self.width {
                packed.extend_from_slice(bytes(line, at)?);
            }
        }
        let arrays = row.cell(column).arrays();
        point.number.extend(&packed, self.big_endian, &mut arrays.items);
        arrays.close();
        Some(())
    }
}
