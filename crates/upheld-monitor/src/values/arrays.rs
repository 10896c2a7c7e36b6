//! Operations whose operands may be arrays. What does not fit, such as an index past the end, gives NaN.

use std::ops::Range;

use upheld_signal::{Arrays, Values};
use upheld_spec::program::{Axis, Op};

use super::calls::call;
use super::scalars::{self, Floats, floats_in, row_of, truths, whole};

/// Computes `count` samples. An operand has that many, or one that stands for all.
pub fn apply(op: &Op, operands: &[&Values], count: usize, out: &mut Values) {
    match op {
        Op::Keep => keep(operands[0], operands[1], count, arrays_in(out)),
        Op::Stack => stack(operands, count, arrays_in(out)),
        Op::Index(axes) => index(axes, operands, count, out),
        Op::Call(function) => call(&upheld_features::FUNCTIONS[*function], operands, count, out),
        _ if operands.iter().any(|operand| as_arrays(operand).is_some()) => {
            itemwise(op, operands, count, arrays_in(out))
        }
        _ => scalars::apply(op, operands, out),
    }
}

pub fn arrays_in(out: &mut Values) -> &mut Arrays {
    if as_arrays(out).is_none() {
        *out = Values::Array(Box::default());
    }
    let Values::Array(arrays) = out else { unreachable!() };
    arrays.clear();
    arrays
}

fn as_arrays(values: &Values) -> Option<&Arrays> {
    if let Values::Array(arrays) = values { Some(arrays) } else { None }
}

/// The items of all the samples together.
pub fn items(values: &Values) -> &Values {
    as_arrays(values).map_or(values, |arrays| &arrays.items)
}

/// Where one sample lies in [`items`], and its width if it is a matrix.
#[inline]
pub fn sample(values: &Values, row: usize) -> (Range<usize>, Option<usize>) {
    let row = row_of(values, row);
    as_arrays(values).map_or((row..row + 1, None), |arrays| (arrays.range(row), arrays.widths.get(row).copied()))
}

fn push_nan(out: &mut Values, like: &Values) {
    match like {
        Values::Text(_) => out.extend_from(&Values::Text([""].into_iter().collect()), 0..1),
        _ => out.extend_from(&Values::Float(vec![f64::NAN]), 0..1),
    }
}

fn itemwise(op: &Op, operands: &[&Values], count: usize, out: &mut Arrays) {
    let arrays = || operands.iter().filter_map(|operand| as_arrays(operand));
    // A limit that comes with each array, such as a scan's least range, is nearly always the same.
    let is_steady = |operand: &&Values| matches!(operand, Values::Float(floats) if floats.len() > 1 && floats.iter().all(|float| float.to_bits() == floats[0].to_bits()));
    if let Some(at) = operands.iter().position(is_steady) {
        let (only, mut operands) = (Values::Float(vec![operands[at].float(0)]), operands.to_vec());
        operands[at] = &only;
        return itemwise(op, &operands, count, out);
    }
    let is_uniform = |shape: &&Arrays| {
        let fits = |operand: &&Values| {
            as_arrays(operand)
                .map_or(operand.len() == 1, |own| (&own.ends, &own.widths) == (&shape.ends, &shape.widths))
        };
        shape.len() == count && operands.iter().all(fits)
    };
    if let Some(shape) = arrays().next().filter(is_uniform) {
        scalars::apply(op, &operands.iter().map(|operand| items(operand)).collect::<Vec<_>>(), &mut out.items);
        out.ends.clone_from(&shape.ends);
        return out.widths.clone_from(&shape.widths);
    }
    let has_matrices = arrays().any(|arrays| !arrays.widths.is_empty());
    let (mut cut, mut result) = (vec![Values::default(); operands.len()], Values::default());
    for row in 0..count {
        let shapes = operands.iter().filter(|operand| as_arrays(operand).is_some()).map(|operand| sample(operand, row));
        let (length, width) = shapes.clone().fold((0, None), |(_, width), (range, own)| (range.len(), width.or(own)));
        let fits = shapes.clone().all(|(range, own)| range.len() == length && own.is_none_or(|own| Some(own) == width));
        for (operand, cut) in operands.iter().zip(&mut cut) {
            cut.clear();
            if fits { cut.extend_from(items(operand), sample(operand, row).0) } else { floats_in(cut).push(f64::NAN) }
        }
        if length > 0 || !fits {
            scalars::apply(op, &cut.iter().collect::<Vec<_>>(), &mut result);
            out.items.extend_from(&result, 0..result.len());
        }
        out.close();
        out.widths.extend(has_matrices.then_some(width.filter(|_| fits).unwrap_or(1)));
    }
}

