//! Keeping a page under 5 MB, however long the run: each kind of picture shares a budget.
//!
//! Pictures in folded sections get a smaller share than those that the reader sees first.

use crate::thinning::spread;
use crate::{Band, Block, Document, Finding, Findings, Series, Status, Stretch, Thinner};

const FINDINGS: usize = 6_000;
const POINTS: usize = 90_000;
const STRETCHES: usize = 16_000;
const CELLS: usize = 100_000;
const VERTICES: usize = 24_000;

pub fn fitted(document: &Document) -> Document {
    let mut document = document.clone();
    document.sections.retain(|section| !section.text_only);
    let mut lists = vec![];
    let (mut series, mut bands, mut lanes, mut maps, mut scenes) = (vec![], vec![], vec![], vec![], vec![]);
    for section in &mut document.sections {
        let weight = if section.folded { 1 } else { 8 };
        for block in &mut section.blocks {
            match block {
                Block::Findings(list) => lists.push((list.items.len(), weight, list)),
                Block::Chart(chart) => {
                    series.extend(chart.series.iter_mut().map(|line| (line.points.len(), weight, line)));
                    bands.extend(chart.bands.iter_mut().map(|band| (band.points.len(), weight, band)));
                    lanes.push((chart.shades.len(), weight, &mut chart.shades));
                }
                Block::Lanes(rows) => {
                    lanes.extend(rows.lanes.iter_mut().map(|lane| (lane.stretches.len(), weight, &mut lane.stretches)));
                }
                Block::HeatMap(map) => {
                    maps.push((map.frames.iter().map(|frame| frame.values.len() + 4).sum(), weight, &mut map.frames));
                }
                Block::Animation(scene) => {
                    let shapes = scene.frames.iter().flat_map(|frame| &frame.shapes);
                    scenes.push((shapes.map(|shape| shape.points.len() + 2).sum(), weight, &mut scene.frames));
                }
                _ => {}
            }
        }
    }
    share(FINDINGS, lists, |list, _, most| shorten(list, most));
    share(POINTS, series, |line, _, most| thin_series(line, most));
    share(POINTS / 6, bands, |band, _, most| thin_band(band, most));
    share(STRETCHES, lanes, |stretches, _, most| _ = Stretch::condense(stretches, most));
    share(CELLS, maps, |frames, size, most| spread(frames, frames.len() * most / size));
    share(VERTICES, scenes, |frames, size, most| spread(frames, frames.len() * most / size));
    document
}

/// Shrinks each `(size, weight, item)` that is over its share. What small items leave goes to the larger ones.
fn share<T>(mut budget: usize, mut items: Vec<(usize, usize, T)>, shrink: impl Fn(T, usize, usize)) {
    items.sort_by_key(|(size, weight, _)| size / weight);
    let mut weights: usize = items.iter().map(|(_, weight, _)| weight).sum();
    for (size, weight, item) in items {
        let most = budget * weight / weights;
        if size > most {
            shrink(item, size, most);
        }
        budget -= size.min(most);
        weights -= weight;
    }
}

fn thin_series(series: &mut Series, most: usize) {
    let mut thinner = Thinner::new(most);
    series.points.iter().for_each(|[x, y]| thinner.push(*x, *y));
    series.points = thinner.finish();
}

fn thin_band(band: &mut Band, most: usize) {
    let widest = |a: [f64; 3], b: [f64; 3]| [a[0], a[1].min(b[1]), a[2].max(b[2])];
    let groups = band.points.chunks(band.points.len().div_ceil(most.max(8)));
    band.points =
        groups.filter_map(|group| group.iter().copied().reduce(widest)).chain(band.points.last().copied()).collect();
}

/// Only upheld findings with no caveat are dropped.
fn shorten(list: &mut Findings, most: usize) {
    let kept = list
        .items
        .iter()
        .take_while(|finding| finding.status != Status::Upheld || finding.has_caveat)
        .count()
        .max(most);
    let dropped = list.items.split_off(kept).len();
    list.items.extend((dropped > 0).then(|| Finding::new(format!("{dropped} more"), Status::Upheld, "")));
}
