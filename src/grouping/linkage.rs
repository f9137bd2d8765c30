//! Exact average linkage from short lists of neighbours.
//!
//! The similarity of two groups is the product of their mean vectors, so a group's similarity to a
//! union is at most its similarity to one of the parts. A stale figure is thus an upper bound:
//! groups wait in a heap under their bounds, and only the one on top is brought up to date.

use std::{borrow::Cow, cmp::Reverse, collections::BinaryHeap};

use super::forest::Merge;
use crate::numeric::{
    column::Column,
    neighbours::{Neighbour, Signs, nearest, nearest_among},
};

const LIST_LENGTH: usize = 24;
/// A search through all groups costs the same for one as for many, so it looks this far down the
/// heap for others that will need one soon.
const LOOK_AHEAD: usize = 256;
/// Similarities closer than this are equal as far as `f32` can tell.
const NOISE: f32 = 3e-7;

struct Cluster<'a> {
    /// The signed mean of its genes; `None` once it has merged or is known to stay alone.
    mean: Option<Cow<'a, Column>>,
    size: usize,
    height: f64,
    /// The cluster that it is now part of, or itself.
    successor: usize,
    /// Best first. NaN marks a similarity that is yet to be computed.
    neighbours: Vec<Neighbour>,
    /// A bound on its similarity to any cluster that holds none of `neighbours`.
    rest: f32,
}

impl Cluster<'_> {
    fn best(&self) -> f32 {
        self.neighbours.first().map_or(f32::NEG_INFINITY, |best| best.similarity)
    }

    fn needs_search(&self) -> bool {
        self.rest > self.best() + NOISE
    }
}

struct Linkage<'a> {
    clusters: Vec<Cluster<'a>>,
    signs: Signs,
    /// Only similarities above this lead to merges.
    floor: f32,
    /// Bits of the bound, which order as positive numbers do; ties go to the lowest index.
    heap: BinaryHeap<(u32, Reverse<usize>)>,
}

/// All merges up to height `widest`. The leaves are `columns`, by position.
pub(super) fn agglomerate(columns: &[&Column], signs: Signs, widest: f64) -> Vec<Merge> {
    let floor = (1.0 - widest - 1e-5).max(0.0) as f32;
    let leaf = |(id, &column)| Cluster {
        mean: Some(Cow::Borrowed(column)),
        size: 1,
        height: f64::MIN_POSITIVE,
        successor: id,
        neighbours: Vec::new(),
        rest: floor,
    };
    let mut linkage =
        Linkage { clusters: columns.iter().enumerate().map(leaf).collect(), signs, floor, heap: BinaryHeap::new() };
    linkage.restart(0..columns.len(), nearest_among(columns, signs, LIST_LENGTH + 1, floor));
    let mut merges = Vec::new();
    while let Some((bound, id)) = linkage.pop() {
        let cluster = &linkage.clusters[id];
        if cluster.best().max(cluster.rest) < bound || cluster.best().max(cluster.rest) <= floor {
            linkage.queue(id);
        } else if cluster.needs_search() || cluster.neighbours.is_empty() {
            linkage.search_ahead(id);
        } else {
            merges.push(linkage.merge(id, cluster.neighbours[0].id));
        }
    }
    merges
}

