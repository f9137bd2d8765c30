//! Tells cells from the empty droplets of an unfiltered matrix.

use rayon::prelude::*;

use super::{Dataset, Units, matrix::total};

/// The column that tells merged samples apart.
pub const SAMPLE_COLUMN: &str = "sample";
/// Fewer barcodes than this are a plate or a small excerpt, not a droplet run.
const FEWEST_BARCODES: usize = 1000;
/// Over fewer genes, a cell's total says more about its type than about whether it is a cell.
const FEWEST_GENES: usize = 100;
const MOST_TARGETED_GENES: usize = 1000;

impl Dataset {
    /// Whether it has so few genes that they must be a chosen few.
    pub fn is_targeted(&self) -> bool {
        self.genes.len() <= MOST_TARGETED_GENES
    }

    /// For each barcode, whether it is no cell. In a matrix that is already filtered, those are only the ones with no
    /// value at all. Each sample is judged by itself, since their depths differ.
    pub fn empty_droplets(&self) -> Vec<bool> {
        let barcodes = 0..self.matrix.cells();
        let mut empty: Vec<bool> = barcodes.clone().map(|barcode| self.matrix.row(barcode).0.is_empty()).collect();
        if self.units != Units::Counts || barcodes.len() < FEWEST_BARCODES || self.genes.len() < FEWEST_GENES {
            return empty;
        }
        let totals: Vec<f64> =
            barcodes.clone().into_par_iter().map(|barcode| total(self.matrix.row(barcode).1)).collect();
        let merged = self.annotations.notes.iter().any(|note| note.code == "merged_samples");
        let column = self.annotations.table.columns.iter().find(|column| merged && column.name == SAMPLE_COLUMN);
        let sample_of = |barcode| column.and_then(|column| column.code(barcode)).map_or(0, |code| code + 1);
        let mut samples = vec![Vec::new(); column.map_or(0, |column| column.levels().len()) + 1];
        barcodes.clone().for_each(|barcode| samples[sample_of(barcode)].push(totals[barcode]));
        let thresholds: Vec<f64> = samples.into_iter().map(|totals| fewest_counts(totals).unwrap_or(0.0)).collect();
        barcodes.for_each(|barcode| empty[barcode] |= totals[barcode] < thresholds[sample_of(barcode)]);
        empty
    }
}

/// The total below which a barcode is an empty droplet, if most barcodes hold next to nothing.
fn fewest_counts(mut totals: Vec<f64>) -> Option<f64> {
    let barcodes = Some(totals.len()).filter(|&count| count >= FEWEST_BARCODES)?;
    totals.retain(|&total| total > 0.0);
    totals.sort_unstable_by(|a, b| b.total_cmp(a));
    let at_least = |threshold: f64| totals.partition_point(|&total| total >= threshold);
    // A full cell is the 99th percentile of the barcodes that lie within a factor of ten of a full cell.
    let mut full = *totals.get(10).or(totals.first())?;
    for _ in 0..10 {
        full = totals[at_least(full / 10.0) / 100].min(full);
    }
    // A hundredth of a full cell, but at least a few counts unless the cells themselves have few.
    let next_to_nothing = (full / 100.0).min(100.0).max((full / 20.0).min(4.0));
    if at_least(next_to_nothing) * 2 > barcodes {
        return None;
    }
    // Small cells have far under a tenth of a full one, so cut where barcodes are scarcest, and low if in doubt.
    let candidates = (0..=20).map(|step| full / 100.0 * 10_f64.powf(f64::from(step) / 20.0));
    let candidates = candidates.map(|threshold| threshold.max(10_f64.min(full / 10.0)));
    candidates.min_by_key(|threshold| at_least(threshold / 1.25) - at_least(threshold * 1.25))
}