fn keep(array: &Values, test: &Values, count: usize, out: &mut Arrays) {
    let (marks, is_single) = (truths(items(test)), as_arrays(test).is_none());
    for row in 0..count {
        let (range, marks) = (sample(array, row).0, &marks[sample(test, row).0]);
        if is_single {
            out.items.extend_from(items(array), if marks[0] { range } else { 0..0 });
        } else if let (Values::Float(from), Values::Float(to), true) =
            (items(array), &mut out.items, marks.len() == range.len())
        {
            // Kept and dropped beams come in long runs.
            for (items, marks) in from[range].chunks(16).zip(marks.chunks(16)) {
                match marks.iter().map(|&mark| usize::from(mark)).sum() {
                    0 => {}
                    16 => to.extend_from_slice(items),
                    _ => to.extend(items.iter().zip(marks).filter(|(_, mark)| **mark).map(|(item, _)| item)),
                }
            }
        } else if marks.len() == range.len() {
            out.items.gather_from(items(array), range.zip(marks).filter_map(|(item, &mark)| mark.then_some(item)));
        } else {
            push_nan(&mut out.items, items(array));
        }
        out.close();
    }
}

fn stack(operands: &[&Values], count: usize, out: &mut Arrays) {
    let is_matrix = operands.iter().any(|operand| as_arrays(operand).is_some());
    let is_float = |operand: &&Values| matches!(operand, Values::Float(_));
    if operands.iter().all(is_float) {
        let columns: Vec<_> = operands.iter().map(|operand| Floats::of(operand)).collect();
        let stacked = floats_in(&mut out.items);
        (0..count).for_each(|row| stacked.extend(columns.iter().map(|column| column[row.min(column.len() - 1)])));
        return out.ends.extend((1..=count).map(|row| row * operands.len()));
    }
    for row in 0..count {
        let width = operands.iter().map(|operand| sample(operand, row).0.len()).max().unwrap_or(0);
        for operand in operands {
            let range = sample(operand, row).0;
            out.items.extend_from(items(operand), range.clone());
            (range.len()..width).for_each(|_| push_nan(&mut out.items, items(operand)));
        }
        out.close();
        out.widths.extend(is_matrix.then_some(width));
    }
}

fn index(axes: &[Axis], operands: &[&Values], count: usize, out: &mut Values) {
    let source = items(operands[0]);
    let is_array = axes.contains(&Axis::Slice);
    let is_matrix = !axes.contains(&Axis::At) && as_arrays(operands[0]).is_some_and(|arrays| !arrays.widths.is_empty());
    let mut picked = Arrays::default();
    for row in 0..count {
        let (range, width) = sample(operands[0], row);
        let mut subscripts = operands[1..].iter().map(|operand| (*operand, row_of(operand, row)));
        let mut along = |axis, length| along(axis, length, &mut subscripts);
        let found = match (axes, width) {
            (&[down, across], Some(width)) => {
                along(down, range.len() / width.max(1)).zip(along(across, width)).map(|at| (at, width))
            }
            (&[Axis::Slice], Some(width)) => {
                along(Axis::Slice, range.len() / width.max(1)).map(|rows| ((rows, 0..width), width))
            }
            (&[axis], _) => along(axis, range.len()).map(|items| ((0..1, items), 0)),
            _ => None,
        };
        picked.widths.extend(is_matrix.then(|| found.as_ref().map_or(1, |((_, columns), _)| columns.len())));
        match found {
            Some(((rows, columns), width)) => rows.map(|down| range.start + down * width).for_each(|first| {
                picked.items.extend_from(source, first + columns.start..first + columns.end);
            }),
            None => push_nan(&mut picked.items, source),
        }
        picked.close();
    }
    *out = if is_array { Values::Array(Box::new(picked)) } else { picked.items };
}

/// What a subscript picks out of `length` items. A negative one counts from the end.
fn along<'a>(
    axis: Axis,
    length: usize,
    subscripts: &mut impl Iterator<Item = (&'a Values, usize)>,
) -> Option<Range<usize>> {
    let mut next = || {
        let (values, row) = subscripts.next()?;
        let at = if values.float(row) == f64::INFINITY { length as i128 } else { whole(values, row)? };
        Some(if at < 0 { at + length as i128 } else { at })
    };
    let from = next()?;
    if axis == Axis::At {
        return usize::try_from(from).ok().filter(|&at| at < length).map(|at| at..at + 1);
    }
    let to = next()?;
    // A slice that lies wholly past the end is a mistake, and `all` of its no items would pass.
    if length > 0 && from >= length as i128 && to > length as i128 {
        return None;
    }
    let [from, to] = [from, to].map(|end| end.clamp(0, length as i128) as usize);
    Some(from..to.max(from))
}
