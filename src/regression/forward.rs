//! Forward selection, with every fold choosing predictors of its own.
//!
//! Each step adds the predictor whose score statistic promises the largest fall in the loss, and refits.

use rayon::prelude::*;

use super::{Curve, Design, Fit, Point, Predictor, Search, block::Block, solver::Solver};
use crate::{
    numeric::{
        simd::{LANES, Lanes},
        statistics::order,
    },
    with_simd,
};

/// The gradients that may remain, as a share of λ. Fits on the way only have to rank predictors and classify cells.
const ROUGH: f32 = 0.4;
const FINAL: f32 = 0.02;
const LARGEST_GRADIENT: f32 = 2e-3;

/// The fits of one block, each on its own penalised predictors and all the unpenalised ones.
struct Stepper<'a> {
    block: Block<'a>,
    lambda: f32,
    /// For each lane, its latest model.
    fits: Vec<Vec<Fit>>,
}

impl Search<'_> {
    fn steppers(&self, lambda: f64) -> Vec<Stepper<'_>> {
        let stepper = |weights: &[Vec<f32>]| Stepper {
            block: Block::new(self.design, self.response, weights, self.options.alpha),
            lambda: (lambda / self.response.scale().1) as f32,
            fits: vec![vec![Fit::default(); self.response.outputs()]; weights.len()],
        };
        self.resampling.weights.chunks(LANES).map(stepper).collect()
    }

    /// For the fit on all cells and then for each fold: `forced`, followed by the best others of `eligible`,
    /// up to the last of `sizes`. The predictors between two sizes are chosen together.
    pub fn select_forward(
        &self,
        forced: &[usize],
        eligible: &[bool],
        sizes: &[usize],
        lambda: f64,
        progress: impl Fn(f64),
    ) -> Vec<Vec<usize>> {
        let mut chosen = vec![forced.to_vec(); self.resampling.weights.len()];
        for (mut stepper, chosen) in self.steppers(lambda).into_iter().zip(chosen.chunks_mut(LANES)) {
            for (step, &size) in sizes.iter().enumerate().filter(|&(_, &size)| size > forced.len()) {
                let gains = stepper.refit(chosen, ROUGH, gains);
                for (lane, own) in chosen.iter_mut().enumerate() {
                    let mut losses: Vec<f32> = gains
                        .iter()
                        .zip(eligible)
                        .map(|(gain, &eligible)| if eligible { -gain[lane] } else { 1.0 })
                        .collect();
                    own.iter().for_each(|&taken| losses[taken] = 1.0);
                    let best = if size == own.len() + 1 {
                        crate::numeric::statistics::arg_max(losses.iter().map(|loss| -loss)).into_iter().collect()
                    } else {
                        order(&losses)
                    };
                    own.extend(best.into_iter().take(size - own.len()));
                }
                progress((step + 1) as f64 / sizes.len() as f64);
            }
        }
        chosen
    }

    /// Cross-validates the first so many of each fit's `chosen` predictors, for each of `sizes`. The curve's
    /// scores and fits are those of the last size, in the response's own units.
    pub fn run_nested(
        &self,
        chosen: &[Vec<usize>],
        sizes: &[usize],
        lambda: f64,
        progress: impl Fn(f64) + Sync,
    ) -> Curve {
        // Larger sizes cost more, so these two runs take about as long as each other.
        let (early, late) = sizes.split_at(sizes.len() * 3 / 4);
        let (first, mut curve) = rayon::join(
            || (!early.is_empty()).then(|| self.run_sizes(chosen, early, lambda, ROUGH, |_| {})),
            || self.run_sizes(chosen, late, lambda, FINAL, &progress),
        );
        curve.points.splice(..0, first.into_iter().flat_map(|first| first.points));
        Curve { best: sizes.len() - 1, ..curve }
    }

    fn run_sizes(
        &self,
        chosen: &[Vec<usize>],
        sizes: &[usize],
        lambda: f64,
        at_last: f32,
        progress: impl Fn(f64),
    ) -> Curve {
        let (mut steppers, mut curve) = (self.steppers(lambda), Curve::default());
        for (step, &size) in sizes.iter().enumerate() {
            let chosen: Vec<Vec<usize>> = chosen.iter().map(|own| own[..size].to_vec()).collect();
            let all_scores = |solver: &Solver, _: &Block| {
                (0..self.response.outputs()).map(|output| solver.scores(output).to_vec()).collect::<Vec<_>>()
            };
            let by_block: Vec<_> = steppers
                .par_iter_mut()
                .zip(chosen.par_chunks(LANES))
                .map(|(stepper, chosen)| {
                    stepper.refit(chosen, if step + 1 == sizes.len() { at_last } else { ROUGH }, all_scores)
                })
                .collect();
            curve.scores = self.held_out(|block, output| &by_block[block][output]);
            curve.points.push(Point::new(lambda, self.response, &self.resampling.weights[0], &curve.scores));
            progress((step + 1) as f64 / sizes.len() as f64);
        }
        curve.fits = steppers[0].fits[0].clone();
        let (centre, unit) = self.response.scale();
        curve.fits.iter_mut().for_each(|fit| fit.rescale(centre, unit));
        curve
    }
}

