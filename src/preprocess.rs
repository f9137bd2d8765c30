//! From a stored matrix to the log-normalised genes of chosen cells.

mod dimension;
mod expression;
mod flags;
mod moments;
mod pca;
mod pool;
mod quality;

pub use dimension::{Jackstraw, elbow, is_above_noise, is_still_falling};
pub use expression::{Expression, GeneValues, Standardised};
pub use flags::gene_flag;
pub use moments::{Sums, sums_by_group};
pub use pca::{Operator, Pca};
pub use pool::pool_genes;
pub use quality::CellQuality;

/// Smaller values count as zero: FPKM tables hold numerical dust down to 1e-318.
const FLOOR: f32 = 1e-6;

#[inline(always)]
pub fn is_detected(value: f32) -> bool {
    value.abs() >= FLOOR
}

/// What brings a row's values to counts per 10,000, or 1 if there are no totals.
#[inline(always)]
fn scale_factor(totals: Option<&[f64]>, row: usize) -> f64 {
    totals.map_or(1.0, |totals| 1e4 / totals[row])
}
