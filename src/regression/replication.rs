//! Whether a gene's association with an outcome repeats from one independent unit to the next.

use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::numeric::{
    column::Column,
    statistics::{order, parts},
};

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

    let p_value = |(shares, touched): &mut (Vec<f64>, Vec<usize>), gene: &Column| {
        let (mut mean, mut covariance, mut square, mut count_touched) = (0.0, 0.0, 0.0, 0);
        gene.for_each(|cell, value| {
            let (value, unit) = (f64::from(value), unit_of[cell]);
            (mean, square) = (mean + value * weights[cell], square + value * value * weights[cell]);
            covariance += value * loads[cell];
            touched[count_touched] = unit;
            count_touched += usize::from(shares[unit] == 0.0);
            shares[unit] += value * loads[cell];
        });
        // Σ (share − mean × load)² over all units, visiting only those where the gene is stored.
        let mut squares = mean * mean * unit_load_squares;
        for &unit in &touched[..count_touched] {
            let share = std::mem::take(&mut shares[unit]);
            squares += share * (share - 2.0 * mean * unit_loads[unit]);
        }
        let across_units = (squares - covariance * covariance / count) * count / degrees;
        // A few units may agree by luck, but never truly better than independent cells would.
        let across_cells = (square - mean * mean - covariance * covariance / total) * load_squares;
        let t = covariance.abs() / across_units.max(across_cells).max(1e-30).sqrt();
        if t > LEAST_T { 2.0 * distribution.sf(t) } else { 1.0 }
    };
    let mut values: Vec<f64> = genes
        .par_iter()
        .with_min_len(256)
        .map_init(|| (vec![0.0; units.len()], vec![0; unit_of.len()]), p_value)
        .collect();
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
}
