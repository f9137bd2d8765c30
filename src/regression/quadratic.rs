//! The quadratic model of one Newton step, and coordinate descent on it.

use std::borrow::Cow;

use rand::{SeedableRng, rngs::SmallRng, seq::SliceRandom};
use rayon::prelude::*;

use super::{
    block::Block,
    newton::{Penalty, Term},
};
use crate::{
    numeric::{
        column::{Column, Fate},
        simd::{Lanes, Load, Simd, Vector, sum_over},
    },
    with_simd,
};

const MOST_SWEEPS: usize = 200;
/// Descent that has not settled by now is creeping along a valley, and each step is lengthened.
const PLAIN_SWEEPS: usize = 2;
const OVERRELAXATION: f32 = 1.4;
/// A cell with a residual under this share of the mean is so surely called that it hardly bends the loss.
/// From a share of about one, steps overshoot.
const NEGLIGIBLE: f32 = 0.2;
/// Leaving such cells out pays only if there are this many stored values to a cell.
const WORTH_THINNING: usize = 20;

/// A term during one Newton step.
pub(super) struct Coordinate<'a> {
    pub term: usize,
    pub start: Lanes,
    /// At the cells of the model.
    column: Cow<'a, Column>,
    /// Its product with the curvatures: how far a change of intercept moves its gradient.
    coupling: Lanes,
    /// Of the quadratic model along it, with the intercept following.
    curvature: Lanes,
    /// The part of that which comes from cells that were left out.
    left_out: Lanes,
    /// One over `curvature` plus the ridge penalty.
    compliance: Lanes,
}

/// Its gradient is always exact. Of the cells that it leaves out, it keeps the curvature along each predictor alone.
pub(super) struct Quadratic<'a> {
    /// For each of its cells, the loss's curvature and the change of score, side by side because they are read together.
    pub cells: Vec<[Lanes; 2]>,
    pub coordinates: Vec<Coordinate<'a>>,
    total_curvature: Lanes,
    /// How far the intercept has followed.
    pub shift: Lanes,
}

impl<'a> Quadratic<'a> {
    /// On the terms that are in some lane's model, or ought to be. Takes `all` the cells, unless few of them matter.
    pub fn new(
        block: &Block<'a>,
        terms: &[Term],
        all: &mut Vec<[Lanes; 2]>,
        residuals: &[Lanes],
        penalty: Penalty,
    ) -> Self {
        let mut moving = Vec::from_iter(0..terms.len());
        with_simd!(|simd| moving.retain(
            #[inline(always)]
            |&term| simd.load(terms[term].beta).abs().max(terms[term].violation(simd, penalty)).positive_lanes() != 0
        ));
        let stored: usize = moving.iter().map(|&term| block.column(terms[term].predictor).stored()).sum();
        let thinned =
            (!block.is_gaussian && stored > WORTH_THINNING * all.len()).then(|| thin(all, residuals)).flatten();
        let (cells, fates) = thinned.unwrap_or_else(|| (std::mem::take(all), Vec::new()));
        let [total] = with_simd!(|simd| sum_over(
            simd,
            cells.len(),
            #[inline(always)]
            |cell| [simd.load(cells[cell][0])]
        )
        .map(|sum| sum.lanes));
        let total_curvature = Lanes(total.0.map(|total| total.max(1e-20)));
        let coordinate = |&index: &usize| {
            let (term, whole) = (&terms[index], block.column(terms[index].predictor));
            let (column, left_out) = match fates[..] {
                [] => (Cow::Borrowed(whole), 0.0),
                _ => {
                    let (column, left_out) = whole.thinned(&fates, cells.len());
                    (Cow::Owned(column), left_out)
                }
            };
            with_simd!(|simd| {
                let ([sum, square], scale) =
                    (column.moments(simd, &cells, |cell| &cell[0]), simd.load(block.scales[term.predictor]));
                let (coupling, square, left_out) = (sum * scale, square * scale * scale, scale * scale * left_out);
                let curvature = (square - coupling * coupling / total_curvature).max(square * 1e-4 + 1e-12) + left_out;
                Coordinate {
                    term: index,
                    start: term.beta,
                    column,
                    coupling: coupling.lanes,
                    curvature: curvature.lanes,
                    left_out: left_out.lanes,
                    compliance: (simd.splat(1.0) / (curvature + term.penalty(simd, penalty).1)).lanes,
                }
            })
        };
        let coordinates = moving.par_iter().with_min_len(block.terms_for_a_thread()).map(coordinate).collect();
        Self { cells, coordinates, total_curvature, shift: Lanes::ZERO }
    }

