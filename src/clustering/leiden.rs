//! Communities of high modularity, by the Leiden algorithm (Traag, Waltman and van Eck 2019).
//!
//! Nodes move to better communities; each community is rebuilt from well-connected pieces; the pieces
//! become the nodes of a smaller graph; and so on. So every community that comes out is connected.

use std::collections::VecDeque;

use rand::seq::SliceRandom;

use super::{
    graph::Graph,
    partition::{by_size, count},
};
use crate::numeric::{
    random::{Generator, generator},
    statistics::parts,
};

const ITERATIONS: usize = 2;

pub fn leiden(graph: &Graph, resolution: f64, seed: u64) -> Vec<usize> {
    communities(graph, &degrees(graph), resolution, seed)
}

/// Communities that are unions of `parts`, at any resolution, for next to nothing each.
pub fn unions_of<'a>(graph: &Graph, parts: &'a [usize], seed: u64) -> impl Fn(f64) -> Vec<usize> + use<'a> {
    let (graph, degrees) = contracted(graph, &degrees(graph), parts);
    move |resolution| {
        let of_part = communities(&graph, &degrees, resolution, seed);
        by_size(&parts.iter().map(|&part| of_part[part]).collect::<Vec<_>>())
    }
}

fn degrees(graph: &Graph) -> Vec<f64> {
    (0..graph.nodes()).map(|node| graph.edges(node).iter().map(|edge| f64::from(edge.1)).sum()).collect()
}

fn communities(graph: &Graph, degrees: &[f64], resolution: f64, seed: u64) -> Vec<usize> {
    let cost = resolution / degrees.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let (level, mut random) = (Level { graph, degrees, cost }, generator(seed, "leiden", 0));
    by_size(
        &(0..ITERATIONS).fold((0..graph.nodes()).collect(), |communities, _| level.improve(communities, &mut random)),
    )
}

/// The graph with a node for each piece, and those nodes' degrees.
fn contracted(graph: &Graph, degrees: &[f64], pieces: &[usize]) -> (Graph, Vec<f64>) {
    let (parts, mut tally) = (parts(pieces), Tally::new(pieces.len()));
    let row = |(piece, nodes): (usize, &Vec<usize>)| {
        for &(other, weight) in nodes.iter().flat_map(|&node| graph.edges(node)) {
            tally.add(pieces[other as usize], weight);
        }
        tally
            .drain()
            .filter(|&(other, _)| other != piece)
            .map(|(other, weight)| (other as u32, weight))
            .collect::<Vec<_>>()
    };
    (
        Graph::from_rows(parts.iter().enumerate().map(row)),
        parts.iter().map(|nodes| nodes.iter().map(|&node| degrees[node]).sum()).collect(),
    )
}

/// Joining a set gains the weight of the edges to it, less `cost` × the node's degree × the set's.
struct Level<'a> {
    graph: &'a Graph,
    degrees: &'a [f64],
    cost: f64,
}

/// The weight from one node to each set that it touches.
struct Tally {
    weights: Vec<f32>,
    touched: Vec<u32>,
}

impl Tally {
    fn new(sets: usize) -> Self {
        Self { weights: vec![0.0; sets], touched: Vec::new() }
    }

    #[inline]
    fn add(&mut self, set: usize, weight: f32) {
        if self.weights[set] == 0.0 {
            self.touched.push(set as u32);
        }
        self.weights[set] += weight;
    }

    #[inline]
    fn drain(&mut self) -> impl Iterator<Item = (usize, f32)> {
        self.touched.drain(..).map(|set| (set as usize, std::mem::take(&mut self.weights[set as usize])))
    }
}

