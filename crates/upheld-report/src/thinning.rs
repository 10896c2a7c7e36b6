//! Keeping a long signal's shape in a bounded number of points.

/// Takes points in rising `x`, and keeps at most about `capacity` of them.
///
/// It cuts `x` into equal slices, which widen as points arrive. Of each slice it keeps the lowest, the highest and the
/// last point, and one that is not finite. So a spike or a NaN of one sample survives, at its true place.
#[derive(Clone, Debug)]
pub struct Thinner {
    capacity: usize,
    /// The width of a slice, or zero while every point is kept.
    width: f64,
    points: Vec<[f64; 2]>,
    /// The end of the last point's slice, and the lowest and highest value lately seen in it.
    open: [f64; 3],
    /// The last point is no extreme, so the next of its slice may take its place.
    is_last_plain: bool,
}

const CLOSED: [f64; 3] = [f64::NEG_INFINITY, f64::INFINITY, f64::NEG_INFINITY];

impl Thinner {
    const KEPT_PER_SLICE: usize = 4;

    pub fn new(capacity: usize) -> Self {
        Self {
            capacity: capacity.max(4 * Self::KEPT_PER_SLICE),
            width: 0.0,
            points: Vec::new(),
            open: CLOSED,
            is_last_plain: false,
        }
    }

    #[inline]
    pub fn push(&mut self, x: f64, y: f64) {
        let [end, low, high] = self.open;
        let is_plain = x < end && low <= y && y <= high;
        if is_plain && self.is_last_plain {
            self.points.pop();
        } else if self.width > 0.0 && y.is_finite() {
            self.open = if x < end { [end, low.min(y), high.max(y)] } else { [self.slice_end(x), y, y] };
        }
        self.is_last_plain = is_plain;
        self.points.push([x, y]);
        if self.points.len() >= 4 * self.capacity {
            self.thin();
        }
    }

    pub fn finish(mut self) -> Vec<[f64; 2]> {
        if self.points.len() > self.capacity || self.width > 0.0 {
            self.thin();
        }
        self.points
    }

    fn thin(&mut self) {
        let (first, last) = (self.points[0], self.points[self.points.len() - 1]);
        // Powers of two make each slice a union of earlier ones, so thinning twice loses nothing more than once.
        let least = (last[0] - first[0]) / (self.capacity / Self::KEPT_PER_SLICE) as f64;
        self.width = least.max(1e-12).log2().ceil().exp2();
        let mut kept = vec![first];
        let mut rest = &self.points[1..];
        while let Some(&[x, _]) = rest.first() {
            let end = self.slice_end(x);
            let (slice, later) = rest.split_at(1 + rest[1..].iter().take_while(|point| point[0] < end).count());
            kept.extend(outline(slice));
            rest = later;
        }
        (self.points, self.is_last_plain) = (kept, false);
    }

    fn slice_end(&self, x: f64) -> f64 {
        let origin = self.points[0][0];
        (origin + (((x - origin) / self.width).floor() + 1.0) * self.width).max(x.next_up())
    }
}

fn outline(slice: &[[f64; 2]]) -> impl Iterator<Item = [f64; 2]> {
    let last = slice.len() - 1;
    let (mut low, mut high, mut odd) = ((f64::INFINITY, last), (f64::NEG_INFINITY, last), last);
    for (index, &[_, y]) in slice.iter().enumerate() {
        if !y.is_finite() {
            odd = odd.min(index);
            continue;
        }
        low = if y < low.0 { (y, index) } else { low };
        high = if y > high.0 { (y, index) } else { high };
    }
    let mut picks = [low.1, high.1, odd, last];
    picks.sort_unstable();
    (0..picks.len()).filter(move |&at| at == 0 || picks[at] != picks[at - 1]).map(move |at| slice[picks[at]])
}

/// At most `most` of `items`, evenly spread, with the first and the last.
pub(crate) fn spread<T>(items: &mut Vec<T>, most: usize) {
    let (last, mut index) = (items.len().saturating_sub(1), 0..);
    let stride = last.div_ceil(most.max(2) - 1).max(1);
    items.retain(|_| index.next().is_some_and(|index| index % stride == 0 || index == last));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spike_a_dip_and_a_nan_of_one_sample_survive() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20 {
            let length = random.usize(3_000..60_000);
            let odd = [9.0, -9.0, f64::NAN].map(|value| (random.usize(..length), value));
            let mut thinner = Thinner::new(200);
            for row in 0..length {
                let value = odd.iter().find(|(at, _)| *at == row).map_or(random.f64(), |(_, value)| *value);
                thinner.push(row as f64 / 1000.0, value);
            }
            let points = thinner.finish();
            assert!(points.len() <= 205 && points.is_sorted_by_key(|point| point[0]));
            for (row, value) in odd {
                assert!(points.iter().any(|[x, y]| *x == row as f64 / 1000.0 && y.total_cmp(&value).is_eq()));
            }
        }
    }
}
