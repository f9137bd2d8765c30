//! Proximal Newton steps for one linear score, by coordinate descent on its working set.

use rand::{SeedableRng, rngs::SmallRng, seq::SliceRandom};

use super::{block::Block, response::LARGEST_SCORE};
use crate::numeric::{
    elementary::{exp, ln},
    simd::{Lanes, Load, Simd, Vector, sum_over},
};

/// Keeps a Newton step finite where a cell's fitted probability is 0 or 1.
const LEAST_CURVATURE: f32 = 1e-5;
/// Keeps an unpenalised coefficient finite if its predictor separates the classes.
const COVARIATE_RIDGE: f32 = 1e-7;
const MOST_SWEEPS: usize = 200;
/// Descent that has not settled by now is creeping along a valley, and each step is lengthened.
const PLAIN_SWEEPS: usize = 2;
const OVERRELAXATION: f32 = 1.4;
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
    fn penalty<S: Simd>(&self, simd: S, penalty: Penalty) -> (Vector<S>, Vector<S>) {
        if self.penalised {
            (simd.splat(penalty.lasso), simd.load(penalty.ridge))
        } else {
            (simd.splat(0.0), simd.splat(COVARIATE_RIDGE))
        }
    }

    /// How far each lane is from meeting its optimality condition.
    #[inline(always)]
    fn violation<S: Simd>(&self, simd: S, penalty: Penalty) -> Vector<S> {
        let (lasso, ridge) = self.penalty(simd, penalty);
        let beta = simd.load(self.beta);
        let pull = simd.load(self.gradient) - ridge * beta;
        beta.abs().if_positive((pull - beta.if_positive(lasso, simd.splat(0.0) - lasso)).abs(), pull.abs() - lasso)
    }
}

