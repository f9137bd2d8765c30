//! Principal components of sparse columns, which are never made dense.

use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::numeric::{
    column::{Column, all_products},
    dense::product,
    lanczos::{Effort, leading_eigen, random_start},
    random::generator,
    simd::{LANES, Lanes},
    statistics::arg_max,
};

/// Z Zᵀ, at the speed of dense arithmetic, is cheaper than a search's passes over Z while it takes no more than this many
/// multiplications for each stored value.
const WORTH_A_GRAM: usize = 2000;

pub struct Pca {
    /// Cells by components: U D.
    pub scores: Array2<f64>,
    /// Components by genes, each of length one. The largest loading of each is positive.
    pub loadings: Array2<f64>,
    /// Of each component's scores, with divisor n − 1.
    pub sds: Vec<f64>,
}

/// The matrix Z of cells by genes, held both ways so that either product is a pass of gathers.
pub struct Operator<'a> {
    pub genes: &'a [&'a Column],
    /// Of the genes' stored values; made when first needed.
    cells: OnceLock<Vec<Column>>,
    offsets: Vec<f64>,
    /// Each gene is multiplied by this.
    pub weights: Array1<f64>,
}

impl<'a> Operator<'a> {
    pub fn new(genes: &'a [&'a Column]) -> Self {
        Self {
            genes,
            cells: OnceLock::new(),
            offsets: genes.iter().map(|gene| gene.offset()).collect(),
            weights: Array1::ones(genes.len()),
        }
    }

    /// Z v for each row v.
    pub fn to_cells(&self, over_genes: ArrayView2<f64>) -> Array2<f64> {
        let cells = Vec::from_iter(self.cells.get_or_init(|| Column::transpose(self.genes)));
        products(&cells, over_genes, |gene| (self.weights[gene], self.offsets[gene]), |_| (1.0, 1.0))
    }

    /// Zᵀ u for each row u.
    pub fn to_genes(&self, over_cells: ArrayView2<f64>) -> Array2<f64> {
        products(self.genes, over_cells, |_| (1.0, 1.0), |gene| (self.weights[gene], self.offsets[gene]))
    }

    /// Z Zᵀ. Only a few genes at a time are made dense.
    pub fn gram(&self) -> Array2<f32> {
        const PARTS: usize = 4;
        let cells = self.genes[0].cells();
        let weighted: Vec<_> = self.genes.iter().zip(&self.weights).filter(|(_, weight)| **weight != 0.0).collect();
        let of_part = |part: &[(&&Column, &f64)]| {
            part.chunks(256).fold(Array2::zeros((cells, cells)), |sum: Array2<f32>, genes| {
                let mut dense = Array2::zeros((genes.len(), cells));
                for (mut row, (gene, weight)) in dense.rows_mut().into_iter().zip(genes) {
                    row.scaled_add(**weight as f32, &ndarray::aview1(&gene.to_dense()));
                }
                sum + product(dense.t(), dense.view())
            })
        };
        let parts: Vec<_> = weighted.par_chunks(weighted.len().div_ceil(PARTS).max(1)).map(of_part).collect();
        parts.into_iter().fold(Array2::zeros((cells, cells)), |sum, part| sum + part)
    }

    /// The first `count` components, of which there are at most as many as cells and as genes.
    pub fn pca(&self, count: usize, effort: Effort, seed: u64) -> Pca {
        let (cells, genes, mut random) = (self.genes[0].cells(), self.genes.len(), generator(seed, "pca", 0));
        let start = random_start(cells.min(genes), &mut random);
        let stored: usize = self.genes.iter().map(|gene| gene.stored()).sum();
        let gram =
            (cells < genes && cells * cells * genes <= WORTH_A_GRAM * stored).then(|| self.gram().mapv(f64::from));
        let apply = |rows: ArrayView2<f64>| match &gram {
            Some(gram) => product(rows, gram.view()),
            None if cells < genes => self.to_cells(self.to_genes(rows).view()),
            None => self.to_genes(self.to_cells(rows).view()),
        };
        let vectors = leading_eigen(apply, start, count, effort, &mut random).vectors;
        let mut loadings = if cells < genes { self.to_genes(vectors.view()) } else { vectors.clone() };
        let longest = loadings.row(0).dot(&loadings.row(0)).sqrt();
        let factors = loadings
            .map_axis(Axis(1), |loading| {
                let (length, largest) =
                    (loading.dot(&loading).sqrt(), arg_max(loading.iter().map(|value| value.abs())).unwrap_or(0));
                // Beyond the rank of Z there is only rounding, which must not be blown up to length one.
                if length > 1e-5 * longest { loading[largest].signum() / length } else { 0.0 }
            })
            .insert_axis(Axis(1));
        loadings *= &factors;
        let scores = if gram.is_some() { apply(vectors.view()) * &factors } else { self.to_cells(loadings.view()) };
        let sds = scores.rows().into_iter().map(|row| (row.dot(&row) / (cells.max(2) - 1) as f64).sqrt()).collect();
        Pca { scores: scores.t().as_standard_layout().into_owned(), loadings, sds }
    }
}