    /// Moves the terms to the model's minimum, to within `tolerance` of its gradient.
    #[inline(always)]
    pub fn descend<S: Simd>(&mut self, simd: S, block: &Block, terms: &mut [Term], penalty: Penalty, tolerance: f32) {
        let seed = self.total_curvature[0].to_bits() ^ terms.first().map_or(0, |term| term.gradient[0].to_bits());
        let mut random = SmallRng::seed_from_u64(seed.into());
        for sweep in 0..MOST_SWEEPS {
            if sweep == PLAIN_SWEEPS {
                for coordinate in &mut self.coordinates {
                    let curvature = simd.load(coordinate.curvature) * OVERRELAXATION.recip();
                    let ridge = terms[coordinate.term].penalty(simd, penalty).1;
                    (coordinate.curvature, coordinate.compliance) =
                        (curvature.lanes, (simd.splat(1.0) / (curvature + ridge)).lanes);
                }
            }
            // In a fixed order, descent among correlated genes takes several times as many sweeps.
            self.coordinates.shuffle(&mut random);
            if self.sweep(simd, block, terms, penalty) < tolerance {
                break;
            }
        }
    }

    /// Minimises the model along each coordinate in turn, with the intercept following. Returns the largest gradient that it met.
    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, block: &Block, terms: &mut [Term], penalty: Penalty) -> f32 {
        let softness = simd.splat(1.0) / self.total_curvature;
        let (mut worst, mut shift): (Vector<S>, _) = (simd.splat(0.0), simd.load(self.shift));
        for coordinate in &self.coordinates {
            let term = &mut terms[coordinate.term];
            let (column, scale) = (&*coordinate.column, block.scales[term.predictor]);
            let [explained] = column.accumulate::<S, _, 1, 4>(
                simd,
                &self.cells,
                #[inline(always)]
                |[sum], value, [curvature, change]| *sum = (value * *curvature).mul_add(simd.load(*change), *sum),
            );
            let (old, lasso) = (simd.load(term.beta), term.penalty(simd, penalty).0);
            let gradient = simd.load(term.gradient) - explained * scale - shift * coordinate.coupling;
            let pull =
                old.mul_add(simd.load(coordinate.curvature), gradient - (old - coordinate.start) * coordinate.left_out);
            let new = (pull - pull.clamp_size(lasso)) * coordinate.compliance;
            term.beta = new.lanes;
            column.add_to(simd, (new - old) * scale, &mut self.cells, |[_, change]| change);
            shift = shift - (new - old) * coordinate.coupling * softness;
            worst = worst.max((new - old).abs() / coordinate.compliance);
        }
        self.shift = shift.lanes;
        worst.largest()
    }
}

/// The cells that matter, and the fates of all; unless most of them do.
fn thin(all: &[[Lanes; 2]], residuals: &[Lanes]) -> Option<(Vec<[Lanes; 2]>, Vec<Fate>)> {
    let mut sizes = vec![0.0; all.len()];
    with_simd!(|simd| {
        for (size, residual) in sizes.iter_mut().zip(residuals) {
            *size = simd.load(*residual).abs().largest();
        }
    });
    let least = NEGLIGIBLE * sizes.iter().sum::<f32>() / all.len() as f32;
    let count = Some(sizes.iter().filter(|&&size| size >= least).count()).filter(|count| count * 3 < all.len() * 2)?;
    let mut kept = Vec::with_capacity(count);
    // A cell's residual is at least its curvature, and near it if small.
    let fate = |(cell, &size): (&[Lanes; 2], &f32)| {
        let fate = if size >= least { (kept.len() as u32, 0.0) } else { (u32::MAX, size) };
        kept.extend((size >= least).then_some(*cell));
        fate
    };
    let fates = all.iter().zip(&sizes).map(fate).collect();
    Some((kept, fates))
}
