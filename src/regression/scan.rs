//! Finds the predictors outside the working set that a solution should hold.
//!
//! A standardised predictor's gradient moves no further than the residual does (Cauchy–Schwarz).
//! So each is computed again only once the residual has travelled far enough to use up its margin.

use std::ops::Range;

use rayon::prelude::*;

use super::{
    block::Block,
    newton::{Output, Term},
};
use crate::{
    numeric::{
        column::products,
        simd::{Lanes, Load, sum_over},
    },
    with_simd,
};

/// The share of the lasso penalty from which a predictor is likely to enter at the next λ.
pub(super) const STRONG: f32 = 0.9;
const CHUNK: usize = 512;
/// One pass over a predictor for this many outputs takes far less than a pass for each.
const MOST_OUTPUTS: usize = 4;

/// Its vectors have an entry for each of its outputs, side by side.
#[derive(Clone)]
pub(super) struct Scanner {
    outputs: Range<usize>,
    /// The length so far of the path of residual ÷ λ.
    travelled: Vec<Lanes>,
    /// For each cell, residual ÷ λ.
    position: Vec<Lanes>,
    /// For each predictor, the length up to which it cannot enter; infinite in the working set.
    safe_until: Vec<Lanes>,
}

impl Scanner {
    pub fn for_outputs(block: &Block) -> Vec<Self> {
        let (count, scanners) = (block.targets.len(), block.targets.len().div_ceil(MOST_OUTPUTS));
        let start = |penalised| Lanes::splat(if penalised { -1.0 } else { f32::INFINITY });
        let new = |outputs: Range<usize>| Self {
            travelled: vec![Lanes::ZERO; outputs.len()],
            position: vec![Lanes::ZERO; outputs.len() * block.weights.len()],
            safe_until: block
                .design
                .predictors
                .iter()
                .flat_map(|own| std::iter::repeat_n(start(own.penalised), outputs.len()))
                .collect(),
            outputs,
        };
        (0..scanners).map(|index| new(index * count / scanners..(index + 1) * count / scanners)).collect()
    }

    pub fn of(scanners: &mut [Self], output: usize) -> &mut Self {
        &mut scanners[scanners.partition_point(|scanner| scanner.outputs.end <= output)]
    }

    pub fn admit(&mut self, output: usize, predictor: usize) {
        self.safe_until[predictor * self.outputs.len() + output - self.outputs.start] = Lanes::splat(f32::INFINITY);
    }

    /// Takes back a predictor that has left the working set.
    pub fn release(&mut self, output: usize, predictor: usize) {
        self.safe_until[predictor * self.outputs.len() + output - self.outputs.start] = Lanes::splat(-1.0);
    }

    /// Every predictor of `cuts` that breaks its optimality condition, and some that nearly do, each with its output.
    pub fn scan(&mut self, block: &Block, outputs: &[Output], lambda: f32, cuts: &Range<usize>) -> Vec<(usize, Term)> {
        outputs[self.outputs.clone()].iter().for_each(|output| self.move_to(block, output, lambda));
        match self.outputs.len() {
            1 => self.look::<1>(block, lambda, cuts),
            2 => self.look::<2>(block, lambda, cuts),
            3 => self.look::<3>(block, lambda, cuts),
            _ => self.look::<MOST_OUTPUTS>(block, lambda, cuts),
        }
    }

    fn look<const N: usize>(&mut self, block: &Block, lambda: f32, cuts: &Range<usize>) -> Vec<(usize, Term)> {
        let (position, travelled) = (self.position.as_chunks::<N>().0, self.travelled.as_chunks::<N>().0[0]);
        let scan_chunk = |(chunk, safe_until): (usize, &mut [[Lanes; N]])| {
            let (mut due, mut strong) = (Vec::new(), Vec::new());
            with_simd!(|simd| {
                for (predictor, safe_until) in (chunk * CHUNK..).zip(safe_until.iter_mut()) {
                    let mut overdue = simd.splat(0.0);
                    for place in 0..N {
                        overdue = overdue.max(simd.load(travelled[place]) - safe_until[place]);
                    }
                    if overdue.positive_lanes() == 0 {
                        continue;
                    }
                    let own_cuts = &block.design.predictors[predictor].cuts;
                    if own_cuts.end <= cuts.start || cuts.end <= own_cuts.start {
                        *safe_until = [Lanes::splat(f32::INFINITY); N];
                    } else {
                        due.push(predictor);
                    }
                }
                let products =
                    products(&Vec::from_iter(due.iter().map(|&predictor| block.column(predictor))), position);
                for (predictor, products) in due.into_iter().zip(products) {
                    let safe_until = &mut safe_until[predictor % CHUNK];
                    for place in 0..N {
                        if safe_until[place][0] == f32::INFINITY {
                            continue;
                        }
                        let pull = simd.load(products[place]) * block.scales[predictor];
                        safe_until[place] = (simd.load(travelled[place]) + block.alpha - pull.abs()).lanes;
                        if (pull.abs() - STRONG * block.alpha).positive_lanes() != 0 {
                            let term =
                                Term { predictor, penalised: true, gradient: (pull * lambda).lanes, ..Term::default() };
                            strong.push((self.outputs.start + place, term));
                        }
                    }
                }
            });
            strong
        };
        self.safe_until.as_chunks_mut::<N>().0.par_chunks_mut(CHUNK).enumerate().flat_map_iter(scan_chunk).collect()
    }

    /// Distance is in the norm under which standardised predictors have length one.
    fn move_to(&mut self, block: &Block, output: &Output, lambda: f32) {
        let (width, place) = (self.outputs.len(), output.index - self.outputs.start);
        with_simd!(|simd| {
            let [square] = sum_over(
                simd,
                output.residuals.len(),
                #[inline(always)]
                |cell| {
                    let new = simd.load(output.residuals[cell]) * lambda.recip();
                    let change = new - std::mem::replace(&mut self.position[cell * width + place], new.lanes);
                    [change * change / simd.load(block.weights[cell]).max(simd.splat(1e-20))]
                },
            );
            self.travelled[place] = (square.sqrt() + self.travelled[place]).lanes;
        });
    }
}
