//! The features to compute for each shape of array and matrix.

use upheld_signal::Kind;
use upheld_spec::syntax::Expr;

use super::Feature::{self, *};
use super::Role;
use super::planner::{FieldPath, Planner};
use super::survey::ArrayPreview;
use crate::names::join_names;

/// Linear algebra costs the cube of a matrix's side. Pooling brings a larger matrix under this limit.
const MAX_ALGEBRA_SIDE: usize = 256;
const MIN_POOLED_ITEMS: usize = 64;
/// The bin width of a mode in metres, as in the paper.
const METRE_BIN: f64 = 0.1;

pub enum Shape {
    Quaternion,
    Covariance,
    Scan,
    /// The distances between the robots of these names.
    Distances(Vec<String>),
    /// One field of each record in an array.
    Column,
    /// One field of a point cloud, whose message states its length.
    Points,
    /// Items whose indices mean nothing, as in a list of detections.
    Unordered,
    Array {
        length: usize,
        spread: f64,
    },
    Matrix {
        rows: usize,
        columns: usize,
        spread: f64,
        is_symmetric: bool,
    },
}

impl Shape {
    pub fn from_preview(preview: &ArrayPreview) -> Self {
        let length = preview.items.len();
        let spread = preview.spread();
        match preview.width.filter(|&columns| columns > 1 && columns < length) {
            Some(columns) => {
                Self::Matrix { rows: length / columns, columns, spread, is_symmetric: preview.is_symmetric() }
            }
            None => Self::Array { length, spread },
        }
    }

    fn is_poolable(&self) -> bool {
        match *self {
            Self::Scan => true,
            Self::Array { length, .. } => length >= MIN_POOLED_ITEMS,
            Self::Matrix { rows, columns, .. } => rows * columns >= MIN_POOLED_ITEMS,
            _ => false,
        }
    }
}

fn is_integer(kind: Kind) -> bool {
    matches!(kind, Kind::Int | Kind::Bool)
}

/// A power of ten, so that most runs of one robot choose the same. Integers need no bins.
fn choose_bin_width(kind: Kind, spread: f64) -> Option<f64> {
    (!is_integer(kind)).then(|| if spread > 0.0 { 10_f64.powf((spread / 10.0).log10().floor()) } else { METRE_BIN })
}

