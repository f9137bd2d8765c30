//! Up to sixteen fits that differ only in their cells' weights, one in each lane.

use rayon::prelude::*;

use super::{Design, Response};
use crate::{
    numeric::{
        column::Column,
        simd::{Lanes, Load, Simd, set_bits},
        statistics::weighted_moments,
    },
    with_simd,
};

pub(super) struct Block<'a> {
    pub design: &'a Design<'a>,
    pub is_gaussian: bool,
    /// For each output, each cell's target.
    pub targets: Vec<Vec<f32>>,
    pub alpha: f32,
    /// For each cell; zero where it is held out.
    pub weights: Vec<Lanes>,
    /// For each predictor, one over its standard deviation; zero where it is constant.
    pub scales: Vec<Lanes>,
    /// Multiplies the ridge penalty: glmnet divides it by the standard deviation of a numeric response.
    pub ridge_factor: Lanes,
}

impl<'a> Block<'a> {
    /// Spare lanes repeat the first fit, which costs nothing and keeps them finite.
    pub fn new(design: &'a Design<'a>, response: &Response, fits: &[Vec<f32>], alpha: f64) -> Self {
        let fit = |lane: usize| fits.get(lane).unwrap_or(&fits[0]);
        let weights: Vec<Lanes> = (0..response.cells()).map(|cell| Lanes::from_fn(|lane| fit(lane)[cell])).collect();
        let scales = design.predictors.par_iter().with_min_len(256).map(|p| scales(p.column, &weights)).collect();
        let (targets, is_gaussian) = (response.targets(), matches!(response, Response::Numbers(_)));
        let ridge_factor = |lane| if is_gaussian { exact_scale(&targets[0], fit(lane).iter().copied()) } else { 1.0 };
        Self {
            design,
            is_gaussian,
            ridge_factor: Lanes::from_fn(ridge_factor),
            targets,
            alpha: alpha as f32,
            weights,
            scales,
        }
    }

    #[inline(always)]
    pub fn column(&self, predictor: usize) -> &'a Column {
        self.design.predictors[predictor].column
    }

    /// Adds to each cell's scores those of a coefficient on a standardised predictor.
    #[inline(always)]
    pub fn add_scores<S: Simd>(&self, simd: S, predictor: usize, beta: Lanes, scores: &mut [Lanes]) {
        if simd.load(beta).abs().positive_lanes() != 0 {
            self.column(predictor).add_to(simd, simd.load(beta) * self.scales[predictor], scores, |lanes| lanes);
        }
    }

    /// A pass over fewer predictors is not worth waking a thread for.
    pub fn terms_for_a_thread(&self) -> usize {
        2_000_000_usize.div_ceil(self.weights.len())
    }
}

fn scales(column: &Column, weights: &[Lanes]) -> Lanes {
    let (mut scales, doubtful) = with_simd!(|simd| {
        let [mean, square] = column.moments(simd, weights, |weights| weights);
        let variance = square - mean * mean;
        let scales = variance.if_positive(simd.splat(1.0) / variance.sqrt(), simd.splat(0.0));
        (scales.lanes, (square * 0.05 - variance).positive_lanes())
    });
    // Where that difference lost its digits, the predictor may be constant: look again with care.
    if doubtful != 0 {
        let values = column.to_dense();
        for lane in set_bits(doubtful) {
            scales[lane] = exact_scale(&values, weights.iter().map(|weights| weights[lane]));
        }
    }
    scales
}

fn exact_scale(values: &[f32], weights: impl Iterator<Item = f32> + Clone) -> f32 {
    let pairs =
        values.iter().zip(weights).filter(|&(_, weight)| weight > 0.0).map(|(&x, w)| (f64::from(x), f64::from(w)));
    let (mean, variance) = weighted_moments(pairs);
    // A spread at the level of f32 rounding is no spread.
    if variance.sqrt() > 1e-5 * mean.abs() { variance.sqrt().recip() as f32 } else { 0.0 }
}