impl Stepper<'_> {
    /// Solves with each lane on its own `chosen`, and lets `look` see the solution and the whole block.
    fn refit<T>(&mut self, chosen: &[Vec<usize>], share: f32, look: impl Fn(&Solver, &Block) -> T) -> T {
        let all = &self.block.design.predictors;
        let mut used: Vec<usize> =
            chosen.iter().flatten().copied().chain((0..all.len()).filter(|&index| !all[index].penalised)).collect();
        used.sort_unstable();
        used.dedup();
        let design = Design {
            predictors: used.iter().map(|&index| Predictor { cuts: 0..1, ..all[index].clone() }).collect(),
            cuts: 1,
        };
        // A predictor is kept out of a lane as a constant one would be.
        let scale = |&index: &usize| {
            let is_in = |lane: usize| !all[index].penalised || chosen.get(lane).unwrap_or(&chosen[0]).contains(&index);
            Lanes::from_fn(|lane| if is_in(lane) { self.block.scales[index][lane] } else { 0.0 })
        };
        let Block { targets, weights, .. } = &self.block;
        let block = Block {
            design: &design,
            scales: used.iter().map(scale).collect(),
            targets: targets.clone(),
            weights: weights.clone(),
            ..self.block
        };
        let renumbered = |fits: &[Fit], number: &dyn Fn(usize) -> usize| -> Vec<Fit> {
            fits.iter()
                .map(|fit| Fit {
                    terms: fit.terms.iter().map(|&(index, weight)| (number(index), weight)).collect(),
                    ..*fit
                })
                .collect()
        };
        let starts: Vec<Vec<Fit>> = self
            .fits
            .iter()
            .map(|fits| renumbered(fits, &|index| used.partition_point(|&other| other < index)))
            .collect();
        let tolerance = share.min(LARGEST_GRADIENT / self.lambda) / block.alpha.max(0.01);
        let solver = Solver::resume(&block, 0, &starts).advance(self.lambda, tolerance).remove(0);
        self.fits = (0..chosen.len()).map(|lane| renumbered(&solver.fits(lane), &|local| used[local])).collect();
        look(&solver, &self.block)
    }
}

/// For each predictor of `block`, Σ gradient² ÷ curvature over the outputs.
fn gains(solver: &Solver, block: &Block) -> Vec<Lanes> {
    /// Keeps a predictor from being chosen for a handful of cells on which the loss is nearly flat.
    const DAMPING: f32 = 0.01;
    let mut gains = vec![Lanes::ZERO; block.scales.len()];
    // An output at a time, so that its cells stay in the cache.
    for output in 0..block.targets.len() {
        let (by_cell, total_curvature) = solver.local_model(output);
        gains.par_iter_mut().enumerate().with_min_len(64).for_each(|(predictor, gain)| {
            with_simd!(|simd| {
                let [gradient, sum, square] = block.column(predictor).accumulate::<_, _, 3, 2>(
                    simd,
                    &by_cell,
                    #[inline(always)]
                    |[gradient, sum, square], value, [residual, curvature]| {
                        let weighted = value * *curvature;
                        (*gradient, *sum, *square) =
                            (value * *residual + *gradient, *sum + weighted, weighted.mul_add(value, *square));
                    },
                );
                let scale = block.scales[predictor];
                let curvature =
                    (square - sum * sum / total_curvature).abs() * scale * scale + DAMPING / block.targets.len() as f32;
                *gain = (gradient * gradient * scale * scale / curvature + *gain).lanes;
            })
        });
    }
    gains
}
