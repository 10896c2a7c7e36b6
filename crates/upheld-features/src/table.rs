//! The functions by name.

use crate::Parameter::{Array, Number, Text};
use crate::function::Arguments;
use crate::{Function, Returns, algebra, arrange, cells, geometry, order, reduce, shape};

/// What a function of one result can give.
trait Scalar {
    fn value(self) -> f64;
}

impl Scalar for f64 {
    fn value(self) -> f64 {
        self
    }
}

impl Scalar for bool {
    fn value(self) -> f64 {
        self.into()
    }
}

impl Scalar for usize {
    fn value(self) -> f64 {
        self as f64
    }
}

impl<T: Scalar> Scalar for Option<T> {
    fn value(self) -> f64 {
        self.map_or(f64::NAN, T::value)
    }
}

/// One row: `name(required; optional) -> Returns = body`.
/// A `shaped` row gives one NaN for input of the wrong shape, since `all` would pass an empty array.
macro_rules! row {
    (shaped $name:ident $parameters:tt -> $returns:ident = |$a:ident, $out:ident| $body:expr) => {
        row!($name $parameters -> $returns = |$a, $out| {
            $body;
            $out.mark_if_empty();
        })
    };
    ($name:ident $parameters:tt -> $returns:ident = |$a:ident| $value:expr) => {
        row!($name $parameters -> $returns = |$a, out| out.real.push(Scalar::value($value)))
    };
    ($name:ident($($required:ident),* $(; $($optional:ident),*)?) -> $returns:ident = |$a:ident, $out:ident| $body:expr) => {
        Function {
            name: stringify!($name),
            parameters: &[$($required),* $($(, $optional)*)?],
            required: [$($required),*].len(),
            returns: Returns::$returns,
            call: |$a, $out| $body,
        }
    };
}

