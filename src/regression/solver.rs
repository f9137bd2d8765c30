//! Follows the solutions of a block's fits from one λ to the next.

use std::{collections::BTreeMap, ops::Range};

use rayon::prelude::*;

use super::{
    Fit,
    block::Block,
    momentum::Momentum,
    newton::{Output, Penalty, Term, onward},
    rivals::Rivals,
    scan::{STRONG, Scanner},
};
use crate::{
    numeric::simd::{LANES, Lanes, Load, Simd},
    with_simd,
};

/// Optimality conditions along a path hold to this share of the lasso penalty.
pub(super) const PATH_TOLERANCE: f32 = 2e-3;
/// The smallest gradient that `f32` coefficients can resolve.
const RESOLUTION: f32 = 1e-7;
const MOST_ROUNDS: usize = 300;
/// A Newton step solves its quadratic model until this share of the violation is left.
const STEP_REMAINDER: f32 = 0.15;

/// Serves a run of cuts for as long as they have the same solution, which is until a predictor
/// that only some of them have wants in.
#[derive(Clone)]
pub(super) struct Solver<'a> {
    block: &'a Block<'a>,
    pub cuts: Range<usize>,
    outputs: Vec<Output>,
    /// Each serves a few outputs.
    scanners: Vec<Scanner>,
    /// The last two values of λ solved for, latest first.
    lambdas: [Option<f32>; 2],

    pub converged: bool,
}

impl<'a> Solver<'a> {
    fn blank(block: &'a Block<'a>) -> Self {
        let count = block.targets.len();
        Self {
            block,
            cuts: 0..block.design.cuts,
            outputs: (0..count).map(|index| Output::new(block, index)).collect(),
            scanners: Scanner::for_outputs(block),
            lambdas: [None; 2],

            converged: true,
        }
    }

    /// Starts at the model with only an intercept and any unpenalised predictors.
    pub fn new(block: &'a Block<'a>) -> Self {
        let (mut solver, count) = (Self::blank(block), block.targets.len());
        // Left to themselves, the intercepts of several classes would take many turns to settle.
        for output in solver.outputs.iter_mut().filter(|_| count > 1) {
            let cells = block.targets[output.index].iter().zip(&block.weights).filter(|(target, _)| **target > 0.0);
            output.intercept =
                Lanes::from_fn(|lane| cells.clone().map(|(_, weights)| weights[lane]).sum::<f32>().max(1e-12).ln());
        }
        with_simd!(|simd| solver.rescore(simd));
        for _ in 0..2 {
            solver.descend(solver.penalty(1.0), 10.0 * RESOLUTION);
        }
        solver.converged = true;
        solver
    }

    pub fn restricted_to(&self, cuts: Range<usize>) -> Self {
        Self { cuts, ..self.clone() }
    }

    /// The size of each predictor's largest gradient in one lane.
    pub fn gradient_sizes(&self, lane: usize) -> Vec<f32> {
        let size = |predictor: usize| {
            let mut largest = 0.0_f32;
            for output in &self.outputs {
                let products = with_simd!(|simd| self.block.column(predictor).dot(simd, &output.residuals).lanes);
                largest = largest.max((products[lane] * self.block.scales[predictor][lane]).abs());
            }
            largest
        };
        (0..self.block.scales.len()).into_par_iter().with_min_len(256).map(size).collect()
    }

    /// Starts one cut from a model for each lane. Lanes beyond those start from the first.
    pub fn resume(block: &'a Block<'a>, cut: usize, models: &[Vec<Fit>]) -> Self {
        let mut solver = Self { cuts: cut..cut + 1, ..Self::blank(block) };
        for output in &mut solver.outputs {
            let mut terms: BTreeMap<usize, Term> = output.terms.drain(..).map(|term| (term.predictor, term)).collect();
            for lane in 0..LANES {
                let fit = &models.get(lane).unwrap_or(&models[0])[output.index];
                let mut intercept = fit.intercept;
                for &(predictor, weight) in fit.terms.iter().filter(|term| block.scales[term.0][lane] > 0.0) {
                    let term = terms.entry(predictor).or_insert_with(|| Term {
                        predictor,
                        penalised: true,
                        ..Term::default()
                    });
                    term.beta[lane] = weight as f32 / block.scales[predictor][lane];
                    Scanner::of(&mut solver.scanners, output.index).admit(output.index, predictor);
                    intercept -= weight * block.column(predictor).offset();
                }
                output.intercept[lane] = intercept as f32;
            }
            output.terms = terms.into_values().collect();
        }
        solver
    }

    /// For each cell its residual and the loss's curvature; and the sum of the curvatures.
    pub fn local_model(&self, output: usize) -> (Vec<[Lanes; 2]>, Lanes) {
        self.outputs[output].local_model()
    }

    /// Solves at `lambda`, to `tolerance` of the lasso penalty. Returns a solver for each run of
    /// cuts that still agree.
    pub fn advance(mut self, lambda: f32, tolerance: f32) -> Vec<Self> {
        with_simd!(|simd| self.extrapolate(simd, lambda));
        let tolerance = (tolerance * lambda * self.block.alpha.max(0.01)).max(RESOLUTION);
        self.settle(lambda, tolerance)
    }

