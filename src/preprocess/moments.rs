//! Each gene's mean, variance and detection in groups of cells, in one pass over the stored matrix.

use ndarray::{Array2, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::{is_detected, scale_factor};
use crate::{dataset::Matrix, numeric::elementary::ln_1p, with_simd};

/// Of log-normalised values.
#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub struct Sums {
    pub detected: f64,
    pub values: f64,
    pub squares: f64,
}

impl Sums {
    /// The mean and the variance, with divisor `cells`.
    pub fn moments(self, cells: f64) -> (f64, f64) {
        (self.values / cells, (self.squares / cells - (self.values / cells).powi(2)).max(0.0))
    }

    pub fn plus(self, times: f64, other: Self) -> Self {
        Self {
            detected: self.detected + times * other.detected,
            values: self.values + times * other.values,
            squares: self.squares + times * other.squares,
        }
    }
}

/// Groups by genes. `group_of` takes a position in `cells`, and `totals` is as for [`super::Expression::new`].
pub fn sums_by_group(
    matrix: &Matrix,
    cells: &[usize],
    totals: Option<&[f64]>,
    groups: usize,
    group_of: impl Fn(usize) -> usize + Sync,
) -> Array2<Sums> {
    // Each task has genes of its own, so no sum depends on the number of tasks.
    let width = matrix.genes().div_ceil(rayon::current_num_threads());
    let sum_tile = |(tile, mut sums): (usize, ArrayViewMut2<Sums>)| {
        // A fresh page that is read before it is written faults twice.
        sums.fill(Sums::default());
        let (range, mut logged) = (tile * width..tile * width + sums.ncols(), Vec::new());
        for (row, &cell) in cells.iter().enumerate() {
            let ((genes, values), factor) = (matrix.row_within(cell, &range), scale_factor(totals, row));
            logged.clear();
            logged.extend_from_slice(values);
            with_simd!(|_| {
                for value in &mut logged {
                    let kept = if is_detected(*value) { *value } else { 0.0 };
                    *value = if totals.is_some() { ln_1p((f64::from(kept) * factor) as f32) } else { kept };
                }
            });
            let sums = sums.row_mut(group_of(row)).into_slice().expect("row by row");
            for (&gene, value) in genes.iter().zip(logged.iter().map(|&value| f64::from(value))) {
                let sums = &mut sums[gene as usize - range.start];
                *sums = Sums {
                    detected: sums.detected + f64::from(value != 0.0),
                    values: sums.values + value,
                    squares: sums.squares + value * value,
                };
            }
        }
    };
    let zeros = bytemuck::zeroed_vec(groups * matrix.genes());
    let mut sums = Array2::from_shape_vec((groups, matrix.genes()), zeros).expect("the shape fits");
    sums.axis_chunks_iter_mut(Axis(1), width).into_par_iter().enumerate().for_each(sum_tile);
    sums
}
