//! The columns most like each of some others, without ever holding a matrix of correlations.

use std::sync::{
    Mutex,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use rayon::prelude::*;

use crate::{
    numeric::{
        column::{Column, products, side_by_side},
        simd::{LANES, Lanes, Load, set_bits},
    },
    with_simd,
};

/// Whether a column that is turned over counts as the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signs {
    Free,
    Fixed,
}

#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub id: usize,
    /// The product over the number of cells (for genes, their correlation); its size if signs are free.
    pub similarity: f32,
}

const BATCH: usize = 4 * LANES;
const TARGETS_AT_ONCE: usize = 256;

/// For each query, its `count` most similar targets above `floor`, best first and never itself.
/// Both are (ID, column).
pub fn nearest(
    queries: &[(usize, &Column)],
    targets: &[(usize, &Column)],
    signs: Signs,
    count: usize,
    floor: f32,
) -> Vec<Vec<Neighbour>> {
    let search = Search { signs, count, floor };
    let batch = |queries: &[(usize, &Column)]| match queries.len().div_ceil(LANES) {
        1 => search.batch::<1>(queries, targets, |_| f32::INFINITY, |_, _| {}),
        _ => search.batch::<4>(queries, targets, |_| f32::INFINITY, |_, _| {}),
    };
    queries.par_chunks(BATCH).flat_map_iter(batch).collect()
}

/// As [`nearest`] with every column both a query and a target, by position. `floor` is not negative.
///
/// Each pair is compared once, in a pass over the sparser of the two.
pub fn nearest_among(columns: &[&Column], signs: Signs, count: usize, floor: f32) -> Vec<Vec<Neighbour>> {
    let mut by_size: Vec<(usize, &Column)> = columns.iter().copied().enumerate().collect();
    by_size.sort_by_key(|(_, column)| column.stored());
    let lists = Vec::from_iter(columns.iter().map(|_| Mutex::new(Vec::new())));
    let bars = Vec::from_iter(columns.iter().map(|_| AtomicU32::new(floor.to_bits())));
    let offer = |id: usize, neighbour: Neighbour| {
        if let Some(last) = insert(&mut lists[id].lock().unwrap(), neighbour, count) {
            bars[id].fetch_max(last.next_down().max(floor).to_bits(), Relaxed);
        }
    };
    // The fullest batches cost the most, and go first.
    (0..by_size.len()).step_by(BATCH).rev().par_bridge().for_each(|start| {
        let targets = &by_size[..by_size.len().min(start + BATCH)];
        // Within the batch, each pair is met from both sides anyway.
        let bar = |place: usize| {
            if place < start { f32::from_bits(bars[targets[place].0].load(Relaxed)) } else { f32::INFINITY }
        };
        let found = Search { signs, count, floor }.batch::<4>(&targets[start..], targets, bar, offer);
        for (&(id, _), list) in targets[start..].iter().zip(found) {
            list.into_iter().for_each(|neighbour| offer(id, neighbour));
        }
    });
    lists.into_iter().map(|list| list.into_inner().unwrap()).collect()
}

struct Search {
    signs: Signs,
    count: usize,
    floor: f32,
}

impl Search {
    /// The queries' lists. A target is also offered each query whose similarity beats the bar of its place.
    fn batch<const N: usize>(
        &self,
        queries: &[(usize, &Column)],
        targets: &[(usize, &Column)],
        bar_of_target: impl Fn(usize) -> f32,
        offer: impl Fn(usize, Neighbour),
    ) -> Vec<Vec<Neighbour>> {
        let cells = queries[0].1.cells();
        let by_cell = side_by_side::<N>(cells, queries.iter().map(|query| query.1));
        let mut lists: Vec<Vec<Neighbour>> = vec![Vec::new(); queries.len()];
        // What a similarity must beat to enter each list.
        let mut bars = [Lanes::splat(f32::INFINITY); N];
        (0..queries.len()).for_each(|query| bars[query / LANES][query % LANES] = self.floor);
        for (first, targets) in (0..).step_by(TARGETS_AT_ONCE).zip(targets.chunks(TARGETS_AT_ONCE)) {
            let products = products(&Vec::from_iter(targets.iter().map(|target| target.1)), &by_cell);
            with_simd!(|simd| {
                for (place, (&(id, _), products)) in (first..).zip(targets.iter().zip(&products)) {
                    let own_bar = bar_of_target(place);
                    for (block, products) in products.iter().enumerate() {
                        let products = simd.load(*products);
                        let products = if self.signs == Signs::Free { products.abs() } else { products };
                        let similarities = products * (1.0 / cells as f32);
                        let lowest = simd.load(bars[block]).min(simd.splat(own_bar));
                        for lane in set_bits((similarities - lowest).positive_lanes()) {
                            let (query, similarity) = (block * LANES + lane, similarities.lanes[lane]);
                            let Some(&(other, _)) = queries.get(query).filter(|query| query.0 != id) else { continue };
                            if similarity > bars[block][lane] {
                                let last = insert(&mut lists[query], Neighbour { id, similarity }, self.count);
                                bars[block][lane] = last.unwrap_or(self.floor);
                            }
                            if similarity > own_bar {
                                offer(id, Neighbour { id: other, similarity });
                            }
                        }
                    }
                }
            });
        }
        lists
    }
}

/// Keeps the best `count`, in whatever order they come. Returns the last similarity of a full list.
fn insert(list: &mut Vec<Neighbour>, new: Neighbour, count: usize) -> Option<f32> {
    let is_ahead =
        |old: &Neighbour| old.similarity > new.similarity || old.similarity == new.similarity && old.id < new.id;
    list.insert(list.partition_point(is_ahead), new);
    list.truncate(count);
    list.get(count - 1).map(|last| last.similarity)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::column::tests::correlated_columns;

    #[test]
    fn comparing_each_pair_once_finds_what_sorting_all_correlations_does() {
        let columns = correlated_columns(5, 300, 210);
        let lists = nearest_among(&Vec::from_iter(&columns), Signs::Free, 7, 0.2);
        for (id, list) in lists.iter().enumerate() {
            let own = columns[id].to_dense();
            let others = columns.iter().enumerate().filter(|other| other.0 != id);
            let mut sizes: Vec<f64> = others.map(|(_, other)| other.dot_centred(&own).abs() / 300.0).collect();
            sizes.sort_by(|a, b| b.total_cmp(a));
            assert_eq!(list.len(), sizes.iter().take(7).filter(|&&size| size > 0.2).count());
            for (neighbour, size) in list.iter().zip(sizes) {
                assert!((columns[neighbour.id].dot_centred(&own).abs() / 300.0 - size).abs() < 1e-5);
                assert!((f64::from(neighbour.similarity) - size).abs() < 1e-5);
            }
        }
    }
}
