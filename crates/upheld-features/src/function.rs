//! How the rule language sees a function of arrays.

use crate::reduce;

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    /// How many of the parameters must be given. The rest may be left off from the end.
    pub required: usize,
    pub returns: Returns,
    /// Computes one sample. It never panics: input of the wrong shape gives NaN.
    pub call: fn(&[Argument<'_>], &mut Output),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// An array or matrix. A record of `x, y, z` is passed in that order, and a quaternion as `w, x, y, z`.
    Array,
    Number,
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    /// 1 for true, 0 for false, or NaN, which counts against the rule.
    Truth,
    Number,
    /// In radians.
    Angle,
    /// One of the first argument's items, so it has their precision and unit.
    Item,
    /// Some of the first argument's items, likewise.
    Items,
    Array,
}

#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    Array(Matrix<'a>),
    Number(f64),
    Text(&'a str),
}

/// A row-major view of one sample's items.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    pub real: &'a [f64],
    /// As long as `real`, or empty when the items are real.
    pub imaginary: &'a [f64],
    /// The number of columns, or `None` for a plain array.
    pub width: Option<usize>,
}

/// Where a function leaves its result. The caller clears it, and reuses it from sample to sample.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// One item for a scalar result.
    pub real: Vec<f64>,
    pub imaginary: Vec<f64>,
    pub width: Option<usize>,
}

impl<'a> Matrix<'a> {
    /// A plain array of real items.
    pub fn array(real: &'a [f64]) -> Self {
        Self { real, imaginary: &[], width: None }
    }

    /// Rows and columns. A plain array is one row, and a lone NaN or an unfilled last row has no shape.
    pub(crate) fn shape(self) -> Option<(usize, usize)> {
        let columns = self.width.unwrap_or(self.real.len());
        let is_nothing = self.real.len() <= 1 && self.real.iter().all(|item| item.is_nan());
        (!is_nothing && self.real.len().is_multiple_of(columns)).then(|| (self.real.len() / columns, columns))
    }

    /// The side of a square matrix.
    pub(crate) fn side(self) -> Option<usize> {
        self.shape().filter(|(rows, columns)| rows == columns).map(|(rows, _)| rows)
    }

    pub(crate) fn is_complex(self) -> bool {
        self.imaginary.iter().any(|&part| part != 0.0)
    }

    /// The items, or none at all if some are complex, since those have no order.
    pub(crate) fn reals(self) -> &'a [f64] {
        if self.is_complex() { &[] } else { self.real }
    }

    pub(crate) fn imaginary_at(self, index: usize) -> f64 {
        self.imaginary.get(index).copied().unwrap_or(0.0)
    }

    pub(crate) fn is_finite(self) -> bool {
        reduce::are_finite(self.real) && reduce::are_finite(self.imaginary)
    }
}

impl Output {
    pub fn clear(&mut self) {
        self.real.clear();
        self.imaginary.clear();
        self.width = None;
    }

    /// Leaves one NaN in place of no items.
    pub(crate) fn mark_if_empty(&mut self) {
        if self.real.is_empty() {
            self.clear();
            self.real.push(f64::NAN);
        }
    }

    /// Appends the items of `from` at `indices`.
    pub(crate) fn gather(&mut self, from: Matrix<'_>, indices: impl Iterator<Item = usize> + Clone) {
        self.real.extend(indices.clone().map(|index| from.real[index]));
        if !from.imaginary.is_empty() {
            self.imaginary.extend(indices.map(|index| from.imaginary[index]));
        }
    }
}

/// Reads arguments by position. One that is missing or of the wrong kind reads as empty.
pub(crate) trait Arguments<'a> {
    fn matrix(&self, position: usize) -> Matrix<'a>;
    fn number(&self, position: usize) -> Option<f64>;
    fn text(&self, position: usize) -> Option<&'a str>;

    fn reals(&self, position: usize) -> &'a [f64] {
        self.matrix(position).reals()
    }

    fn required(&self, position: usize) -> f64 {
        self.number(position).unwrap_or(f64::NAN)
    }

    /// A positive whole number.
    fn size(&self, position: usize) -> Option<usize> {
        self.number(position).filter(|size| *size >= 1.0 && size.fract() == 0.0).map(|size| size as usize)
    }
}

impl<'a> Arguments<'a> for [Argument<'a>] {
    fn matrix(&self, position: usize) -> Matrix<'a> {
        match self.get(position) {
            Some(Argument::Array(matrix)) => *matrix,
            _ => Matrix::array(&[]),
        }
    }

    fn number(&self, position: usize) -> Option<f64> {
        match self.get(position) {
            Some(Argument::Number(number)) => Some(*number),
            _ => None,
        }
    }

    fn text(&self, position: usize) -> Option<&'a str> {
        match self.get(position) {
            Some(Argument::Text(text)) => Some(text),
            _ => None,
        }
    }
}
