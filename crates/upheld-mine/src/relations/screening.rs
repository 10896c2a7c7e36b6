//! Estimates correlations from SimHash signatures: the signs of a CountSketch of each column.
//!
//! The fraction of bits in which two signatures differ is about the angle between the columns over π.

use std::cmp::Reverse;

const WORD_COUNT: usize = 4;
const BIT_COUNT: usize = 64 * WORD_COUNT;
/// Locality-sensitive hashing sorts by this many rotations of the signature.
const BAND_COUNT: usize = 16;
const NEIGHBOUR_COUNT: usize = 4;

#[derive(Clone, Copy)]
pub struct Signature([u64; WORD_COUNT]);

/// The bucket and sign of each row. The generator has a fixed seed, so that mining is deterministic.
pub struct Projection(Vec<(u8, f32)>);

impl Projection {
    pub fn new(row_count: usize) -> Self {
        let mut generator = fastrand::Rng::with_seed(0);
        let mut buckets: Vec<u8> = (0..row_count).map(|row| row as u8).collect();
        generator.shuffle(&mut buckets);
        Self(buckets.into_iter().map(|bucket| (bucket, if generator.bool() { 1.0 } else { -1.0 })).collect())
    }

    pub fn compute_signature(&self, values: &[f32]) -> Signature {
        let mut sums = [0.0_f32; BIT_COUNT];
        for (&(bucket, sign), value) in self.0.iter().zip(values) {
            sums[usize::from(bucket)] += sign * value;
        }
        // With fewer rows than bits, the empty buckets repeat the others.
        let is_positive = |bit: usize| sums[bit % values.len().clamp(1, BIT_COUNT)] > 0.0;
        Signature(std::array::from_fn(|word| {
            (0..64).fold(0, |bits, bit| bits << 1 | u64::from(is_positive(64 * word + bit)))
        }))
    }
}

impl Signature {
    /// Grows with the magnitude of the correlation, whatever its sign.
    fn compute_similarity(&self, other: &Self) -> u32 {
        let distance: u32 = self.0.iter().zip(&other.0).map(|(a, b)| (a ^ b).count_ones()).sum();
        distance.abs_diff(BIT_COUNT as u32 / 2)
    }

    /// 64 consecutive bits, complemented if need be so that a column and its negation have the same key.
    fn get_band_key(&self, band: usize) -> u64 {
        let key = self.0[band % WORD_COUNT].rotate_left((band / WORD_COUNT * 16) as u32);
        key.min(!key)
    }
}

/// The `count` of `candidates` whose signatures are most similar to `query`, in ascending order of index.
pub fn find_most_similar(
    signatures: &[Signature],
    query: &Signature,
    candidates: impl Iterator<Item = usize>,
    count: usize,
) -> Vec<usize> {
    take_best(candidates.map(|index| (signatures[index].compute_similarity(query), index)).collect(), count)
}

/// The `count` of `candidates` that have the most similar neighbours, in O(n log n).
pub fn find_most_correlated(
    signatures: &[Signature],
    candidates: impl Iterator<Item = usize>,
    count: usize,
) -> Vec<usize> {
    let mut similarities = vec![0; signatures.len()];
    let mut order = Vec::from_iter(0..signatures.len());
    for band in 0..BAND_COUNT {
        order.sort_by_cached_key(|&index| signatures[index].get_band_key(band));
        for (position, &index) in order.iter().enumerate() {
            for &other in order[position + 1..].iter().take(NEIGHBOUR_COUNT) {
                let similarity = signatures[index].compute_similarity(&signatures[other]);
                similarities[index] = similarity.max(similarities[index]);
                similarities[other] = similarity.max(similarities[other]);
            }
        }
    }
    take_best(candidates.map(|index| (similarities[index], index)).collect(), count)
}

fn take_best(mut scored: Vec<(u32, usize)>, count: usize) -> Vec<usize> {
    if scored.len() > count {
        scored.select_nth_unstable_by_key(count, |&(score, index)| (Reverse(score), index));
    }
    let mut indices: Vec<_> = scored.into_iter().take(count).map(|(_, index)| index).collect();
    indices.sort_unstable();
    indices
}