impl Planner<'_> {
    fn add_feature(&mut self, path: &FieldPath, structure: &Expr, feature: Feature, parameter: Option<f64>) {
        let role = Role::Feature { structure: structure.clone().into(), feature };
        let expr = feature.build_expression(structure.clone(), parameter);
        self.add_signal(&[path], join_names(&path.name, &feature.name()), expr, role);
    }

    pub(super) fn add_features(&mut self, path: &FieldPath, structure: &Expr, features: &[Feature]) {
        for &feature in features {
            self.add_feature(path, structure, feature, self.search.epsilon.filter(|_| feature.takes_tolerance()));
        }
    }

    /// `computed` is the structure, if it is not the field at `path` itself.
    pub(super) fn add_structure(&mut self, path: &FieldPath, mut computed: Option<Expr>, mut shape: Shape, kind: Kind) {
        if !self.accept_path(path) {
            return;
        }
        if let Some(pool) = self.search.pool.as_ref().filter(|_| shape.is_poolable() && kind != Kind::Complex) {
            let reducer = pool.reducer.as_deref().unwrap_or(if is_integer(kind) { "max" } else { "mean" });
            let input = computed.unwrap_or_else(|| path.to_expr());
            computed = Some(Expr::call("pool", [input, (pool.block as f64).into(), Expr::text(reducer)]));
            if let Shape::Matrix { rows, columns, .. } = &mut shape {
                *rows = rows.div_ceil(pool.block);
                *columns = columns.div_ceil(pool.block);
            }
        }
        let structure = &computed.map_or_else(|| path.to_expr(), |expr| self.define_let(&path.name, expr));
        self.add_shape_features(path, structure, &shape, kind);
        let size = match shape {
            Shape::Quaternion | Shape::Column | Shape::Points | Shape::Unordered => return,
            _ if kind == Kind::Complex => return,
            Shape::Array { length, .. } => Some((1, length)),
            Shape::Matrix { rows, columns, .. } => Some((rows, columns)),
            _ => None,
        };
        if is_integer(kind) && size.is_some() {
            self.add_features(path, structure, &[Zeros]);
        }
        if let (Some(size), None) = (size, &self.fleet) {
            self.comparable.add_array(&self.topic, path, structure, size);
        }
        let robots = if let Shape::Distances(robots) = shape { robots } else { Vec::new() };
        self.add_signal(&[path], path.name.clone(), structure.clone(), Role::Cells { robots });
    }

    fn add_shape_features(&mut self, path: &FieldPath, structure: &Expr, shape: &Shape, kind: Kind) {
        match *shape {
            Shape::Quaternion => {
                self.add_features(path, structure, &[IsUnit, Roll, Pitch]);
                let yaw = structure.clone().apply("yaw").apply("unwrap");
                self.add_signal(&[path], join_names(&path.name, "yaw"), yaw, Role::UnwrappedAngle);
            }
            Shape::Column => self.add_features(path, structure, &[Min, Max]),
            Shape::Points => self.add_features(path, structure, &[Min, Max, Mean]),
            Shape::Unordered => self.add_features(path, structure, &[Len, Min, Max, Mean]),
            Shape::Covariance => {
                self.add_features(path, structure, &[IsPsd, IsSymmetric, IsDiagonal, IsInvertible, Trace])
            }
            Shape::Scan => {
                self.add_features(path, structure, &[Len]);
                let finite_beams =
                    &self.define_let(&join_names(&path.name, "finite"), structure.clone().apply("finite"));
                self.add_features(path, finite_beams, &[Count]);
                self.add_statistics(path, finite_beams, Some(METRE_BIN));
            }
            Shape::Distances(ref robots) => {
                self.add_features(path, structure, &[Rows, IsDistanceMatrix, Closest]);
                if robots.len() > 2 {
                    self.add_features(path, structure, &[Loneliest]);
                    self.add_statistics(path, structure, Some(METRE_BIN));
                    self.add_linear_algebra(path, structure, true);
                }
            }
            Shape::Array { .. } if kind == Kind::Complex => {
                self.add_features(path, structure, &[Len, IsComplex, IsSparse, Norm])
            }
            Shape::Array { spread, .. } => {
                self.add_features(path, structure, &[Len, IsSparse, FiniteCount]);
                self.add_statistics(path, structure, choose_bin_width(kind, spread));
            }
            Shape::Matrix { rows, columns, spread, is_symmetric } => {
                self.add_features(path, structure, &[Rows, Columns, IsSparse]);
                if kind == Kind::Complex {
                    self.add_features(path, structure, &[IsComplex, IsHermitian, Norm]);
                } else {
                    self.add_statistics(path, structure, choose_bin_width(kind, spread));
                }
                if rows == columns {
                    self.add_features(path, structure, &[IsSymmetric, IsDiagonal, IsUpperTriangular, Trace]);
                }
                match (rows == columns, rows.max(columns) <= MAX_ALGEBRA_SIDE) {
                    (true, true) => {
                        self.add_features(path, structure, &[IsPsd, IsDistanceMatrix]);
                        // A grid that starts out empty is symmetric only by accident.
                        self.add_linear_algebra(path, structure, is_symmetric && spread > 0.0);
                    }
                    (false, true) => self.add_features(path, structure, &[Rank]),
                    (_, false) => {}
                }
            }
        }
    }

    fn add_statistics(&mut self, path: &FieldPath, structure: &Expr, bin_width: Option<f64>) {
        self.add_features(path, structure, &[Min, Max, Mean, Median, Norm]);
        let bin_width = bin_width.map(|width| self.search.epsilon.filter(|epsilon| *epsilon > 0.0).unwrap_or(width));
        self.add_feature(path, structure, Mode, bin_width);
        if self.fleet.is_none() {
            self.comparable.add_statistics(&self.topic, path, structure);
        }
    }

    fn add_linear_algebra(&mut self, path: &FieldPath, structure: &Expr, is_symmetric: bool) {
        self.add_features(path, structure, &[Rank, DetSign, LogDet]);
        if is_symmetric {
            self.add_features(path, structure, &[LeastEigenvalue, GreatestEigenvalue]);
        } else if self.search.eigenvalues {
            self.add_features(path, structure, &[SpectralRadius]);
        }
    }
}
