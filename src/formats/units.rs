//! Recognises the scale of the values, so that nothing is normalised or logged twice.

use rayon::prelude::*;

use super::sparse::Sparse;
use crate::dataset::Units;
use crate::dataset::logarithm::{Logarithm, are_multiples, common_total, telling_cells};

/// Even log2 of a million is under 20, and any linear scale of a whole transcriptome goes far beyond.
const LARGEST_LOG: f32 = 25.0;

/// What one pass over the values shows.
#[derive(Clone, Copy, Default)]
pub struct Profile {
    pub smallest: f32,
    pub largest: f32,
    /// Values that are not whole numbers. NaN is one.
    pub fractions: usize,
    count: usize,
}

impl Profile {
    pub fn of(values: &[f32]) -> Self {
        let of_chunk = |chunk: &[f32]| {
            // Adding 2^23 rounds to a whole number, and unlike `round` and `f32::max` these steps are vectorised.
            const ROUNDER: f32 = 8_388_608.0;
            let (mut below, mut above, mut fractions) = (0, 0, 0_u32);
            for &value in chunk {
                let bits = if value.is_nan() { 0 } else { value.to_bits() as i32 };
                (below, above) = (below.max(bits ^ i32::MIN), above.max(bits));
                fractions += u32::from(
                    value.is_nan() | (value.abs() < ROUNDER) & (value.abs() + ROUNDER - ROUNDER != value.abs()),
                );
            }
            let (smallest, largest) = (-f32::from_bits(below as u32), f32::from_bits(above as u32));
            Self { smallest, largest, fractions: fractions as usize, count: chunk.len() }
        };
        values.par_chunks(1 << 16).map(of_chunk).reduce(Self::default, |a, b| Self {
            smallest: a.smallest.min(b.smallest),
            largest: a.largest.max(b.largest),
            fractions: a.fractions + b.fractions,
            count: a.count + b.count,
        })
    }
}

/// The units of a matrix of cells, and the evidence for them.
pub fn recognise(matrix: &Sparse, profile: Profile) -> (Units, String) {
    let Profile { smallest, largest, fractions, count } = profile;
    if smallest < 0.0 {
        let negative = matrix.values().iter().filter(|&&value| value < 0.0).count();
        return (Units::Scaled, format!("{negative} values are negative, the smallest {smallest}"));
    }
    if fractions == 0 {
        return (Units::Counts, "all are whole numbers".into());
    }
    let cells = telling_cells((0..matrix.lines()).map(|cell| matrix.line(cell).1));
    let could_be_log = largest <= LARGEST_LOG;
    if let Some(Logarithm { name, total, .. }) = Logarithm::of(&cells).filter(|_| could_be_log) {
        return (Units::Log, format!("they are {name}(1 + x), where x adds up to {total:.0} in each cell"));
    }
    // Logs of similar cells have similar totals too, but not to four digits.
    if let Some((total, ..5e-4)) = common_total(&cells, |x| x) {
        return (Units::Normalised, format!("they add up to {total:.0} in each cell"));
    }
    // log2(1 + x) of a count of one is a whole number too, and shallow cells have little else.
    if fractions * 2 < count && !(could_be_log && are_log2_of_counts(matrix.values())) {
        return (Units::Counts, "most are whole numbers, as in estimated counts".into());
    }
    if !could_be_log {
        return (Units::Normalised, format!("they have fractions, and the largest, {largest}, is too large for a log"));
    }
    if cells.iter().filter(|values| are_multiples(values, |x| x)).count() * 2 > cells.len() {
        return (Units::Normalised, "each cell's values are whole multiples of its smallest".into());
    }
    (Units::Log, format!("they have fractions, and the largest is only {largest}"))
}

fn are_log2_of_counts(values: &[f32]) -> bool {
    let undone = values.iter().filter(|value| value.fract() != 0.0).take(1000).map(|value| value.exp2());
    let whole = undone.clone().filter(|count| (count - count.round()).abs() < 0.01 * count).count();
    whole * 10 >= undone.count() * 9
}

pub fn describe(units: Units) -> &'static str {
    match units {
        Units::Counts => "counts",
        Units::Normalised => "normalised but not logged (like TPM or FPKM)",
        Units::Log => "already log-transformed, and are not transformed again",
        Units::Scaled => "scaled or centred, and are neither normalised nor logged",
    }
}
