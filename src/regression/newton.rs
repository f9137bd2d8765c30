//! Proximal Newton steps for one linear score, on its working set.

use rayon::prelude::*;

use super::{block::Block, quadratic::Quadratic, response::LARGEST_SCORE};
use crate::{
    numeric::{
        elementary::{exp, ln},
        simd::{Lanes, Load, Simd, Vector, sum_over},
    },
    with_simd,
};

/// Keeps a Newton step finite where a cell's fitted probability is 0 or 1.
const LEAST_CURVATURE: f32 = 1e-5;
/// Keeps an unpenalised coefficient finite if its predictor separates the classes.
const COVARIATE_RIDGE: f32 = 1e-7;
const MOST_HALVINGS: usize = 20;

#[derive(Clone, Copy)]
pub(super) struct Penalty {
    pub lasso: f32,
    pub ridge: Lanes,
}

/// A predictor of the working set. Its figures are for the standardised predictor.
#[derive(Clone, Default)]
pub(super) struct Term {
    pub predictor: usize,
    pub penalised: bool,
    pub beta: Lanes,
    /// At the previous λ.
    pub earlier_beta: Lanes,
    /// The product with the residual.
    pub gradient: Lanes,
}

impl Term {
    #[inline(always)]
    pub fn penalty<S: Simd>(&self, simd: S, penalty: Penalty) -> (Vector<S>, Vector<S>) {
        if self.penalised {
            (simd.splat(penalty.lasso), simd.load(penalty.ridge))
        } else {
            (simd.splat(0.0), simd.splat(COVARIATE_RIDGE))
        }
    }

    /// How far each lane is from meeting its optimality condition.
    #[inline(always)]
    pub fn violation<S: Simd>(&self, simd: S, penalty: Penalty) -> Vector<S> {
        let (lasso, ridge) = self.penalty(simd, penalty);
        let beta = simd.load(self.beta);
        let pull = simd.load(self.gradient) - ridge * beta;
        beta.abs().if_positive((pull - beta.if_positive(lasso, simd.splat(0.0) - lasso)).abs(), pull.abs() - lasso)
    }
}

/// A coefficient carried on by `reach` times its last change, but not across zero.
#[inline(always)]
pub(super) fn onward<S: Simd>(simd: S, earlier: Lanes, now: Lanes, reach: Vector<S>) -> Lanes {
    let next = (simd.load(now) - earlier).mul_add(reach, simd.load(now));
    (next * now).if_positive(next, simd.splat(0.0)).lanes
}

/// One linear score: the only one, or one class's of a multinomial model.
#[derive(Clone)]
pub(super) struct Output {
    pub index: usize,
    /// Goes with the columns' stored values, which are not centred.
    pub intercept: Lanes,
    pub earlier_intercept: Lanes,
    pub terms: Vec<Term>,
    /// For each cell, held out or not.
    pub scores: Vec<Lanes>,
    /// For each cell, exp(score); empty for a number.
    pub odds: Vec<Lanes>,
    /// For each cell, weight × (target − fitted). They sum to zero.
    pub residuals: Vec<Lanes>,
    /// For each cell, the loss's curvature, and room for a step's change of score.
    quadratic: Vec<[Lanes; 2]>,
    total_curvature: Lanes,
}

impl Output {
    pub fn new(block: &Block, index: usize) -> Self {
        let cells = block.weights.len();
        let covariates = (0..).zip(&block.design.predictors).filter(|(_, predictor)| !predictor.penalised);
        Self {
            index,
            intercept: Lanes::ZERO,
            earlier_intercept: Lanes::ZERO,
            terms: covariates.map(|(predictor, _)| Term { predictor, ..Term::default() }).collect(),
            scores: vec![Lanes::ZERO; cells],
            odds: vec![Lanes::ZERO; if block.is_gaussian { 0 } else { cells }],
            residuals: vec![Lanes::ZERO; cells],
            quadratic: vec![[Lanes::ZERO; 2]; cells],
            total_curvature: Lanes::ZERO,
        }
    }

    pub fn local_model(&self) -> (Vec<[Lanes; 2]>, Lanes) {
        (
            self.residuals
                .iter()
                .zip(&self.quadratic)
                .map(|(&residual, &[curvature, _])| [residual, curvature])
                .collect(),
            self.total_curvature,
        )
    }

    /// Computes the scores afresh from the coefficients.
    #[inline(always)]
    pub fn rescore<S: Simd>(&mut self, simd: S, block: &Block) {
        self.scores.fill(self.intercept);
        for term in &self.terms {
            block.add_scores(simd, term.predictor, term.beta, &mut self.scores);
        }
        self.update_odds(simd);
    }

    /// In a loop of its own, since a processor overlaps short chains of arithmetic far better than one long one.
    #[inline(always)]
    pub fn update_odds<S: Simd>(&mut self, simd: S) {
        for (odds, score) in self.odds.iter_mut().zip(&self.scores) {
            *odds = simd.load(*score).clamp_size(simd.splat(LARGEST_SCORE)).map(exp).lanes;
        }
    }

