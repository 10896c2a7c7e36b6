//! Which files are the parts of one split bag.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use upheld_signal::{SECOND, Time, natural_order};

use crate::Result;
use crate::bag::log_span;
use crate::discovery::list_visible_names;
use crate::input::{Input, extension};

pub(crate) const BAG_EXTENSIONS: [&str; 3] = ["mcap", "db3", "bag"];

/// rosbag2's `3_walk_2027_01_15-08_00_00.mcap`, ROS 1's `walk_2027-01-15-08-00-00_3.bag`, and `walk_3.mcap`.
static PART_PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"^(?<index>\d+)_(?<prefix>.*)(?<timestamp>\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d)\.(mcap|db3)",
        r"^(?<prefix>.*)(?<timestamp>\d{4}(-\d\d){5})_(?<index>\d+)\.bag",
        r"^(?<prefix>.*)_(?<index>\d+)\.[^_]*$",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

struct PartName<'a> {
    name: &'a str,
    /// What all parts of a bag share: the prefix, the extension, and whether they have a timestamp.
    series: (&'a str, String, bool),
    timestamp: Option<&'a str>,
    index: u32,
}

impl<'a> PartName<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let extension = Some(extension(name)).filter(|extension| BAG_EXTENSIONS.contains(&extension.as_str()))?;
        let groups = PART_PATTERNS.iter().find_map(|pattern| pattern.captures(name))?;
        let timestamp = groups.name("timestamp").map(|group| group.as_str());
        let series = (groups.name("prefix")?.as_str(), extension, timestamp.is_some());
        Some(Self { name, series, timestamp, index: groups["index"].parse().ok()? })
    }
}

/// Compares the log times of neighbouring parts, and reads each file once.
struct SpanReader<'a> {
    directory: &'a Path,
    cached: Option<(&'a str, Option<(Time, Time)>)>,
}

impl<'a> SpanReader<'a> {
    fn read_span(&mut self, name: &'a str) -> Option<(Time, Time)> {
        let span = match self.cached {
            Some((cached_name, span)) if cached_name == name => span,
            _ => Input::new(&self.directory.join(name)).ok().and_then(log_span),
        };
        self.cached = Some((name, span));
        span
    }

    /// Whether `next` belongs to the bag that `previous` does.
    fn is_continuation(&mut self, previous: &PartName<'a>, next: &PartName<'a>, directory_name: &str) -> bool {
        let (prefix, extension, has_timestamp) = &next.series;
        let Some(distance @ 1..) = next.index.checked_sub(previous.index) else { return false };
        // Separate runs are often numbered too, so without a timestamp the name must be one that a recorder gives.
        let is_default_name = extension == "bag" || *prefix == directory_name || prefix.starts_with("rosbag2_");
        if !has_timestamp && (distance > 1 || !is_default_name) {
            return false;
        }
        // Only rosbag2 writes such names, and its snapshots may be any time apart.
        if *has_timestamp && extension != "bag" {
            return true;
        }
        match (self.read_span(previous.name), self.read_span(next.name)) {
            (Some((start, end)), Some((next_start, _))) => {
                let half_length = (end - start) / 2;
                let max_gap = if *has_timestamp { half_length.saturating_mul(2 * Time::from(distance) - 1) } else { 0 };
                next_start > start + half_length && next_start.abs_diff(end) <= max_gap.max(SECOND) as u64
            }
            // The part that was open at a crash may hold nothing.
            (Some(_), None) => *has_timestamp || *prefix == directory_name || next.name.ends_with(".active"),
            (None, _) => *has_timestamp || [previous, next].iter().all(|part| self.has_no_content(part.name)),
        }
    }

    /// A file in a remote listing has only its name, and is joined until it has been fetched.
    fn has_no_content(&self, name: &str) -> bool {
        self.directory.join(name).metadata().is_ok_and(|metadata| metadata.len() == 0)
    }
}

