//! Rounding and formatting of the numbers in a mined spec.

use upheld_signal::{Kind, Time, Timebase};
use upheld_spec::syntax::Expr;

/// The least multiple of a power of ten that is at least `value`, and is less than `tolerance` above it.
pub fn round_up(value: f64, tolerance: f64) -> f64 {
    let exponent = tolerance.max(value.abs() * 1e-12).max(1e-300).log10().floor();
    let count = (value / 10_f64.powf(exponent)).floor();
    let multiple = |extra: u8| format!("{}e{exponent}", count + f64::from(extra)).parse::<f64>().ok();
    (0..3).filter_map(multiple).find(|rounded| *rounded >= value).unwrap_or(value)
}

/// The greatest of 1, 2, 5, 10, 20 and so on that is at most `value`.
pub fn floor_to_preferred(value: f64) -> f64 {
    let exponent = value.log10().floor();
    let mut candidates = [5, 2, 1].into_iter().filter_map(|digit| format!("{digit}e{exponent}").parse::<f64>().ok());
    candidates.find(|candidate| *candidate <= value).unwrap_or(value)
}

pub fn round_to_digits(value: f64, significant_digits: usize) -> f64 {
    format!("{value:.0$e}", significant_digits - 1).parse().unwrap_or(value)
}

/// With enough digits to distinguish values that differ by a hundredth of `scale`.
pub fn format_approximate(value: f64, scale: f64) -> String {
    let extra_digits = if scale > 0.0 { (value.abs() / scale).log10().clamp(0.0, 9.0) as usize } else { 2 };
    Expr::from(round_to_digits(value, 3 + extra_digits)).to_string()
}

/// A literal that is compared with a float32 is rounded to one, and so needs fewer digits.
pub fn build_float_literal(value: f64, kind: Kind) -> Expr {
    let shortest = (value as f32).to_string().parse().ok().filter(|short: &f64| f64::from(*short as f32) == value);
    shortest.filter(|_| kind == Kind::Float32).unwrap_or(value).into()
}

/// An exact duration, or a number of rows.
pub fn build_duration_literal(timebase: Timebase, duration: Time) -> Expr {
    match (timebase, duration.unsigned_abs()) {
        (Timebase::Rows, _) => Expr::decimal(&duration.to_string(), "rows"),
        (_, 1..1_000_000) => Expr::quantity(duration as f64 / 1e3, "us"),
        (_, 1_000_000..1_000_000_000) => Expr::quantity(duration as f64 / 1e6, "ms"),
        _ => Expr::decimal(&timebase.exact(duration), "s"),
    }
}

pub fn compute_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0_usize), |(sum, count), value| (sum + value, count + 1));
    sum / count.max(1) as f64
}

/// The mean, and the sum of squared deviations from it.
pub fn compute_scatter(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let origin = values.clone().next().unwrap_or(0.0);
    let mean = origin + compute_mean(values.clone().map(|value| value - origin));
    (mean, values.map(|value| (value - mean).powi(2)).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_up_keeps_few_digits() {
        let cases = [(0.2831, 0.04, "0.29"), (-7.777, 0.5, "-7.7"), (0.3, 0.1, "0.3"), (1234.5, 300.0, "1300")];
        for (value, tolerance, expected) in cases.into_iter().chain([(3.21e-9, 1e-10, "3.3e-9"), (-0.04, 0.1, "0")]) {
            assert_eq!(Expr::from(round_up(value, tolerance)).to_string(), expected);
        }
    }
}
