//! A recursive walk through each topic's type, which finds its scalars and its structures.

use std::collections::{HashMap, HashSet};

use upheld_signal::{Field, Kind, Timebase, Topic, Type};
use upheld_spec::short_type;
use upheld_spec::syntax::Expr;

use super::planner::{FieldPath, Planner};
use super::structures::Shape;
use super::survey::MAX_KEYS;
use super::{Feature, RATE_WINDOW, Role};
use crate::names::{NameWords, join_names};
use crate::numbers::build_duration_literal;

/// An array up to this length is a few separate signals, such as three axes or eight motors.
const MAX_SEPARATE_ITEMS: usize = 8;
const MAX_DEPTH: usize = 8;
/// Message types in which the middleware and the logger describe themselves.
const HOUSEKEEPING_TYPES: &[&str] = &["ParameterEvent", "WriteSplitEvent", "ReadSplitEvent", "TopicStatistics"];

pub fn find_field<'a>(record: &'a Type, name: &str) -> Option<&'a Type> {
    let Type::Record { fields, .. } = record else { return None };
    fields.iter().find(|field| field.name == name).map(|field| &field.layout)
}

fn get_scalar_kind(data_type: &Type) -> Option<Kind> {
    match *data_type {
        Type::Scalar(kind) | Type::Cell(kind) | Type::Record { kind: Some(kind), .. } => Some(kind),
        _ => None,
    }
}

fn get_item_kind(data_type: &Type) -> Option<Kind> {
    if let Type::Array { item, .. } = data_type { get_scalar_kind(item) } else { None }
}

/// The array that a table's column is also an item of, as `ranges7` is of `ranges`.
fn find_parent_array<'a>(column: &Field, arrays: &HashSet<&'a str>) -> Option<&'a str> {
    let stem = column.name.trim_end_matches(']').trim_end_matches(|c: char| c.is_ascii_digit());
    let array = arrays.get(stem.trim_end_matches(['[', '.', '_'])).copied();
    array.filter(|_| stem != column.name && matches!(column.layout, Type::Cell(_)))
}

fn is_counter_name(field: &str) -> bool {
    const CLOCKS: &[&str] =
        &["t", "time", "%time", "timeus", "timems", "time_us", "time_usec", "time_ms", "time_boot_ms"];
    let field = field.to_lowercase();
    let last_word = field.rsplit(['.', '_']).next().unwrap_or_default();
    CLOCKS.contains(&&*field)
        || field.contains("timestamp")
        || field.starts_with("time_utc")
        || ["seq", "sequence", "stamp"].contains(&last_word)
}

/// `None` for a table's rows. A flight log's `IMU[1]` is an index into the instances of `IMU`.
fn build_topic_expr(topic: &str) -> Option<Expr> {
    let instance = topic.strip_suffix(']').and_then(|rest| rest.split_once('['));
    match instance.and_then(|(name, index)| Some((name, index.parse().ok()?))) {
        Some((name, index)) => Some(Expr::name(name).item(index)),
        None => (!topic.is_empty()).then(|| Expr::name(topic)),
    }
}