    fn settle(mut self, lambda: f32, tolerance: f32) -> Vec<Self> {
        let penalty = self.penalty(lambda);
        loop {
            self.descend(penalty, tolerance);
            let scan = |scanner: &mut Scanner| scanner.scan(self.block, &self.outputs, lambda, &self.cuts);
            let strong: Vec<(usize, Term)> = self.scanners.par_iter_mut().flat_map_iter(scan).collect();
            let (mut optimal, mut boundaries) = (true, vec![self.cuts.start, self.cuts.end]);
            for (index, term) in strong {
                let violates = term.gradient.0.iter().any(|gradient| gradient.abs() > penalty.lasso + tolerance);
                let own_cuts = &self.block.design.predictors[term.predictor].cuts;
                if own_cuts.start <= self.cuts.start && self.cuts.end <= own_cuts.end {
                    Scanner::of(&mut self.scanners, index).admit(index, term.predictor);
                    self.outputs[index].terms.push(term);
                } else if violates {
                    boundaries.extend([own_cuts.start.max(self.cuts.start), own_cuts.end.min(self.cuts.end)]);
                }
                optimal &= !violates;
            }
            if optimal {
                self.prune(penalty);
                return vec![self];
            }
            boundaries.sort_unstable();
            boundaries.dedup();
            if boundaries.len() > 2 {
                let part = |ends: &[usize]| self.restricted_to(ends[0]..ends[1]).settle(lambda, tolerance);
                return boundaries.par_windows(2).flat_map_iter(part).collect();
            }
        }
    }

    fn penalty(&self, lambda: f32) -> Penalty {
        let ridge = self.block.ridge_factor.0.map(|factor| factor * lambda * (1.0 - self.block.alpha));
        Penalty { lasso: lambda * self.block.alpha, ridge: Lanes(ridge) }
    }

    /// Continues each coefficient along the line through its last two values, but not across zero.
    #[inline(always)]
    fn extrapolate<S: Simd>(&mut self, simd: S, lambda: f32) {
        let reach = match self.lambdas {
            [Some(last), Some(before)] if last < before => ((lambda / last).ln() / (last / before).ln()).min(1.0),
            _ => 0.0,
        };
        self.lambdas = [Some(lambda), self.lambdas[0]];
        for output in &mut self.outputs {
            for term in &mut output.terms {
                let next = onward(simd, term.earlier_beta, term.beta, simd.splat(reach));
                (term.beta, term.earlier_beta) = (next, term.beta);
            }
            let intercept = simd.load(output.intercept);
            output.intercept = ((intercept - output.earlier_intercept) * reach + intercept).lanes;
            output.earlier_intercept = intercept.lanes;
        }
        self.rescore(simd);
    }

    #[inline(always)]
    fn rescore<S: Simd>(&mut self, simd: S) {
        for output in &mut self.outputs {
            output.rescore(simd, self.block);
        }
    }

    /// Solves on the working sets. With the others held still, each class of a multinomial model is
    /// a two-class problem, so the classes take turns until none needs to move.
    fn descend(&mut self, penalty: Penalty, tolerance: f32) {
        let (count, mut at_rest) = (self.outputs.len(), 0);
        let mut rivals = (count > 1).then(|| Rivals::new(count, self.block.weights.len()));
        let (mut momentum, mut worst) = (Momentum::default(), 0.0_f32);
        with_simd!(|simd| {
            for turn in 0..MOST_ROUNDS * count {
                let index = turn % count;
                if count > 1 && index == 0 && turn > 0 {
                    let earlier = std::mem::replace(&mut momentum, Momentum::new(&self.outputs));
                    // The first round's move is no trend, and near the end a search would only wake resting classes.
                    if std::mem::take(&mut worst) > 2.0 * tolerance && turn > count {
                        earlier.coast(self.block, &mut self.outputs, penalty);
                        at_rest = 0;
                    }
                }
                let rivals = rivals.as_mut().map(
                    #[inline(always)]
                    |rivals| rivals.of(simd, index, &self.outputs),
                );
                let output = &mut self.outputs[index];
                if count > 1 || turn == 0 {
                    output.evaluate(simd, self.block, rivals);
                }
                let violation = output.measure(self.block, penalty);
                at_rest += 1;
                worst = worst.max(violation);
                if violation > tolerance {
                    output.step(simd, self.block, rivals, penalty, tolerance.max(violation * STEP_REMAINDER));
                    at_rest = 0;
                }
                if at_rest == count {
                    break;
                }
            }
        });
        self.converged &= at_rest == count;
    }

    /// Returns to the scanners the terms that no lane uses or is about to.
    fn prune(&mut self, penalty: Penalty) {
        let weak = (2.0 * STRONG - 1.0) * penalty.lasso;
        for output in &mut self.outputs {
            let scanner = Scanner::of(&mut self.scanners, output.index);
            let is_idle = |term: &mut Term| {
                term.penalised
                    && term.beta == Lanes::ZERO
                    && term.gradient.0.iter().all(|gradient| gradient.abs() < weak)
            };
            output.terms.extract_if(.., is_idle).for_each(|term| scanner.release(output.index, term.predictor));
        }
    }

    /// For each cell, held out or not.
    pub fn scores(&self, output: usize) -> &[Lanes] {
        &self.outputs[output].scores
    }

    /// One lane's model, an entry for each output.
    pub fn fits(&self, lane: usize) -> Vec<Fit> {
        let fit = |output: &Output| {
            let weight = |term: &Term| f64::from(term.beta[lane]) * f64::from(self.block.scales[term.predictor][lane]);
            let terms = output.terms.iter().map(|term| (term.predictor, weight(term)));
            Fit::from_stored(self.block.design, output.intercept[lane].into(), terms)
        };
        self.outputs.iter().map(fit).collect()
    }
}