/// Every function of arrays that rules can call.
pub static FUNCTIONS: &[Function] = &[
    row!(len(Array) -> Number = |a| a.matrix(0).real.len()),
    row!(count(Array) -> Number = |a| reduce::count(a.matrix(0).real)),
    row!(finite_count(Array) -> Number = |a| reduce::finite_count(a.matrix(0))),
    row!(any(Array) -> Truth = |a| reduce::any(a.reals(0))),
    row!(all(Array) -> Truth = |a| reduce::all(a.reals(0))),
    row!(min(Array) -> Item = |a| reduce::min(a.reals(0))),
    row!(max(Array) -> Item = |a| reduce::max(a.reals(0))),
    row!(argmin(Array) -> Number = |a| reduce::position(a.reals(0), reduce::min)),
    row!(argmax(Array) -> Number = |a| reduce::position(a.reals(0), reduce::max)),
    row!(spread(Array) -> Number = |a| reduce::spread(a.reals(0))),
    row!(sum(Array) -> Number = |a| reduce::sum(a.reals(0))),
    row!(mean(Array) -> Number = |a| reduce::mean(a.reals(0))),
    row!(std(Array) -> Number = |a| reduce::std(a.reals(0))),
    row!(rms(Array) -> Number = |a| reduce::rms(a.matrix(0))),
    row!(norm(Array) -> Number = |a| reduce::norm(a.matrix(0))),
    row!(density(Array, Number; Number) -> Number = |a| {
        reduce::density(a.reals(0), a.required(1), a.number(2).unwrap_or(0.0))
    }),
    row!(median(Array) -> Number = |a| order::percentile(a.reals(0), 50.0)),
    row!(percentile(Array, Number) -> Number = |a| order::percentile(a.reals(0), a.required(1))),
    row!(mode(Array; Number) -> Number = |a| order::mode(a.reals(0), a.number(1))),
    row!(sorted(Array) -> Items = |a, out| order::sorted(a.reals(0), out)),
    row!(finite(Array) -> Items = |a, out| arrange::finite(a.matrix(0), out)),
    row!(shaped reshape(Array, Number, Number) -> Items = |a, out| {
        arrange::reshape(a.matrix(0), a.size(1).zip(a.size(2)), out)
    }),
    row!(shaped transpose(Array) -> Items = |a, out| arrange::transpose(a.matrix(0), out)),
    row!(shaped diagonal(Array) -> Items = |a, out| arrange::diagonal(a.matrix(0), out)),
    row!(shaped off_diagonal(Array) -> Items = |a, out| arrange::off_diagonal(a.matrix(0), out)),
    row!(shaped cells(Array, Text) -> Items = |a, out| cells::select(a.matrix(0), a.text(1).unwrap_or_default(), out)),
    row!(shaped pool(Array, Number; Text) -> Array = |a, out| arrange::pool(a.matrix(0), a.size(1), a.text(2), out)),
    row!(rows(Array) -> Number = |a| a.matrix(0).shape().map(|shape| shape.0)),
    row!(columns(Array) -> Number = |a| a.matrix(0).shape().map(|shape| shape.1)),
    row!(is_square(Array) -> Truth = |a| a.matrix(0).shape().map(|(rows, columns)| rows == columns)),
    row!(is_complex(Array) -> Truth = |a| a.matrix(0).shape().map(|_| a.matrix(0).is_complex())),
    row!(is_nonnegative(Array) -> Truth = |a| shape::is_nonnegative(a.matrix(0))),
    row!(is_sparse(Array) -> Truth = |a| shape::is_sparse(a.matrix(0))),
    row!(is_symmetric(Array; Number) -> Truth = |a| shape::is_symmetric(a.matrix(0), a.number(1))),
    row!(is_hermitian(Array; Number) -> Truth = |a| shape::is_hermitian(a.matrix(0), a.number(1))),
    row!(is_diagonal(Array; Number) -> Truth = |a| shape::is_diagonal(a.matrix(0), a.number(1))),
    row!(is_upper_triangular(Array; Number) -> Truth = |a| shape::is_upper_triangular(a.matrix(0), a.number(1))),
    row!(is_psd(Array) -> Truth = |a| shape::is_psd(a.matrix(0))),
    row!(is_distance_matrix(Array) -> Truth = |a| shape::is_distance_matrix(a.matrix(0))),
    row!(is_invertible(Array) -> Truth = |a| algebra::is_invertible(a.matrix(0))),
    row!(is_independent(Array) -> Truth = |a| algebra::is_independent(a.matrix(0))),
    row!(trace(Array) -> Number = |a| algebra::trace(a.matrix(0))),
    row!(rank(Array) -> Number = |a| algebra::rank(a.matrix(0))),
    row!(det(Array) -> Number = |a| algebra::determinant(a.matrix(0)).map(|(sign, log)| sign * log.exp())),
    row!(det_sign(Array) -> Number = |a| algebra::determinant(a.matrix(0)).map(|(sign, _)| sign)),
    row!(log_det(Array) -> Number = |a| algebra::determinant(a.matrix(0)).map(|(_, log)| log)),
    row!(shaped eigenvalues(Array) -> Array = |a, out| algebra::eigenvalues(a.matrix(0), out)),
    row!(is_unit(Array; Number) -> Truth = |a| geometry::is_unit(a.matrix(0), a.number(1))),
    row!(roll(Array) -> Angle = |a| geometry::roll(a.reals(0))),
    row!(pitch(Array) -> Angle = |a| geometry::pitch(a.reals(0))),
    row!(yaw(Array) -> Angle = |a| geometry::yaw(a.reals(0))),
    row!(tilt(Array) -> Angle = |a| geometry::tilt(a.reals(0))),
    row!(angle_between(Array, Array) -> Angle = |a| geometry::angle_between(a.reals(0), a.reals(1))),
    row!(dot(Array, Array) -> Number = |a| geometry::dot(a.reals(0), a.reals(1))),
    row!(distance(Array, Array) -> Number = |a| geometry::distance(a.reals(0), a.reals(1))),
    row!(shaped distances(Array, Array; Array) -> Array = |a, out| {
        geometry::distances(&[a.reals(0), a.reals(1), a.reals(2)][..a.len().min(3)], out)
    }),
    row!(shaped nearest(Array) -> Items = |a, out| geometry::nearest(a.matrix(0), out)),
    row!(in_polygon(Number, Number, Array) -> Truth = |a| {
        geometry::in_polygon([a.required(0), a.required(1)], a.matrix(2))
    }),
    row!(distance_to_polygon(Number, Number, Array) -> Number = |a| {
        geometry::distance_to_polygon([a.required(0), a.required(1)], a.matrix(2))
    }),
];