impl Linkage<'_> {
    /// The live cluster with the highest bound, brought up to date, and that bound.
    fn pop(&mut self) -> Option<(f32, usize)> {
        loop {
            let (bound, Reverse(id)) = self.heap.pop()?;
            if self.clusters[id].mean.is_some() {
                self.refresh(id);
                return Some((f32::from_bits(bound), id));
            }
        }
    }

    fn queue(&mut self, id: usize) {
        let cluster = &mut self.clusters[id];
        let bound = cluster.best().max(cluster.rest);
        if bound > self.floor {
            self.heap.push((bound.to_bits(), Reverse(id)));
        } else {
            cluster.mean = None;
        }
    }

    fn current(&mut self, mut id: usize) -> usize {
        while self.clusters[id].successor != id {
            self.clusters[id].successor = self.clusters[self.clusters[id].successor].successor;
            id = self.clusters[id].successor;
        }
        id
    }

    /// Replaces neighbours that have merged by what they merged into.
    fn refresh(&mut self, id: usize) {
        let mut list = std::mem::take(&mut self.clusters[id].neighbours);
        for neighbour in &mut list {
            let current = self.current(neighbour.id);
            if current != neighbour.id {
                *neighbour = Neighbour { id: current, similarity: f32::NAN };
            }
        }
        list.retain(|neighbour| neighbour.id != id && self.clusters[neighbour.id].mean.is_some());
        if list.iter().any(|neighbour| neighbour.similarity.is_nan()) {
            list.sort_unstable_by_key(|neighbour| neighbour.id);
            list.dedup_by_key(|neighbour| neighbour.id);
            let own = self.mean(id).to_dense();
            for neighbour in list.iter_mut().filter(|neighbour| neighbour.similarity.is_nan()) {
                let product = (self.mean(neighbour.id).dot_centred(&own) / own.len() as f64) as f32;
                neighbour.similarity = if self.signs == Signs::Free { product.abs() } else { product };
            }
            list.retain(|neighbour| neighbour.similarity > self.floor);
            list.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
        }
        self.set_neighbours(id, list);
    }

    fn set_neighbours(&mut self, id: usize, mut list: Vec<Neighbour>) {
        let cluster = &mut self.clusters[id];
        cluster.rest = list.get(LIST_LENGTH).map_or(cluster.rest, |dropped| dropped.similarity.max(cluster.rest));
        list.truncate(LIST_LENGTH);
        cluster.neighbours = list;
    }

    fn mean(&self, id: usize) -> &Column {
        self.clusters[id].mean.as_deref().expect("only live clusters are compared")
    }

    fn search_ahead(&mut self, first: usize) {
        let ahead: Vec<usize> = std::iter::from_fn(|| self.pop()).take(LOOK_AHEAD).map(|(_, id)| id).collect();
        let (mut unsure, sure): (Vec<usize>, Vec<usize>) =
            ahead.iter().partition(|&&id| self.clusters[id].needs_search());
        sure.into_iter().for_each(|id| self.queue(id));
        unsure.push(first);
        self.search(&unsure);
    }

    /// Gives `ids` new lists from all live clusters, and queues them.
    fn search(&mut self, ids: &[usize]) {
        let live = self.clusters.iter().enumerate().filter_map(|(id, cluster)| Some((id, cluster.mean.as_deref()?)));
        let queries: Vec<_> = ids.iter().map(|&id| (id, self.mean(id))).collect();
        let lists = nearest(&queries, &live.collect::<Vec<_>>(), self.signs, LIST_LENGTH + 1, self.floor);
        self.restart(ids.iter().copied(), lists);
    }

    fn restart(&mut self, ids: impl Iterator<Item = usize>, lists: Vec<Vec<Neighbour>>) {
        for (id, list) in ids.zip(lists) {
            self.clusters[id].rest = self.floor;
            self.set_neighbours(id, list);
            self.queue(id);
        }
    }

    fn merge(&mut self, left: usize, right: usize) -> Merge {
        let id = self.clusters.len();
        let product = self.mean(right).dot_centred(&self.mean(left).to_dense()) / self.mean(left).cells() as f64;
        let (a, b) = (&self.clusters[left], &self.clusters[right]);
        let (size, height) = (a.size + b.size, (1.0 - product.abs()).max(a.height).max(b.height));
        let share = b.size as f64 / size as f64;
        let merged = Cluster {
            mean: Some(Cow::Owned(Column::combine([
                (1.0 - share, self.mean(left)),
                (share.copysign(product), self.mean(right)),
            ]))),
            size,
            height,
            successor: id,
            neighbours: (a.neighbours.iter().chain(&b.neighbours))
                .map(|n| Neighbour { id: n.id, similarity: f32::NAN })
                .collect(),
            rest: a.rest + (b.rest - a.rest) * share as f32,
        };
        for part in [left, right] {
            let part = &mut self.clusters[part];
            (part.mean, part.neighbours, part.successor) = (None, Vec::new(), id);
        }
        self.clusters.push(merged);
        self.refresh(id);
        self.queue(id);
        Merge { left, right, right_flipped: product < 0.0, height }
    }
}