/// A term during one Newton step.
struct Coordinate {
    term: usize,
    start: Lanes,
    /// Its product with the curvatures: how far a change of intercept moves its gradient.
    coupling: Lanes,
    /// Of the quadratic model along it, with the intercept following.
    curvature: Lanes,
    /// One over `curvature` plus the ridge penalty.
    compliance: Lanes,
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
    /// For each cell, weight × (target − fitted). They sum to zero.
    pub residuals: Vec<Lanes>,
    /// For each cell, the loss's curvature and the change of score in the current step, side by
    /// side because coordinate descent reads them together.
    quadratic: Vec<[Lanes; 2]>,
    total_curvature: Lanes,
    loss: Lanes,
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
            residuals: vec![Lanes::ZERO; cells],
            quadratic: vec![[Lanes::ZERO; 2]; cells],
            total_curvature: Lanes::ZERO,
            loss: Lanes::ZERO,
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
            if simd.load(term.beta).abs().positive_lanes() != 0 {
                let factor = simd.load(term.beta) * block.scales[term.predictor];
                block.column(term.predictor).add_to(simd, factor, &mut self.scores, |lanes| lanes);
            }
        }
    }

    /// Fits the intercept, and updates the residuals, curvatures and loss. `rivals` holds the
    /// summed exp(score) of the other classes for each cell; without it there is one, at score 0.
    #[inline(always)]
    pub fn evaluate<S: Simd>(&mut self, simd: S, block: &Block, rivals: Option<&[Lanes]>) {
        const SMALL_SHIFT: f32 = 0.01;
        let (one, cells) = (simd.splat(1.0), self.scores.len());
        for _ in 0..100 {
            let [loss, residual, curvature] = sum_over(
                simd,
                cells,
                #[inline(always)]
                |cell| {
                    let (score, weight) = (simd.load(self.scores[cell]), simd.load(block.weights[cell]));
                    let target = simd.splat(block.targets[self.index][cell]);
                    let (loss, miss, curvature) = if block.is_gaussian {
                        ((target - score) * (target - score) * 0.5, target - score, one)
                    } else {
                        let own = score.clamp_size(simd.splat(LARGEST_SCORE)).map(exp);
                        let rivals = if let Some(rivals) = rivals { simd.load(rivals[cell]) } else { one };
                        let share = one / (own + rivals);
                        let (yes, no) = (own * share, rivals * share);
                        let loss = target.if_positive(yes, no).map(ln) * -1.0;
                        (loss, target.if_positive(no, yes * -1.0), (yes * no).max(simd.splat(LEAST_CURVATURE)))
                    };
                    self.residuals[cell] = (weight * miss).lanes;
                    self.quadratic[cell] = [(weight * curvature).lanes, Lanes::ZERO];
                    [weight * loss, weight * miss, weight * curvature]
                },
            );
            let shift = (residual / curvature).clamp_size(one);
            for cell in 0..cells {
                self.scores[cell] = (shift + self.scores[cell]).lanes;
                self.residuals[cell] = (simd.load(self.residuals[cell]) - shift * self.quadratic[cell][0]).lanes;
            }
            self.intercept = (shift + self.intercept).lanes;
            (self.loss, self.total_curvature) = ((loss - shift * residual * 0.5).lanes, curvature.lanes);
            if shift.abs().largest() < SMALL_SHIFT {
                break;
            }
        }
    }

    /// Updates the terms' gradients, and returns the worst violation of an optimality condition.
    #[inline(always)]
    pub fn measure<S: Simd>(&mut self, simd: S, block: &Block, penalty: Penalty) -> f32 {
        let mut worst = simd.splat(0.0);
        for term in &mut self.terms {
            term.gradient =
                (block.column(term.predictor).dot(simd, &self.residuals) * block.scales[term.predictor]).lanes;
            worst = worst.max(term.violation(simd, penalty));
        }
        worst.largest()
    }

    /// Makes the next step longer, by taking the loss to be flatter than it is.
    #[inline(always)]
    pub fn embolden<S: Simd>(&mut self, simd: S, factor: f32) {
        for curvature in self.quadratic.iter_mut().map(|[curvature, _]| curvature).chain([&mut self.total_curvature]) {
            *curvature = (simd.load(*curvature) * factor.recip()).lanes;
        }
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
        let ceiling = self.objective(simd, penalty).mul_add(simd.splat(1.0 + 2e-5), simd.splat(1e-6));
        let (start, mut coordinates) = (self.intercept, self.coordinates(simd, block, penalty));
        let mut shift = simd.splat(0.0);
        let mut random = SmallRng::seed_from_u64(self.loss[0].to_bits().into());
        for sweep in 0..MOST_SWEEPS {
            if sweep == PLAIN_SWEEPS {
                self.overrelax(simd, &mut coordinates, penalty);
            }
            // In a fixed order, descent among correlated genes takes several times as many sweeps.
            coordinates.shuffle(&mut random);
            if self.sweep(simd, block, &coordinates, penalty, &mut shift) < tolerance {
                break;
            }
        }
        self.intercept = (shift + self.intercept).lanes;
        for (score, [_, change]) in self.scores.iter_mut().zip(&self.quadratic) {
            *score = (shift + *change + *score).lanes;
        }
        for _ in 0..MOST_HALVINGS {
            self.evaluate(simd, block, rivals);
            let excess = self.objective(simd, penalty) - ceiling;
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
    fn objective<S: Simd>(&self, simd: S, penalty: Penalty) -> Vector<S> {
        let mut sum = simd.splat(0.0);
        for term in &self.terms {
            let ((lasso, ridge), size) = (term.penalty(simd, penalty), simd.load(term.beta).abs());
            sum = size.mul_add(ridge * size * 0.5 + lasso, sum);
        }
        sum + self.loss
    }

    /// The terms that are in some lane's model, or ought to be.
    #[inline(always)]
    fn coordinates<S: Simd>(&self, simd: S, block: &Block, penalty: Penalty) -> Vec<Coordinate> {
        let mut coordinates = Vec::with_capacity(self.terms.len());
        for (index, term) in self.terms.iter().enumerate() {
            if simd.load(term.beta).abs().max(term.violation(simd, penalty)).positive_lanes() == 0 {
                continue;
            }
            let [sum, square] = block.column(term.predictor).accumulate::<S, _, 2, 2>(
                simd,
                &self.quadratic,
                #[inline(always)]
                |[sum, square], value, [curvature, _]| {
                    let weighted = value * *curvature;
                    (*sum, *square) = (*sum + weighted, weighted.mul_add(value, *square));
                },
            );
            let scale = simd.load(block.scales[term.predictor]);
            let (coupling, square) = (sum * scale, square * scale * scale);
            let curvature = (square - coupling * coupling / self.total_curvature).max(square * 1e-4 + 1e-12);
            coordinates.push(Coordinate {
                term: index,
                start: term.beta,
                coupling: coupling.lanes,
                curvature: curvature.lanes,
                compliance: (simd.splat(1.0) / (curvature + term.penalty(simd, penalty).1)).lanes,
            });
        }
        coordinates
    }

    #[inline(always)]
    fn overrelax<S: Simd>(&self, simd: S, coordinates: &mut [Coordinate], penalty: Penalty) {
        for coordinate in coordinates {
            let curvature = simd.load(coordinate.curvature) * OVERRELAXATION.recip();
            let ridge = self.terms[coordinate.term].penalty(simd, penalty).1;
            (coordinate.curvature, coordinate.compliance) =
                (curvature.lanes, (simd.splat(1.0) / (curvature + ridge)).lanes);
        }
    }

    /// Minimises the quadratic model along each coordinate in turn, with the intercept following by
    /// `shift`. Returns the largest gradient that it met.
    #[inline(always)]
    fn sweep<S: Simd>(
        &mut self,
        simd: S,
        block: &Block,
        coordinates: &[Coordinate],
        penalty: Penalty,
        shift: &mut Vector<S>,
    ) -> f32 {
        let softness = simd.splat(1.0) / self.total_curvature;
        let mut worst = simd.splat(0.0);
        for coordinate in coordinates {
            let term = &mut self.terms[coordinate.term];
            let (column, scale) = (block.column(term.predictor), block.scales[term.predictor]);
            let [explained] = column.accumulate::<S, _, 1, 4>(
                simd,
                &self.quadratic,
                #[inline(always)]
                |[sum], value, [curvature, change]| *sum = (value * *curvature).mul_add(simd.load(*change), *sum),
            );
            let gradient = simd.load(term.gradient) - explained * scale - *shift * coordinate.coupling;
            let (old, lasso) = (simd.load(term.beta), term.penalty(simd, penalty).0);
            let pull = old.mul_add(simd.load(coordinate.curvature), gradient);
            let new = (pull - pull.clamp_size(lasso)) * coordinate.compliance;
            term.beta = new.lanes;
            column.add_to(simd, (new - old) * scale, &mut self.quadratic, |[_, change]| change);
            *shift = *shift - (new - old) * coordinate.coupling * softness;
            worst = worst.max((new - old).abs() / coordinate.compliance);
        }
        worst.largest()
    }
}
