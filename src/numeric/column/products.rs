//! The products of many columns with many vectors, which is where most of the arithmetic goes.

use std::ops::Range;

use rayon::prelude::*;

use super::Column;
use crate::{
    numeric::simd::{Lanes, Load, RUN, Simd, Vector},
    with_simd,
};

/// As [`Column::dot`], for each of `columns` with `16 × N` vectors. A few hundred columns at a time are best.
pub fn products<const N: usize>(columns: &[&Column], by_cell: &[[Lanes; N]]) -> Vec<[Lanes; N]> {
    /// What stays in a core's own cache.
    const TILE_BYTES: usize = 768 << 10;
    let (dense, sparse): (Vec<usize>, Vec<usize>) =
        (0..columns.len()).partition(|&place| columns[place].rows.is_none());
    let (tiles, mut products) = (size_of_val(by_cell).div_ceil(TILE_BYTES), vec![[Lanes::ZERO; N]; columns.len()]);
    with_simd!(|simd| {
        // The same share of each column falls on much the same cells, which then come from the cache.
        for tile in 0..tiles {
            let cells = by_cell.len() * tile / tiles..by_cell.len() * (tile + 1) / tiles;
            match simd.registers_are_wide() {
                true => add_dense::<_, N, 6>(simd, columns, &dense, cells, by_cell, &mut products),
                false => add_dense::<_, N, 2>(simd, columns, &dense, cells, by_cell, &mut products),
            }
            for &place in &sparse {
                let (column, totals) = (columns[place], &mut products[place]);
                let part = column.stored() * tile / tiles..column.stored() * (tile + 1) / tiles;
                let sums = match N {
                    1 => column.accumulate_part::<_, _, N, 4>(
                        simd,
                        part,
                        by_cell,
                        #[inline(always)]
                        |sums, value, cell| add_cell(simd, sums, value, cell),
                    ),
                    _ => column.accumulate_part::<_, _, N, 2>(
                        simd,
                        part,
                        by_cell,
                        #[inline(always)]
                        |sums, value, cell| add_cell(simd, sums, value, cell),
                    ),
                };
                for index in 0..N {
                    totals[index] = (sums[index] + totals[index]).lanes;
                }
            }
        }
    });
    products
}

/// Each load of a cell serves `WAYS` dense columns, whose sums all stay in registers.
#[inline(always)]
fn add_dense<S: Simd, const N: usize, const WAYS: usize>(
    simd: S,
    columns: &[&Column],
    dense: &[usize],
    cells: Range<usize>,
    by_cell: &[[Lanes; N]],
    products: &mut [[Lanes; N]],
) {
    for places in dense.chunks(WAYS) {
        for start in cells.clone().step_by(RUN) {
            let by_cell = &by_cell[start..cells.end.min(start + RUN)];
            let values: [&[f32]; WAYS] =
                std::array::from_fn(|way| &columns[places[way.min(places.len() - 1)]].values[start..][..by_cell.len()]);
            let mut sums = [[simd.splat(0.0); N]; WAYS];
            for (row, cell) in by_cell.iter().enumerate() {
                for way in 0..WAYS {
                    add_cell(simd, &mut sums[way], simd.splat(values[way][row]), cell);
                }
            }
            for (&place, sums) in places.iter().zip(sums) {
                for index in 0..N {
                    products[place][index] = (sums[index] + products[place][index]).lanes;
                }
            }
        }
    }
}

#[inline(always)]
fn add_cell<S: Simd, const N: usize>(simd: S, sums: &mut [Vector<S>; N], value: Vector<S>, cell: &[Lanes; N]) {
    for index in 0..N {
        sums[index] = value.mul_add(simd.load(cell[index]), sums[index]);
    }
}

/// [`products`] on every thread.
pub fn all_products<const N: usize>(columns: &[&Column], by_cell: &[[Lanes; N]]) -> Vec<[Lanes; N]> {
    let share = columns.len().div_ceil(16 * rayon::current_num_threads()).clamp(24, 1024);
    let mut all = vec![[Lanes::ZERO; N]; columns.len()];
    all.par_chunks_mut(share)
        .zip(columns.par_chunks(share))
        .for_each(|(own, columns)| own.copy_from_slice(&products(columns, by_cell)));
    all
}