    /// Fits the intercept, and updates the residuals and curvatures. `rivals` holds the
    /// summed exp(score) of the other classes for each cell; without it there is one, at score 0.
    #[inline(always)]
    pub fn evaluate<S: Simd>(&mut self, simd: S, block: &Block, rivals: Option<&[Lanes]>) {
        const SMALL_SHIFT: f32 = 0.01;
        let (one, cells) = (simd.splat(1.0), self.scores.len());
        for _ in 0..100 {
            let (targets, weights) = (&block.targets[self.index][..cells], &block.weights[..cells]);
            let (scores, residuals) = (&mut self.scores[..cells], &mut self.residuals[..cells]);
            let (odds, quadratic) = (&mut self.odds[..], &mut self.quadratic[..cells]);
            let [residual, curvature] = sum_over(
                simd,
                cells,
                #[inline(always)]
                |cell| {
                    let (target, weight) = (simd.splat(targets[cell]), simd.load(weights[cell]));
                    let (miss, curvature) = if block.is_gaussian {
                        (target - scores[cell], one)
                    } else {
                        let own = simd.load(odds[cell]);
                        let rivals = if let Some(rivals) = rivals { simd.load(rivals[cell]) } else { one };
                        let share = one / (own + rivals);
                        let (yes, no) = (own * share, rivals * share);
                        (target.if_positive(no, yes * -1.0), (yes * no).max(simd.splat(LEAST_CURVATURE)))
                    };
                    residuals[cell] = (weight * miss).lanes;
                    quadratic[cell] = [(weight * curvature).lanes, Lanes::ZERO];
                    [weight * miss, weight * curvature]
                },
            );
            let shift = (residual / curvature).clamp_size(one);
            for cell in 0..cells {
                scores[cell] = (shift + scores[cell]).lanes;
                residuals[cell] = (simd.load(residuals[cell]) - shift * quadratic[cell][0]).lanes;
            }
            let factor = shift.map(exp);
            for odds in odds {
                *odds = (factor * *odds).lanes;
            }
            (self.intercept, self.total_curvature) = ((shift + self.intercept).lanes, curvature.lanes);
            if shift.abs().largest() < SMALL_SHIFT {
                break;
            }
        }
    }

    /// Updates the terms' gradients, and returns the worst violation of an optimality condition.
    pub fn measure(&mut self, block: &Block, penalty: Penalty) -> f32 {
        let measure = |term: &mut Term| {
            with_simd!(|simd| {
                let product = block.column(term.predictor).dot(simd, &self.residuals);
                term.gradient = (product * block.scales[term.predictor]).lanes;
                term.violation(simd, penalty).largest()
            })
        };
        self.terms.par_iter_mut().with_min_len(block.terms_for_a_thread()).map(measure).reduce(|| 0.0, f32::max)
    }

    /// Takes a step from a measured state to an evaluated one that is no worse in any lane.
    #[inline(always)]
    pub fn step<S: Simd>(
        &mut self,
        simd: S,
        block: &Block,
        rivals: Option<&[Lanes]>,
        penalty: Penalty,
        tolerance: f32,
    ) {
        let ceiling = self.objective(simd, block, rivals, penalty).mul_add(simd.splat(1.0 + 2e-5), simd.splat(1e-6));
        let mut model = Quadratic::new(block, &self.terms, &mut self.quadratic, &self.residuals, penalty);
        model.descend(simd, block, &mut self.terms, penalty, tolerance);
        let (start, shift, coordinates) = (self.intercept, simd.load(model.shift), model.coordinates);
        self.intercept = (shift + self.intercept).lanes;
        if self.quadratic.is_empty() {
            self.quadratic = model.cells;
            for (score, [_, change]) in self.scores.iter_mut().zip(&self.quadratic) {
                *score = (shift + *change + *score).lanes;
            }
            self.update_odds(simd);
        } else {
            self.rescore(simd, block);
        }
        for _ in 0..MOST_HALVINGS {
            self.evaluate(simd, block, rivals);
            let excess = self.objective(simd, block, rivals, penalty) - ceiling;
            if excess.positive_lanes() == 0 {
                return;
            }
            let back = excess.if_positive(simd.splat(0.5), simd.splat(0.0));
            self.intercept = (back * (simd.load(start) - self.intercept) + self.intercept).lanes;
            for coordinate in &coordinates {
                let beta = &mut self.terms[coordinate.term].beta;
                *beta = (back * (simd.load(coordinate.start) - *beta) + *beta).lanes;
            }
            self.rescore(simd, block);
        }
        self.evaluate(simd, block, rivals);
    }

    #[inline(always)]
    fn objective<S: Simd>(&self, simd: S, block: &Block, rivals: Option<&[Lanes]>, penalty: Penalty) -> Vector<S> {
        let [loss] = sum_over(
            simd,
            self.scores.len(),
            #[inline(always)]
            |cell| {
                let (target, weight) = (simd.splat(block.targets[self.index][cell]), block.weights[cell]);
                if block.is_gaussian {
                    return [(target - self.scores[cell]) * (target - self.scores[cell]) * weight * 0.5];
                }
                let own = simd.load(self.odds[cell]);
                let rivals = if let Some(rivals) = rivals { simd.load(rivals[cell]) } else { simd.splat(1.0) };
                [((own + rivals) / target.if_positive(own, rivals)).map(ln) * weight]
            },
        );
        let mut sum = simd.splat(0.0);
        for term in &self.terms {
            let ((lasso, ridge), size) = (term.penalty(simd, penalty), simd.load(term.beta).abs());
            sum = size.mul_add(ridge * size * 0.5 + lasso, sum);
        }
        sum + loss
    }
}