/// The product of each row with each column of a matrix whose entry (i, j) is (stored value − aᵢ bⱼ) × vᵢ wⱼ, where
/// `inner` gives (vᵢ, aᵢ) and `outer` gives (wⱼ, bⱼ).
fn products(
    columns: &[&Column],
    rows: ArrayView2<f64>,
    inner: impl Fn(usize) -> (f64, f64),
    outer: impl Fn(usize) -> (f64, f64),
) -> Array2<f64> {
    let mut result = Array2::zeros((rows.nrows(), columns.len()));
    for (rows, mut result) in rows.axis_chunks_iter(Axis(0), LANES).zip(result.axis_chunks_iter_mut(Axis(0), LANES)) {
        let (mut by_index, mut sums) = (vec![[Lanes::ZERO]; rows.ncols()], [0.0; LANES]);
        for (index, (values, [lanes])) in rows.columns().into_iter().zip(&mut by_index).enumerate() {
            let (weight, offset) = inner(index);
            for ((lane, sum), value) in lanes.0.iter_mut().zip(&mut sums).zip(values) {
                (*lane, *sum) = ((value * weight) as f32, *sum + value * weight * offset);
            }
        }
        for (index, (mut values, [lanes])) in
            result.columns_mut().into_iter().zip(all_products(columns, &by_index)).enumerate()
        {
            let (weight, offset) = outer(index);
            for ((value, lane), sum) in values.iter_mut().zip(lanes.0).zip(sums) {
                *value = (f64::from(lane) - sum * offset) * weight;
            }
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::{column::tests::correlated_columns, dense::svd};

    #[test]
    fn components_match_a_full_decomposition_on_tall_and_wide_data() {
        for (cells, genes, count) in [(700, 300, 10), (90, 500, 20), (5, 40, 4), (40, 3, 3)] {
            let columns = correlated_columns(2, cells, genes);
            let dense: Vec<Vec<f32>> = columns.iter().map(Column::to_dense).collect();
            let (u, d, _) =
                svd(Array2::from_shape_fn((cells, genes), |(cell, gene)| dense[gene][cell].into()).view()).unwrap();
            let pca = Operator::new(&Vec::from_iter(&columns)).pca(count, Effort { tolerance: 1e-5, steps: 100 }, 1);
            for (component, singular) in d.iter().enumerate().take(count) {
                assert!((pca.sds[component] * ((cells - 1) as f64).sqrt() / singular - 1.0).abs() < 1e-5);
                assert!(pca.scores.column(component).dot(&u.column(component)).abs() > 0.9999 * singular);
                let loadings = pca.loadings.row(component);
                assert!(loadings.iter().all(|&loading| -loading <= loadings.fold(0.0, |a: f64, &b| a.max(b))));
            }
        }
    }
}
