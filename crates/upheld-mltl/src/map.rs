//! R2U2's `.map` files, which say what column of a trace each signal is.

use crate::{Error, Fault};

const MOST_ITEMS: usize = 1 << 16;

/// Reads lines such as `speed:0` and `wheels[0..3]:1`. A name's last line counts.
pub fn parse_map(name: &str, text: &str) -> Result<Vec<(String, usize)>, Error> {
    let text = text.trim_start_matches('\u{feff}');
    let (mut places, mut at) = (std::collections::BTreeMap::new(), 0);
    for line in text.split_inclusive('\n') {
        if !line.trim().is_empty() {
            let expected = || Fault(at, "expected a signal and its column, as in `speed:0`".into()).located(name, text);
            places.extend(signals(line).ok_or_else(expected)?);
        }
        at += line.len();
    }
    Ok(places.into_iter().collect())
}

fn signals(line: &str) -> Option<Vec<(String, usize)>> {
    let (signal, column) = line.split_once(':')?;
    let (signal, column) = (signal.trim(), column.trim().parse::<u32>().ok()? as usize);
    let Some((start, last)) = signal.split_once("..") else { return Some(vec![(signal.to_owned(), column)]) };
    let (array, first) = start.split_once('[')?;
    let (first, last): (usize, usize) = (first.parse().ok()?, last.strip_suffix(']')?.parse().ok()?);
    let items = (first..=last).map(|index| format!("{array}[{index}]"));
    (last.checked_sub(first)? < MOST_ITEMS).then(|| items.zip(column..).collect())
}