impl Level<'_> {
    fn improve(&self, mut communities: Vec<usize>, random: &mut Generator) -> Vec<usize> {
        let order = self.visiting_order(random);
        self.move_nodes(&mut communities, &order);
        let pieces = compact(self.refine(&communities, &order));
        if count(&pieces) == pieces.len() {
            return communities;
        }
        let (graph, degrees) = contracted(self.graph, self.degrees, &pieces);
        let mut start = vec![0; graph.nodes()];
        pieces.iter().zip(communities).for_each(|(&piece, community)| start[piece] = community);
        let of_piece = Level { graph: &graph, degrees: &degrees, cost: self.cost }.improve(compact(start), random);
        pieces.into_iter().map(|piece| of_piece[piece]).collect()
    }

    fn visiting_order(&self, random: &mut Generator) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.graph.nodes()).collect();
        order.shuffle(random);
        order
    }

    fn totals(&self, sets: &[usize]) -> Vec<f64> {
        let mut totals = vec![0.0; sets.len()];
        sets.iter().zip(self.degrees).for_each(|(&set, degree)| totals[set] += degree);
        totals
    }

    /// Visits every node, and then again those whose neighbours have moved.
    fn move_nodes(&self, communities: &mut [usize], order: &[usize]) {
        let (mut totals, mut tally) = (self.totals(communities), Tally::new(communities.len()));
        let mut sizes = super::partition::sizes(communities);
        sizes.resize(communities.len(), 0);
        let mut empty: Vec<usize> = (0..sizes.len()).filter(|&community| sizes[community] == 0).collect();
        let (mut queue, mut is_queued) = (VecDeque::from(order.to_vec()), vec![true; order.len()]);
        while let Some(node) = queue.pop_front() {
            let (own, degree) = (communities[node], self.degrees[node]);
            (is_queued[node], totals[own], sizes[own]) = (false, totals[own] - degree, sizes[own] - 1);
            self.graph.edges(node).iter().for_each(|&(other, weight)| tally.add(communities[other as usize], weight));
            let gain = |community: usize, weight: f32| f64::from(weight) - self.cost * degree * totals[community];
            // Staying gets a head start, so that rounding cannot keep a node going back and forth.
            let staying = (own, gain(own, tally.weights[own]) + 1e-6 * degree);
            let offers = tally
                .drain()
                .map(|(community, weight)| (community, gain(community, weight)))
                .chain(empty.last().map(|&alone| (alone, 0.0)));
            let (best, _) = offers.fold(staying, |best, offer| if offer.1 > best.1 { offer } else { best });
            if best != own {
                empty.pop_if(|alone| *alone == best);
                empty.extend((sizes[own] == 0).then_some(own));
                for &(other, _) in self.graph.edges(node) {
                    if communities[other as usize] != best && !std::mem::replace(&mut is_queued[other as usize], true) {
                        queue.push_back(other as usize);
                    }
                }
            }
            (communities[node], totals[best], sizes[best]) = (best, totals[best] + degree, sizes[best] + 1);
        }
    }

    /// From single nodes, each that is still alone joins the best piece of its community, if both are well connected to that.
    fn refine(&self, communities: &[usize], order: &[usize]) -> Vec<usize> {
        let inside = |node: usize| {
            self.graph.edges(node).iter().filter(move |edge| communities[edge.0 as usize] == communities[node])
        };
        let (community_totals, mut totals) = (self.totals(communities), self.degrees.to_vec());
        // The weight from each piece to the rest of its community.
        let mut outward: Vec<f64> =
            (0..order.len()).map(|node| inside(node).map(|edge| f64::from(edge.1)).sum()).collect();
        let (mut pieces, mut is_alone, mut tally): (Vec<usize>, _, _) =
            ((0..order.len()).collect(), vec![true; order.len()], Tally::new(order.len()));
        for &node in order {
            let is_connected = |piece: usize| {
                outward[piece] >= self.cost * totals[piece] * (community_totals[communities[node]] - totals[piece])
            };
            if !is_alone[node] || !is_connected(node) {
                continue;
            }
            inside(node).for_each(|&(other, weight)| tally.add(pieces[other as usize], weight));
            let offer = |(piece, weight): (usize, f32)| {
                (piece, f64::from(weight), f64::from(weight) - self.cost * self.degrees[node] * totals[piece])
            };
            let best = tally
                .drain()
                .map(offer)
                .filter(|offer| offer.2 >= 0.0 && is_connected(offer.0))
                .reduce(|best, offer| if offer.2 > best.2 { offer } else { best });
            if let Some((piece, weight, _)) = best {
                (pieces[node], is_alone[node], is_alone[piece]) = (piece, false, false);
                (totals[piece], outward[piece]) =
                    (totals[piece] + self.degrees[node], outward[piece] + outward[node] - 2.0 * weight);
            }
        }
        pieces
    }
}

/// Renumbers sets in order of appearance.
fn compact(mut sets: Vec<usize>) -> Vec<usize> {
    let (mut number, mut next) = (vec![None; count(&sets)], 0..);
    sets.iter_mut().for_each(|set| *set = *number[*set].get_or_insert_with(|| next.next().unwrap_or(0)));
    sets
}
