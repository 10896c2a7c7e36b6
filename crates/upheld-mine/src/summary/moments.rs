//! The first four moments of a signal's samples.

use serde::{Deserialize, Serialize};

/// The Jarque–Bera statistic that Gaussian samples exceed with probability 5%.
const JARQUE_BERA_CRITICAL: f64 = 5.99;
/// With fewer samples the test has too little power.
const MIN_TESTED_SAMPLES: f64 = 100.0;

/// Power sums of the samples' offsets from the first, which avoids cancellation where the mean is large.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    origin: f64,
    sums: [f64; 5],
}

impl Moments {
    #[inline]
    pub fn add(&mut self, value: f64) {
        if self.sums[0] == 0.0 {
            self.origin = value;
        }
        let offset = value - self.origin;
        let square = offset * offset;
        let powers = [1.0, offset, square, square * offset, square * square];
        self.sums = std::array::from_fn(|power| self.sums[power] + powers[power]);
    }

    /// The power sums about another origin, by the binomial theorem.
    fn shift_sums(self, origin: f64) -> [f64; 5] {
        let [n, s1, s2, s3, s4] = self.sums;
        let d = self.origin - origin;
        [
            n,
            s1 + d * n,
            s2 + d * (2.0 * s1 + d * n),
            s3 + d * (3.0 * s2 + d * (3.0 * s1 + d * n)),
            s4 + d * (4.0 * s3 + d * (6.0 * s2 + d * (4.0 * s1 + d * n))),
        ]
    }

    pub fn merge(self, other: Self) -> Self {
        let other_sums = other.shift_sums(self.origin);
        Self { sums: std::array::from_fn(|power| self.sums[power] + other_sums[power]), ..self }
    }

    pub fn is_finite(self) -> bool {
        self.sums[0] > 0.0 && self.sums.iter().all(|sum| sum.is_finite())
    }

    pub fn mean(self) -> f64 {
        self.origin + self.sums[1] / self.sums[0]
    }

    pub fn variance(self) -> f64 {
        (self.shift_sums(self.mean())[2] / self.sums[0]).max(0.0)
    }

    pub fn is_gaussian(self) -> bool {
        let count = self.sums[0];
        let [_, _, variance, third, fourth] = self.shift_sums(self.mean()).map(|sum| sum / count);
        let skewness = third / variance.powf(1.5);
        let excess_kurtosis = fourth / variance.powi(2) - 3.0;
        count >= MIN_TESTED_SAMPLES
            && count / 6.0 * (skewness.powi(2) + excess_kurtosis.powi(2) / 4.0) < JARQUE_BERA_CRITICAL
    }
}
