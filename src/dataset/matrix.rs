//! The expression matrix: cells by genes, compressed by cell.

use std::{
    io::Write,
    ops::{Deref, Range},
    sync::Arc,
};

use bytemuck::Pod;
use memmap2::Mmap;

use crate::error::{Error, Result};

/// Each row holds one cell's non-zero values, by increasing gene.
pub struct Matrix {
    genes: usize,
    offsets: Array<u64>,
    indices: Array<u32>,
    values: Array<f32>,
}

/// Narrows a value for storage. One too small for `f32` (FPKM tables hold 1e-318) stays non-zero.
#[inline]
pub fn stored_value(value: f64) -> f32 {
    if value != 0.0 && value.abs() < f64::from(f32::MIN_POSITIVE) {
        f32::MIN_POSITIVE.copysign(value as f32)
    } else {
        value as f32
    }
}

/// Adds in eight lanes, which the compiler can turn into vector instructions.
pub(super) fn total(values: &[f32]) -> f64 {
    let (whole, rest) = values.as_chunks::<8>();
    let lanes =
        whole.iter().fold([0.0; 8], |sums, values| std::array::from_fn(|lane| sums[lane] + f64::from(values[lane])));
    lanes.into_iter().chain(rest.iter().map(|&value| value.into())).sum()
}

impl Matrix {
    /// Cell `i` owns `offsets[i]..offsets[i + 1]` of `indices` (increasing, below `genes`) and of
    /// `values` (finite, not zero).
    pub fn new(genes: usize, offsets: Vec<u64>, indices: Vec<u32>, values: Vec<f32>) -> Self {
        assert!(offsets.last() == Some(&(values.len() as u64)) && indices.len() == values.len());
        Self { genes, offsets: Array::Owned(offsets), indices: Array::Owned(indices), values: Array::Owned(values) }
    }

    /// From one full row of values for each cell.
    pub fn from_rows(genes: usize, rows: impl IntoIterator<Item = impl IntoIterator<Item = f32>>) -> Self {
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in rows {
            for (gene, value) in (0..).zip(row).filter(|&(_, value)| value != 0.0) {
                indices.push(gene);
                values.push(value);
            }
            offsets.push(values.len() as u64);
        }
        Self::new(genes, offsets, indices, values)
    }

    pub fn cells(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn genes(&self) -> usize {
        self.genes
    }

    /// Every non-zero value, cell after cell.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Where each cell starts in [`Self::values`], and the gene of each value.
    pub fn positions(&self) -> (&[u64], &[u32]) {
        (&self.offsets, &self.indices)
    }

    /// The genes detected in a cell, and their values.
    #[inline]
    pub fn row(&self, cell: usize) -> (&[u32], &[f32]) {
        let span = self.offsets[cell] as usize..self.offsets[cell + 1] as usize;
        (&self.indices[span.clone()], &self.values[span])
    }

    /// The part of [`Self::row`] that lies in a range of genes.
    #[inline]
    pub fn row_within(&self, cell: usize, range: &Range<usize>) -> (&[u32], &[f32]) {
        let (genes, values) = self.row(cell);
        let [start, end] = [range.start, range.end].map(|bound| genes.partition_point(|&gene| (gene as usize) < bound));
        (&genes[start..end], &values[start..end])
    }

    /// The three arrays end to end, as they lie in memory.
    pub(super) fn write(&self, out: &mut impl Write) -> std::io::Result<()> {
        out.write_all(bytemuck::cast_slice(&self.offsets))?;
        out.write_all(bytemuck::cast_slice(&self.indices))?;
        out.write_all(bytemuck::cast_slice(&self.values))
    }

    pub(super) fn mapped(file: Mmap, cells: usize, genes: usize, nonzeros: usize) -> Result<Self> {
        let indices_start = (cells + 1) * size_of::<u64>();
        let values_start = indices_start + nonzeros * size_of::<u32>();
        let end = values_start + nonzeros * size_of::<f32>();
        if file.len() != end {
            return Err(Error::internal("the stored matrix is damaged: import the data set again"));
        }
        let file = Arc::new(file);
        Ok(Self {
            genes,
            offsets: Array::Mapped(file.clone(), 0..indices_start),
            indices: Array::Mapped(file.clone(), indices_start..values_start),
            values: Array::Mapped(file, values_start..end),
        })
    }
}

enum Array<T> {
    Owned(Vec<T>),
    Mapped(Arc<Mmap>, Range<usize>),
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Owned(items) => items,
            Self::Mapped(file, bytes) => bytemuck::cast_slice(&file[bytes.clone()]),
        }
    }
}
