//! The functions that reduce an array or a matrix to a number or a Boolean.

use heck::ToSnakeCase;
use serde::{Deserialize, Serialize};
use upheld_spec::syntax::Expr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    Len,
    Rows,
    Columns,
    Count,
    FiniteCount,
    Zeros,
    Min,
    Max,
    Mean,
    Median,
    Mode,
    Norm,
    Roll,
    Pitch,
    /// The least distance between two robots.
    Closest,
    /// The greatest distance from a robot to its nearest neighbour.
    Loneliest,
    Trace,
    Rank,
    DetSign,
    LogDet,
    LeastEigenvalue,
    GreatestEigenvalue,
    SpectralRadius,
    IsUnit,
    IsComplex,
    IsSparse,
    IsSymmetric,
    IsHermitian,
    IsDiagonal,
    IsUpperTriangular,
    IsPsd,
    IsInvertible,
    IsDistanceMatrix,
}

impl Feature {
    /// The suffix of its rules' names, and for most features the name of the function.
    pub fn name(self) -> String {
        format!("{self:?}").to_snake_case()
    }

    pub fn takes_tolerance(self) -> bool {
        matches!(self, Self::IsSymmetric | Self::IsHermitian | Self::IsDiagonal | Self::IsUpperTriangular)
    }

    /// `parameter` is the tolerance of a predicate, or the bin width of the mode.
    pub fn build_expression(self, structure: Expr, parameter: Option<f64>) -> Expr {
        match self {
            Self::Zeros => Expr::call("density", [structure, 0.0.into()]),
            Self::Closest => structure.apply("nearest").apply("min"),
            Self::Loneliest => structure.apply("nearest").apply("max"),
            Self::LeastEigenvalue => structure.apply("eigenvalues").apply("min"),
            Self::GreatestEigenvalue => structure.apply("eigenvalues").apply("max"),
            Self::SpectralRadius => structure.apply("eigenvalues").apply("abs").apply("max"),
            _ => Expr::call(&self.name(), [structure].into_iter().chain(parameter.map(Expr::from))),
        }
    }

    /// A predicate that gets a rule only if it holds, so that a sample in which it never does refutes it.
    pub fn is_shape_predicate(self) -> bool {
        self >= Self::IsUnit && self != Self::IsSparse
    }

    /// A statistic that is nonnegative if the items are.
    pub fn is_item_statistic(self) -> bool {
        matches!(self, Self::Min | Self::Max | Self::Mean | Self::Median | Self::Mode | Self::Trace)
    }

    /// One of the few features that describe how a structure changes over time.
    pub fn is_principal(self) -> bool {
        matches!(self, Self::Norm | Self::Min | Self::Closest | Self::Roll | Self::Pitch)
    }
}
