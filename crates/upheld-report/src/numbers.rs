//! Numbers as text: short for people, and packed for the HTML view's script.

use std::fmt::Write;

use serde::Serializer;

/// Four significant digits, or all the digits of a larger whole part: `0.43`, `12346`, `1.2e-7`.
pub fn number(value: f64) -> String {
    let rounded = significant(value, 4);
    match value.abs() {
        0.0 => "0".to_owned(),
        1e-4..1e3 => rounded.to_string(),
        1e3..1e15 => format!("{value:.0}"),
        _ => format!("{rounded:e}"),
    }
}

/// Such as `1 run` or `3 runs`.
pub fn count(amount: impl std::fmt::Display, noun: &str) -> String {
    let amount = amount.to_string();
    format!("{amount} {noun}{}", if amount == "1" { "" } else { "s" })
}

fn significant(value: f64, digits: usize) -> f64 {
    format!("{value:.0$e}", digits - 1).parse().unwrap_or(value)
}

/// One string of numbers, since JSON's own have no NaN or infinity, and twice the digits that a picture needs.
pub(crate) fn pack<S: Serializer>(values: impl IntoIterator<Item = f64>, out: S) -> Result<S::Ok, S::Error> {
    let mut text = String::new();
    for value in values {
        let whole_digits = if value.abs() < 1e15 { value.abs().log10() as usize } else { 0 };
        let short = significant(value, (whole_digits + 7).min(17));
        write!(text, "{short:?} ").expect("a string takes any write");
    }
    out.serialize_str(&text.replace(".0 ", " "))
}

pub(crate) fn pack_values<S: Serializer>(values: &[f64], out: S) -> Result<S::Ok, S::Error> {
    pack(values.iter().copied(), out)
}

pub(crate) fn pack_points<S: Serializer, const N: usize>(points: &[[f64; N]], out: S) -> Result<S::Ok, S::Error> {
    pack_values(points.as_flattened(), out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short_at_every_scale() {
        let cases = [(0.430_000_1, "0.43"), (-0.0, "0"), (12_345.6, "12346"), (1.2e-7, "1.2e-7"), (f64::NAN, "NaN")];
        for (value, text) in cases {
            assert_eq!(number(value), text);
        }
        assert_eq!(number(f64::NEG_INFINITY), "-inf");
    }
}
