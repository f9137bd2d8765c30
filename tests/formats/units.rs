use coterie::dataset::{Annotations, Matrix, Units};
use rand_distr::{Distribution, LogNormal, Poisson};

use super::*;

#[test]
fn units_are_recognised_from_the_values() {
    /// From a count, its cell's total and its gene's length.
    type Transform = fn(f64, f64, f64) -> f64;
    let scales: [(Transform, Units, &str); 9] = [
        (|count, _, length| if length < 12.0 { count / length.sqrt() } else { count }, Units::Counts, "estimated"),
        (|count, _, _| count, Units::Counts, "whole"),
        (|count, total, _| count / total * 1e6, Units::Normalised, "1000000"),
        (|count, total, _| count / total, Units::Normalised, "add up to 1 "),
        (|count, total, length| count / total / length * 1e6, Units::Normalised, "too large"),
        (|count, total, _| (count / total * 1e4).ln_1p(), Units::Log, "ln(1 + x)"),
        (|count, total, _| (count / total * 1e6 + 1.0).log2(), Units::Log, "log2(1 + x)"),
        (|count, _, _| (count + 1.0).log2(), Units::Log, ""),
        (|count, _, _| count.ln_1p() - 1.0, Units::Scaled, "negative"),
    ];
    // Shallow cells have mostly counts of one, whose log2(1 + x) is a whole number.
    for (seed, depth) in [0.03, 0.3, 50.0].into_iter().enumerate() {
        let mut random = random(seed as u64);
        let means: Vec<f64> = LogNormal::new(0.0, 1.0).unwrap().sample_iter(&mut random).take(800).collect();
        let mut cell = |_| means.iter().map(|mean| Poisson::new(mean * depth).unwrap().sample(&mut random)).collect();
        let counts: Vec<Vec<f64>> = (0..12).map(&mut cell).collect();
        for (transform, units, words) in scales {
            let mut text: String = (0..means.len()).map(|gene| format!(",gene{gene}")).collect();
            for (cell, counts) in counts.iter().enumerate() {
                let total = counts.iter().sum();
                text += &format!("\ncell{cell}");
                text.extend(
                    (1..)
                        .zip(counts)
                        .map(|(gene, &count)| format!(",{}", transform(count, total, f64::from(gene).sqrt()))),
                );
            }
            let dataset = import_one(text).unwrap();
            assert!(
                dataset.units == units && note(&dataset, "units").contains(words),
                "{depth}: {}",
                note(&dataset, "units")
            );
        }
    }
}

#[test]
fn the_user_may_overrule_the_units_but_counts_are_never_negative() {
    let with = |text: &str, options| import_with(&[("a", text.as_bytes())], &[], options);
    assert_eq!(with(SMALL_CSV, r#""units": "log""#).unwrap().units, Units::Log);
    assert_refused(
        with(&SMALL_CSV.replace(",3", ",-3"), r#""units": "counts""#),
        Code::InvalidParameter,
        &["negative"],
    );
}

/// Draws barcodes in groups of (how many, median total, spread of its log), and counts the flagged ones of each.
fn flagged(groups: &[(usize, f64, f64)]) -> Vec<usize> {
    let mut random = random(1);
    let mut totals = Vec::new();
    for &(count, median, spread) in groups {
        totals.extend(LogNormal::new(median.ln(), spread).unwrap().sample_iter(&mut random).take(count));
    }
    let matrix = Matrix::from_rows(1, totals.iter().map(|total| [total.round() as f32]));
    let (cells, embeddings) = Default::default();
    let genes = vec![coterie::dataset::Gene { id: "ACTB".into(), symbol: "ACTB".into() }; 100];
    let dataset =
        Dataset { matrix, genes, cells, units: Units::Counts, embeddings, annotations: Annotations::default() };
    let mut flags = dataset.empty_droplets().into_iter();
    groups.iter().map(|group| flags.by_ref().take(group.0).filter(|&empty| empty).count()).collect()
}

#[test]
fn empty_droplets_are_flagged_only_in_unfiltered_runs() {
    let (unused, stray) = ((60_000, 0.01, 0.1), (40_000, 1.5, 0.5));
    let raw = flagged(&[unused, stray, (20_000, 40.0, 0.35), (300, 700.0, 0.25), (3_000, 5_000.0, 0.5)]);
    assert_eq!(raw, [60_000, 40_000, 20_000, 0, 0]);
    assert_eq!(flagged(&[stray, (500, 2_000.0, 0.5)]), [40_000, 0]);

    assert_eq!(flagged(&[(5_000, 4_000.0, 1.2), (10, 0.01, 0.1)]), [0, 10], "a filtered run");
    assert_eq!(flagged(&[(20_000, 25.0, 0.8)]), [0], "a small panel");
    assert_eq!(flagged(&[(900, 3_000.0, 1.5), (600, 1e6, 0.5)]), [0, 0], "plates with many poor wells");
}
