//! Genes that are higher in each cluster than in the rest. They get effect sizes and no p-values,
//! since the clusters were drawn from these same values.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use crate::{
    analysis::cohort::Cohort,
    clustering::partition::sizes,
    dataset::Table,
    preprocess::{Sums, gene_flag, sums_by_group},
    row,
};

const PER_CLUSTER: usize = 50;

pub struct Markers {
    /// Clusters by genes.
    pub sums: Array2<Sums>,
    /// For each cluster, strongest first.
    pub lists: Vec<Vec<Marker>>,
}

pub struct Marker {
    /// Its column in the data set.
    pub gene: usize,
    cohens_d: f64,
    /// The difference in mean log-normalised expression.
    effect: f64,
    expressing: f64,
    expressing_elsewhere: f64,
}

impl Markers {
    pub fn new(cohort: &Cohort, partition: &[usize]) -> Self {
        let (sizes, cells) = (sizes(partition), partition.len() as f64);
        let sums = sums_by_group(
            &cohort.dataset.matrix,
            &cohort.cells,
            cohort.totals(&cohort.cells).as_deref(),
            sizes.len(),
            |cell| partition[cell],
        );
        let whole = sums.fold_axis(Axis(0), Sums::default(), |total, &own| total.plus(1.0, own));
        let of_cluster = |(cluster, &size): (usize, &usize)| {
            let (size, others) = (size as f64, cells - size as f64);
            let marker = |gene: usize| {
                let (own, rest) = (sums[(cluster, gene)], whole[gene].plus(-1.0, sums[(cluster, gene)]));
                let ((mean, variance), (other_mean, other_variance)) = (own.moments(size), rest.moments(others));
                // The small constant keeps a gene that hardly varies at all from leading the list.
                let cohens_d = (mean - other_mean) / ((variance + other_variance) / 2.0 + 1e-3).sqrt();
                Marker {
                    gene,
                    cohens_d,
                    effect: mean - other_mean,
                    expressing: own.detected / size,
                    expressing_elsewhere: rest.detected / others,
                }
            };
            let mut markers: Vec<Marker> = (0..whole.len())
                .filter(|&gene| sums[(cluster, gene)].detected > 0.0 && cohort.allowed[gene] && others > 0.0)
                .map(marker)
                .filter(|marker| marker.cohens_d > 1e-6)
                .collect();
            let stronger = |a: &Marker, b: &Marker| b.cohens_d.total_cmp(&a.cohens_d).then(a.gene.cmp(&b.gene));
            if markers.len() > PER_CLUSTER {
                markers.select_nth_unstable_by(PER_CLUSTER, stronger);
                markers.truncate(PER_CLUSTER);
            }
            markers.sort_by(stronger);
            markers
        };
        Self { lists: sizes.par_iter().enumerate().map(of_cluster).collect(), sums }
    }

    pub fn table(&self, cohort: &Cohort) -> Table {
        let mut table = Table::new([
            "cluster",
            "rank",
            "gene",
            "gene_id",
            "cohens_d",
            "effect",
            "expressing",
            "expressing_elsewhere",
            "flag",
        ]);
        for (cluster, list) in (1_usize..).zip(&self.lists) {
            for (rank, marker) in (1_usize..).zip(list) {
                let gene = &cohort.dataset.genes[marker.gene];
                let [d, effect, inside, outside] =
                    [marker.cohens_d, marker.effect, marker.expressing, marker.expressing_elsewhere]
                        .map(|figure| figure as f32);
                table.push(row![cluster, rank, &gene.symbol, &gene.id, d, effect, inside, outside, gene_flag(gene)]);
            }
        }
        table
    }
}