impl Planner<'_> {
    pub(super) fn add_topic(&mut self, topic: &Topic) {
        self.topic.clone_from(&topic.name);
        let path = FieldPath {
            expr: build_topic_expr(&topic.name),
            text: topic.name.clone(),
            name: join_names("", &topic.name),
        };
        match (short_type(&topic.type_name), &topic.layout) {
            (name, _) if HOUSEKEEPING_TYPES.contains(&name) => self.skip_path(&path),
            ("Log", Ok(_)) => {
                self.add_scalar(&path.field("level"), "level", Kind::Int);
                self.skip_path(&path.field("msg"));
            }
            (_, Ok(data_type)) => {
                self.add_timing(&path, data_type);
                self.add_value(&path, "", data_type, 0);
            }
            (_, Err(_)) => {
                self.add_timing(&path, &Type::Scalar(Kind::Bool));
                self.skip_path(&path.field("*"));
            }
        }
        self.comparable.end_record();
    }

    fn add_timing(&mut self, path: &FieldPath, data_type: &Type) {
        // A table's rows have no name, so its first column stands for them.
        let (name, path) = match data_type {
            Type::Record { fields, .. } if path.text.is_empty() => {
                let Some(first) = fields.iter().find(|field| self.search.includes(&field.name)) else { return };
                ("rows".to_owned(), path.field(&first.name))
            }
            _ => (path.name.clone(), path.clone()),
        };
        if self.catalogue.timebase == Timebase::Nanoseconds {
            let rate = Expr::call("rate", [path.to_expr(), build_duration_literal(Timebase::Nanoseconds, RATE_WINDOW)]);
            self.add_signal(&[&path], name.clone(), path.to_expr(), Role::Arrivals);
            self.add_signal(&[&path], join_names(&name, "rate"), rate, Role::Rate);
        }
    }

    pub(super) fn add_scalar(&mut self, path: &FieldPath, field: &str, kind: Kind) {
        if kind == Kind::Complex {
            return self.skip_path(path);
        }
        if !self.accept_path(path) {
            return;
        }
        if kind == Kind::Stamp || (kind != Kind::Text && is_counter_name(field)) {
            return self.add_signal(&[path], path.name.clone(), path.to_expr(), Role::Counter);
        }
        self.add_signal(&[path], path.name.clone(), path.to_expr(), Role::Field);
        if kind.is_float() && NameWords::new("", field).is_heading() {
            self.add_signal(&[path], path.name.clone(), path.to_expr().apply("unwrap"), Role::UnwrappedAngle);
        }
        if self.fleet.is_none() && (kind.is_float() || kind == Kind::Int) {
            self.comparable.add_scalar(&self.topic, path, kind);
        }
    }

    fn add_value(&mut self, path: &FieldPath, field: &str, data_type: &Type, depth: usize) {
        match (get_scalar_kind(data_type), data_type) {
            _ if depth > MAX_DEPTH => self.skip_path(path),
            (Some(kind), _) => self.add_scalar(path, field, kind),
            (_, Type::Record { type_name, .. }) if short_type(type_name) == "Quaternion" => {
                self.add_structure(path, None, Shape::Quaternion, Kind::Float64);
            }
            (_, Type::Record { fields, .. }) => self.add_record(path, data_type, fields, depth),
            (_, Type::Array { item, shape }) => match get_scalar_kind(item) {
                Some(Kind::Text | Kind::Stamp | Kind::Duration) => self.skip_path(path),
                Some(kind) => self.add_array(path, field, shape, kind),
                None => self.add_record_array(path, item, depth),
            },
            _ => self.skip_path(path),
        }
    }

    fn add_record(&mut self, path: &FieldPath, record: &Type, fields: &[Field], depth: usize) {
        let type_name = if let Type::Record { type_name, .. } = record { short_type(type_name) } else { "" };
        let has_names = find_field(record, "name").and_then(get_item_kind) == Some(Kind::Text);
        let joints = has_names.then(|| self.survey.request(path.field("name").to_expr())).flatten();
        let joints = joints.map(|preview| preview.keys).filter(|joints| (1..=MAX_KEYS).contains(&joints.len()));
        let arrays = fields.iter().filter(|field| matches!(field.layout, Type::Array { .. }));
        let arrays: HashSet<_> = arrays.map(|field| &*field.name).collect();
        let mut column_counts = HashMap::<_, usize>::new();
        for array in fields.iter().filter_map(|field| find_parent_array(field, &arrays)) {
            *column_counts.entry(array).or_default() += 1;
        }
        for field in fields.iter().filter(|field| !field.name.starts_with('_')) {
            let inner = path.field(&field.name);
            match (type_name, &*field.name, get_item_kind(&field.layout).filter(|kind| *kind != Kind::Text)) {
                (_, "data", _) if type_name.contains("Image") => self.skip_path(&inner),
                ("PointCloud2", "data" | "fields" | "row_step", _) => {}
                ("PointCloud2", name, Some(kind)) => self.add_point_field(&inner, name, kind),
                ("LaserScan", "ranges", Some(kind)) => self.add_structure(&inner, None, Shape::Scan, kind),
                ("LaserScan", "intensities", Some(kind)) => self.add_structure(&inner, None, Shape::Unordered, kind),
                ("OccupancyGrid", "data", Some(kind)) => {
                    let size = ["height", "width"].map(|side| path.field("info").field(side).to_expr());
                    self.add_reshaped(&inner, size, kind);
                }
                (_, "layout", _) if type_name.ends_with("MultiArray") => {}
                (_, "data", Some(kind)) if type_name.ends_with("MultiArray") => self.add_multi_array(path, kind),
                (_, "name", _) if joints.is_some() => {}
                (_, _, Some(kind)) if let Some(joints) = &joints => {
                    joints.iter().for_each(|joint| self.add_scalar(&inner.select("name", joint), &field.name, kind));
                    self.comparable.end_record();
                }
                // A table's numbered columns are mined separately if they are few, and else as one array.
                _ if find_parent_array(field, &arrays)
                    .is_some_and(|array| column_counts[array] > MAX_SEPARATE_ITEMS) => {}
                (_, name, Some(_)) if column_counts.get(name).is_some_and(|&count| count <= MAX_SEPARATE_ITEMS) => {}
                _ => self.add_value(&inner, &field.name, &field.layout, depth + 1),
            }
        }
        // The axes of one vector are not compared with each other.
        if depth > 0 && fields.iter().all(|field| ["x", "y", "z"].contains(&&*field.name)) {
            self.comparable.remove_siblings(path);
        }
    }

    /// One field of a point cloud. Packed colours and each point's own timestamp are not measurements.
    fn add_point_field(&mut self, path: &FieldPath, field: &str, kind: Kind) {
        if field == "x" {
            self.add_features(path, &path.to_expr(), &[Feature::Count]);
        }
        if is_counter_name(field) || ["rgb", "rgba"].contains(&field) {
            self.skip_path(path);
        } else {
            self.add_structure(path, None, Shape::Points, kind);
        }
    }

    fn add_reshaped(&mut self, path: &FieldPath, [rows, columns]: [Expr; 2], kind: Kind) {
        let matrix = Expr::call("reshape", [path.to_expr(), rows, columns]);
        if let Some(preview) = self.survey.request(matrix.clone()) {
            self.add_structure(path, Some(matrix), Shape::from_preview(&preview), kind);
        }
    }

    fn add_multi_array(&mut self, path: &FieldPath, kind: Kind) {
        let dimensions = path.field("layout").field("dim");
        let data = path.field("data");
        let sizes = self.survey.request(dimensions.all_items().field("size").to_expr());
        let Some((sizes, preview)) = sizes.zip(self.survey.request(data.to_expr())) else { return };
        match sizes.items[..] {
            [rows, columns] if rows * columns == preview.items.len() as f64 && !preview.is_ragged => {
                self.add_reshaped(&data, [0, 1].map(|axis| dimensions.item(axis).field("size").to_expr()), kind);
            }
            _ => self.add_array(&data, "data", &[], kind),
        }
    }

    fn add_array(&mut self, path: &FieldPath, field: &str, shape: &[usize], kind: Kind) {
        let is_real = kind != Kind::Complex;
        match *shape {
            [length @ (9 | 36)] if field.contains("covariance") => {
                let side = Expr::from(length.isqrt() as f64);
                let matrix = Expr::call("reshape", [path.to_expr(), side.clone(), side]);
                self.add_structure(path, Some(matrix), Shape::Covariance, kind);
            }
            [4] if field == "q" || field.starts_with("q_") || field.ends_with("_q") => {
                self.add_structure(path, None, Shape::Quaternion, kind);
            }
            [length] if length <= MAX_SEPARATE_ITEMS && is_real => self.add_items(path, field, length, kind),
            _ => match self.survey.request(path.to_expr()) {
                Some(preview) if preview.is_ragged && is_real => self.add_structure(path, None, Shape::Unordered, kind),
                Some(preview)
                    if preview.width.is_none()
                        && (1..=MAX_SEPARATE_ITEMS).contains(&preview.items.len())
                        && is_real =>
                {
                    self.add_features(path, &path.to_expr(), &[Feature::Len]);
                    self.add_items(path, field, preview.items.len(), kind);
                }
                Some(preview) => self.add_structure(path, None, Shape::from_preview(&preview), kind),
                None => {}
            },
        }
    }

    fn add_items(&mut self, path: &FieldPath, field: &str, length: usize, kind: Kind) {
        (0..length).for_each(|index| self.add_scalar(&path.item(index), field, kind));
    }

    /// Elements that have a name are mined separately. Of the others, each numeric field is one array.
    fn add_record_array(&mut self, path: &FieldPath, item: &Type, depth: usize) {
        let is_key = |key: &&str| find_field(item, key).and_then(get_scalar_kind) == Some(Kind::Text);
        let Some(key) = ["child_frame_id", "name"].into_iter().find(is_key) else {
            return self.add_columns(&path.all_items(), item, depth);
        };
        let keys = self.survey.request(path.all_items().field(key).to_expr()).unwrap_or_default().keys;
        let Type::Record { fields, .. } = item else { return };
        if !(1..=MAX_KEYS).contains(&keys.len()) {
            return self.skip_path(path);
        }
        let other_fields: Vec<Field> = fields.iter().filter(|field| field.name != key).cloned().collect();
        for value in &keys {
            let mut element = path.select(key, value);
            element.name = join_names(path.name.trim_end_matches("_transforms"), value);
            element.expr = Some(self.define_let(&element.name, element.to_expr()));
            self.add_timing(&element, item);
            self.add_record(&element, item, &other_fields, depth.max(MAX_DEPTH / 2));
            self.comparable.end_record();
        }
    }

    fn add_columns(&mut self, path: &FieldPath, item: &Type, depth: usize) {
        let Type::Record { fields, .. } = item else { return self.skip_path(path) };
        for field in fields.iter().filter(|field| !field.name.starts_with('_')) {
            let inner = path.field(&field.name);
            match get_scalar_kind(&field.layout) {
                _ if is_counter_name(&field.name) => self.skip_path(&inner),
                Some(kind) if kind.is_float() || kind == Kind::Int => {
                    self.add_structure(&inner, None, Shape::Column, kind)
                }
                None if depth < MAX_DEPTH && field.name != "orientation" => {
                    self.add_columns(&inner, &field.layout, depth + 1)
                }
                _ => self.skip_path(&inner),
            }
        }
    }
}
