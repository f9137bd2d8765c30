//! Telling the base of logged values from what they are once it is undone.

use super::{Dataset, Units};

/// Each logarithm's name, and the natural logarithm of its base.
pub const BASES: [(&str, f64); 3] = [("ln", 1.0), ("log2", std::f64::consts::LN_2), ("log10", std::f64::consts::LN_10)];

pub struct Logarithm {
    pub name: &'static str,
    /// The natural logarithm of its base.
    pub scale: f64,
    /// What each cell adds up to without it.
    pub total: f64,
}

impl Logarithm {
    pub fn of(cells: &[&[f32]]) -> Option<Self> {
        let fit = |(name, scale): (&'static str, f64)| {
            let (total, spread) = common_total(cells, |x| (x * scale).exp_m1())?;
            Some((Self { name, scale, total }, spread))
        };
        let (best, spread) = BASES.into_iter().filter_map(fit).min_by(|a, b| a.1.total_cmp(&b.1))?;
        // A hundredth allows for the rounding of a text file.
        (best.total >= 100.0 && spread < 0.01).then_some(best)
    }
}

/// A few cells from all over a matrix.
pub fn telling_cells<'a>(cells: impl Iterator<Item = &'a [f32]> + Clone) -> Vec<&'a [f32]> {
    let cells = cells.filter(|values| values.len() > 1);
    cells.clone().step_by(cells.count() / 8 + 1).collect()
}

/// The first cell's total on a scale, and the largest share by which another cell's differs from it.
pub fn common_total(cells: &[&[f32]], scale: impl Fn(f64) -> f64) -> Option<(f64, f64)> {
    let total = |values: &[f32]| values.iter().map(|&value| scale(value.into())).sum::<f64>();
    let (first, others) = cells.split_first().filter(|(_, others)| others.len() > 1)?;
    let first = total(first);
    Some((first, others.iter().map(|values| (total(values) / first - 1.0).abs()).fold(0.0, f64::max)))
}

/// Whether a cell's values, on a scale, are counts divided by a size factor.
pub fn are_multiples(values: &[f32], scale: impl Fn(f64) -> f64) -> bool {
    let unit = scale(values.iter().copied().fold(f32::INFINITY, f32::min).into());
    let multiples = || values.iter().map(|&value| scale(value.into()) / unit);
    multiples().all(|multiple| multiple < 1000.0 && (multiple - multiple.round()).abs() < 0.02)
        && multiples().any(|multiple| multiple > 1.5)
}

impl Dataset {
    /// As [`Self::log_scale`], for logs of counts whose totals differ, as they do over some of the genes.
    pub fn log_scale_of_counts(&self, cells: &[usize]) -> Option<f64> {
        if self.units != Units::Log {
            return None;
        }
        let rows = || cells.iter().map(|&cell| self.matrix.row(cell).1);
        let fitting = |scale: f64| rows().filter(|values| are_multiples(values, |x| (x * scale).exp_m1())).count();
        let mut votes = BASES.map(|(_, scale)| (fitting(scale), scale));
        votes.sort_by_key(|&(cells, _)| cells);
        // In a cell with two or three values, they are often whole multiples by chance.
        let ([_, (second, _), (most, scale)], able) = (votes, rows().filter(|values| values.len() > 1).count());
        (most > 2 * second + 2 && most * 4 > able).then_some(scale)
    }

    /// The natural logarithm of the base, if the values are logged and add up to one total without it.
    pub fn log_scale(&self) -> Option<f64> {
        if self.units != Units::Log {
            return None;
        }
        let cells = telling_cells((0..self.cells.len()).map(|cell| self.matrix.row(cell).1));
        Logarithm::of(&cells).map(|logarithm| logarithm.scale)
    }
}
