//! The shapes that lines of JSON have had. A line like an earlier one is read with no look at its keys.
//!
//! A shape is the text between a line's values. Shapes that begin alike share a branch of one tree.

use std::ops::Range;

use wide::u8x16;

use super::nested::value_length;

const LANES: usize = 16;
const MOST_BRANCHES: usize = 32;
const MOST_BYTES: usize = 4 << 20;

/// The number of a value's column, if that is wanted, and where the value lies in its line.
pub(super) type Found = (Option<usize>, Range<usize>);

struct Branch {
    text: Box<[u8]>,
    /// The first bytes of the text, and a bit for each.
    head: (u8x16, u32),
    /// The column of the value that follows, and the fork after that. `None` at the end of the line.
    next: Option<(Option<usize>, usize)>,
}

pub(super) struct Shapes {
    forks: Vec<Vec<Branch>>,
    bytes: usize,
}

impl Default for Shapes {
    fn default() -> Self {
        Self { forks: vec![Vec::new()], bytes: 0 }
    }
}

impl Branch {
    fn new(text: &[u8], next: Option<(Option<usize>, usize)>) -> Self {
        let head = u8x16::from_array(std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)));
        Self { text: text.into(), head: (head, (1 << text.len().min(LANES)) - 1), next }
    }

    /// Whether `rest` begins with this, and goes on as it does. `left` of its bytes are in the line.
    #[inline(always)]
    fn begins(&self, rest: &[u8], left: usize) -> bool {
        let ((head, bits), length) = (self.head, self.text.len());
        let (Some(start), Some(&after)) = (rest.first_chunk(), rest.get(length)) else { return false };
        u8x16::from_array(*start).simd_eq(head).to_bitmask() & bits == bits
            && (length <= LANES || rest[LANES..length] == self.text[LANES..])
            && if self.next.is_some() { after > b' ' && after != b'{' } else { length == left }
    }
}

impl Shapes {
    /// Visits the values that have a column in the line of `length` bytes that `text` begins with.
    ///
    /// It gives `None`, at any point, if the line has a new shape, or if too few bytes follow it to read whole vectors.
    #[inline(never)]
    pub fn follow(&self, text: &[u8], length: usize, mut visit: impl FnMut(usize, Range<usize>)) -> Option<()> {
        let (forks, mut fork, mut at) = (&self.forks[..], 0, 0);
        loop {
            let left = length.checked_sub(at)?;
            let branch = forks[fork].iter().find(|branch| branch.begins(&text[at..], left))?;
            let Some((column, next)) = branch.next else { return Some(()) };
            let start = at + branch.text.len();
            (fork, at) = (next, start + value_length(&text[start..])?);
            if let Some(column) = column {
                visit(column, start..at);
            }
        }
    }

    /// `values` holds every value of the line that is not an object, in order.
    pub fn learn(&mut self, line: &[u8], values: &[Found]) {
        let (mut fork, mut at) = (0, 0);
        for value in values.iter().map(Some).chain([None]) {
            let text = &line[at..value.map_or(line.len(), |(_, place)| place.start)];
            let is_same = |branch: &&Branch| *branch.text == *text && branch.next.is_some() == value.is_some();
            let next = match self.forks[fork].iter().find(is_same) {
                Some(branch) => branch.next,
                None if self.forks[fork].len() == MOST_BRANCHES || self.bytes > MOST_BYTES => return,
                None => {
                    let next = value.map(|(column, _)| (*column, self.forks.len()));
                    self.bytes += text.len() + 5 * size_of::<Branch>();
                    self.forks[fork].push(Branch::new(text, next));
                    self.forks.push(Vec::new());
                    next
                }
            };
            let Some(((_, next), (_, place))) = next.zip(value) else { return };
            (fork, at) = (next, place.end);
        }
    }
}
