//! Whether a gene's association with an outcome repeats from one independent unit to the next.

use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::numeric::{
    column::Column,
    simd::Lanes,
    statistics::{order, parts},
};
use crate::with_simd;

/// Beyond the strongest genes nothing could be significant, and the t distribution is slow.
const LEAST_T: f64 = 1.5;

/// For each gene, the Benjamini–Hochberg q-value of a t-test on the units' covariances with the
/// `outcome`, which sums to zero. Units count equally.
pub(super) fn q_values(genes: &[Column], outcome: &[f32], unit_of: &[usize]) -> Vec<f64> {
    let units = parts(unit_of);
    let count = units.len() as f64;
    let weights: Vec<f64> = unit_of.iter().map(|&unit| 1.0 / (count * units[unit].len() as f64)).collect();
    let centre: f64 = outcome.iter().zip(&weights).map(|(&y, weight)| f64::from(y) * weight).sum();
    let loads: Vec<f64> = outcome.iter().zip(&weights).map(|(&y, weight)| (f64::from(y) - centre) * weight).collect();
    let unit_loads: Vec<f64> = units.iter().map(|cells| cells.iter().map(|&cell| loads[cell]).sum()).collect();
    // An outcome that differs mostly between units costs a degree of freedom, as in a two-sample test.
    let between = unit_loads.iter().map(|load| load * load * count).sum::<f64>();
    let total: f64 = loads.iter().zip(&weights).map(|(load, weight)| load * load / weight).sum();
    let degrees = count - if between > 0.5 * total { 2.0 } else { 1.0 };
    let Ok(distribution) = StudentsT::new(0.0, 1.0, degrees) else { return vec![1.0; genes.len()] };
    let (load_squares, unit_load_squares) = (loads.iter().map(|load| load * load).sum::<f64>(), between / count);

    // At a scale that `f32` holds, each cell's weight, its load, and the load's square.
    let cells = outcome.len() as f64;
    let terms = |(weight, load): (&f64, &f64)| {
        let terms = [weight * cells, load * cells, (load * cells).powi(2)];
        Lanes::from_fn(|lane| terms.get(lane).map_or(0.0, |&term| term as f32))
    };
    let by_cell: Vec<Lanes> = weights.iter().zip(&loads).map(terms).collect();
    let p_value = |gene: &Column| {
        let [linear, quadratic] = with_simd!(|simd| {
            let sums = gene.accumulate::<_, _, 2, 2>(
                simd,
                &by_cell,
                #[inline(always)]
                |[linear, quadratic], value, terms| {
                    let weighted = value * *terms;
                    (*linear, *quadratic) = (*linear + weighted, weighted.mul_add(value, *quadratic));
                },
            );
            sums.map(|sum| sum.lanes.0.map(|sum| f64::from(sum) / cells))
        });
        let (mean, covariance, square) = (linear[0], linear[1], quadratic[0]);
        // Σ (share − mean × load)² over the units, where a unit's share is its part of the covariance.
        let squares = mean * mean * unit_load_squares
            + if units.len() == outcome.len() {
                (quadratic[2] - 2.0 * mean * linear[2]) / cells
            } else {
                let mut shares = vec![0.0; units.len()];
                gene.for_each(|cell, value| shares[unit_of[cell]] += f64::from(value) * loads[cell]);
                shares.iter().zip(&unit_loads).map(|(share, load)| share * (share - 2.0 * mean * load)).sum()
            };
        let across_units = (squares - covariance * covariance / count) * count / degrees;
        // A few units may agree by luck, but never truly better than independent cells would.
        let across_cells = (square - mean * mean - covariance * covariance / total) * load_squares;
        let t = covariance.abs() / across_units.max(across_cells).max(1e-30).sqrt();
        if t > LEAST_T { 2.0 * distribution.sf(t) } else { 1.0 }
    };
    let mut values: Vec<f64> = genes.par_iter().with_min_len(256).map(p_value).collect();
    let mut least = 1.0_f64;
    for (rank, gene) in order(&values).into_iter().enumerate().rev() {
        least = least.min(values[gene] * genes.len() as f64 / (rank + 1) as f64);
        values[gene] = least;
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::column::tests::standardised;

    #[test]
    fn with_a_label_for_each_donor_it_is_the_two_sample_t_test() {
        // Donor means 1, 2, 3 against 4, 6, 8: t = 3.098 on 4 degrees of freedom, and R gives p = 0.03628.
        let values: Vec<f32> = [1.0, 2.0, 3.0, 4.0, 6.0, 8.0].iter().flat_map(|&mean| [mean; 5]).collect();
        let outcome: Vec<f32> = (0..30).map(|cell| if cell < 15 { -0.5 } else { 0.5 }).collect();
        let donors: Vec<usize> = (0..30).map(|cell| cell / 5).collect();
        let q = q_values(&[standardised(&values)], &outcome, &donors)[0];
        assert!((q - 0.03628).abs() < 1e-4, "{q}");
    }

    #[test]
    fn single_cells_as_units_are_donors_of_identical_cells() {
        let (values, outcome) = (
            [0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 3.0, 5.0, 4.0],
            [-0.4, -0.4, -0.4, -0.4, -0.4, -0.4, 0.6, 0.6, 0.6, 0.6],
        );
        let single = q_values(&[standardised(&values)], &outcome, &Vec::from_iter(0..10))[0];
        let donors = Vec::from_iter((0..20).map(|cell| cell % 10));
        let doubled = q_values(&[standardised(&values.repeat(2))], &outcome.repeat(2), &donors)[0];
        assert!(single < 0.2 && (single - doubled).abs() < 1e-5, "{single} {doubled}");
    }
}