/// The parts of each split bag among the files `names` of `directory`, with a path for each part that is missing.
pub(crate) fn group_parts<'a>(directory: &'a Path, names: impl Iterator<Item = &'a str>) -> Vec<Vec<PathBuf>> {
    let mut all_series = BTreeMap::<_, Vec<PartName>>::new();
    names.filter_map(PartName::parse).for_each(|part| all_series.entry(part.series.clone()).or_default().push(part));
    let real_path = directory.join(".").canonicalize().unwrap_or_default();
    let directory_name = real_path.file_name().unwrap_or_default().to_string_lossy();
    let (mut bags, mut spans) = (Vec::new(), SpanReader { directory, cached: None });
    for mut parts in all_series.into_values() {
        // A timestamp is local time and may step back, so it orders only the parts of several bags with one prefix.
        let has_several_bags = parts.iter().map(|part| part.index).collect::<HashSet<_>>().len() < parts.len();
        parts.sort_by_key(|part| (part.timestamp.filter(|_| has_several_bags), part.index));
        for bag in parts.chunk_by(|previous, next| spans.is_continuation(previous, next, &directory_name)) {
            let mut paths = vec![directory.join(bag[0].name)];
            for (previous, next) in bag.iter().zip(&bag[1..]) {
                let missing_index = Some(previous.index + 1).filter(|index| *index < next.index);
                paths.extend(missing_index.map(|index| directory.join(format!("part {index}"))));
                paths.push(directory.join(next.name));
            }
            bags.extend((paths.len() > 1).then_some(paths));
        }
    }
    bags
}

/// The split bags among files that were named one by one, as by a shell's `*.bag`.
///
/// Only parts with a recorder's timestamp in their names are joined. A part that is absent from the directory is a loss,
/// and one that is only not named divides the bag.
pub fn join_split_parts<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Vec<Vec<PathBuf>> {
    let mut directories = BTreeMap::<&Path, Vec<&str>>::new();
    for path in paths {
        let name = path.file_name().and_then(|name| name.to_str());
        let name = name.filter(|name| PartName::parse(name).is_some_and(|part| part.timestamp.is_some()));
        directories.entry(path.parent().unwrap_or(path)).or_default().extend(name);
    }
    let bags = directories.into_iter().flat_map(|(directory, names)| group_parts(directory, names.into_iter()));
    let split_at_missing_parts = |parts: Vec<PathBuf>| {
        if parts.iter().all(|part| part.exists()) || is_whole_sequence(&parts) {
            return vec![parts];
        }
        let sequences = parts.split(|part| !part.exists()).filter(|sequence| sequence.len() > 1);
        sequences.map(<[PathBuf]>::to_vec).collect::<Vec<_>>()
    };
    bags.flat_map(split_at_missing_parts).collect()
}

/// Whether the directory of `parts` holds no other part between the first and the last.
fn is_whole_sequence(parts: &[PathBuf]) -> bool {
    let directory = parts[0].parent().unwrap_or(&parts[0]);
    let names = list_visible_names(&Path::new(".").join(directory)).unwrap_or_default();
    let bags = group_parts(directory, names.iter().map(String::as_str));
    bags.iter().any(|bag| bag.windows(parts.len()).any(|window| window == parts))
}

/// The parts of a rosbag2 directory. Only their names are taken from `metadata.yaml`, since the rest can be wrong.
pub(crate) fn read_listed_parts(directory: &Path) -> Result<Option<Vec<PathBuf>>> {
    let metadata = String::from_utf8_lossy(&fs::read(directory.join("metadata.yaml")).unwrap_or_default()).into_owned();
    if !metadata.contains("rosbag2_bagfile_information") {
        return Ok(None);
    }
    let list = metadata.split_once("relative_file_paths:").map_or("", |(_, list)| list.trim_start());
    let paths: Vec<_> = match list.strip_prefix('[').and_then(|list| list.split_once(']')) {
        Some((inside, _)) => inside.split_terminator(',').collect(),
        None => list.lines().map_while(|line| line.trim().strip_prefix("- ")).collect(),
    };
    let listed = paths.iter().filter_map(|path| path.trim().trim_matches(['"', '\'']).rsplit(['/', '\\']).next());
    let unpacked = |name: &str| name.trim_end_matches(".zstd").to_owned();
    let mut present = list_visible_names(directory)?;
    present.retain(|name| ["mcap", "db3"].contains(&extension(name).as_str()));
    // Playing a compressed bag leaves each part unpacked beside it.
    present.dedup_by_key(|name| unpacked(name));
    let stored = |name: &str| present.iter().find(|file| unpacked(file) == unpacked(name));
    let listed: Vec<_> = listed.collect();
    let mut names: Vec<&str> = listed.iter().map(|name| stored(name).map_or(*name, String::as_str)).collect();
    if listed.iter().all(|name| stored(name).is_none()) && present.len() >= listed.len() {
        // The files were renamed.
        names = present.iter().map(String::as_str).collect();
    } else if let Some(first) = names.first().copied().and_then(PartName::parse) {
        let unlisted =
            present.iter().filter(|name| PartName::parse(name).is_some_and(|part| part.series == first.series));
        names.extend(unlisted.map(String::as_str));
        names.sort_by(|a, b| natural_order(a, b));
        names.dedup();
    }
    Ok((!names.is_empty()).then(|| names.iter().map(|name| directory.join(name)).collect()))
}
