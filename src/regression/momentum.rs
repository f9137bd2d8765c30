//! A line search along the last round's move, after the classes of a multinomial model have each had a turn.
//!
//! Similar classes can move together almost for free, which by turns they find only slowly. This is the method of
//! parallel tangents (Shah, Buehler and Kempthorne 1964), which for gradient steps equals conjugate gradients.

use rayon::prelude::*;

use super::{
    block::Block,
    newton::{Output, Penalty, onward},
};
use crate::{
    numeric::simd::{Lanes, Load, Simd, Vector, sum_over},
    with_simd,
};

/// How many times the last move the search may go.
const REACH: f32 = 3.0;

/// Where a round left each output: its terms, and then its intercept.
#[derive(Default)]
pub(super) struct Momentum(Vec<Vec<Lanes>>);

impl Momentum {
    pub fn new(outputs: &[Output]) -> Self {
        let position = |output: &Output| output.terms.iter().map(|term| term.beta).chain([output.intercept]).collect();
        Self(outputs.iter().map(position).collect())
    }

    /// Searches onward from the end of the next round. Leaves the outputs to be evaluated.
    pub fn coast(self, block: &Block, outputs: &mut [Output], penalty: Penalty) {
        let Self(mut moves) = self;
        let aim = |(output, moves): (&mut Output, &mut Vec<Lanes>)| with_simd!(|simd| aim(simd, block, output, moves));
        outputs.par_iter_mut().zip(&mut moves).for_each(aim);
        let length = with_simd!(|simd| best_length(simd, block, outputs, &moves, penalty).lanes);
        outputs.par_iter_mut().zip(&moves).for_each(|(output, moves)| {
            with_simd!(|simd| {
                let coefficients = output.terms.iter_mut().map(|term| &mut term.beta).chain([&mut output.intercept]);
                for (value, change) in coefficients.zip(moves) {
                    *value = (simd.load(length) * *change + *value).lanes;
                }
                for (score, change) in output.scores.iter_mut().zip(&output.residuals) {
                    *score = (simd.load(length) * *change + *score).lanes;
                }
                output.update_odds(simd);
            })
        });
    }
}

/// Turns the last round's position into the move to search along, whose change of scores replaces the residuals.
#[inline(always)]
fn aim<S: Simd>(simd: S, block: &Block, output: &mut Output, moves: &mut [Lanes]) {
    let (intercept, moves) = moves.split_last_mut().expect("the intercept comes last");
    *intercept = ((simd.load(output.intercept) - *intercept) * REACH).lanes;
    output.residuals.fill(*intercept);
    for (term, change) in output.terms.iter().zip(moves) {
        *change = (simd.load(onward(simd, *change, term.beta, simd.splat(REACH))) - term.beta).lanes;
        block.add_scores(simd, term.predictor, *change, &mut output.residuals);
    }
}

/// One Newton step on the objective along the move, in which no coefficient crosses zero.
#[inline(always)]
fn best_length<S: Simd>(
    simd: S,
    block: &Block,
    outputs: &[Output],
    moves: &[Vec<Lanes>],
    penalty: Penalty,
) -> Vector<S> {
    let zero = simd.splat(0.0);
    let [mut slope, mut curvature] = sum_over(
        simd,
        block.weights.len(),
        #[inline(always)]
        |cell| {
            let [mut total, mut mean, mut square, mut own] = [zero; 4];
            for (output, targets) in outputs.iter().zip(&block.targets) {
                let change = simd.load(output.residuals[cell]) - outputs[0].residuals[cell];
                let weighted = change * output.odds[cell];
                (total, mean) = (total + output.odds[cell], mean + weighted);
                (square, own) = (weighted.mul_add(change, square), change.mul_add(simd.splat(targets[cell]), own));
            }
            let (mean, square) = (mean / total, square / total);
            [(mean - own) * block.weights[cell], (square - mean * mean) * block.weights[cell]]
        },
    );
    for (term, change) in outputs.iter().zip(moves).flat_map(|(output, moves)| output.terms.iter().zip(moves)) {
        let ((lasso, ridge), beta) = (term.penalty(simd, penalty), simd.load(term.beta));
        slope = slope + (beta.if_positive(lasso, zero - lasso) + ridge * beta) * *change;
        curvature = curvature + ridge * *change * *change;
    }
    ((zero - slope) / curvature.max(simd.splat(1e-20))).max(zero).min(simd.splat(1.0))
}
