//! Merging clusters that are no further apart than two halves of one cloud.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::{
    clustering::partition::by_size,
    numeric::{dense::product, statistics::parts},
};

/// The means of the halves of a normal distribution are 2 √(2/π) apart, and each half has variance 1 − 2/π.
const SPLIT_CLOUD: f64 = 2.647;

struct Cloud {
    size: f64,
    mean: Array1<f64>,
    scatter: Array2<f64>,
}

impl Cloud {
    fn new(points: Array2<f64>) -> Self {
        let mean = points.mean_axis(Axis(0)).expect("clusters are not empty");
        let gaps = &points - &mean;
        Self { size: points.nrows() as f64, scatter: product(gaps.t(), gaps.view()), mean }
    }

    fn absorb(&mut self, other: Self) {
        let (gap, size) = (&other.mean - &self.mean, self.size + other.size);
        let column = gap.view().insert_axis(Axis(1));
        self.scatter += &(other.scatter + column.dot(&column.t()) * (self.size * other.size / size));
        self.mean.scaled_add(other.size / size, &gap);
        self.size = size;
    }

    /// The distance between the means in standard deviations along the line through them, less `margin` standard errors.
    fn separation(&self, other: &Self, margin: f64) -> f64 {
        let gap = &self.mean - &other.mean;
        // Even the means of one cloud's random halves lie this far apart.
        let by_chance = |cloud: &Self| cloud.scatter.diag().sum() / (cloud.size * (cloud.size - 1.0).max(1.0));
        let variance = |cloud: &Self| gap.dot(&cloud.scatter.dot(&gap)) / cloud.size;
        let distance = (gap.dot(&gap) - by_chance(self) - by_chance(other))
            / ((variance(self) + variance(other)) / 2.0).sqrt().max(1e-150);
        distance
            - margin
                * (self.size.recip() + other.size.recip() + SPLIT_CLOUD.powi(2) / (2.0 * (self.size + other.size)))
                    .sqrt()
    }
}

#[derive(Clone, Copy)]
struct Pair {
    a: usize,
    b: usize,
    separation: f64,
    /// In the sum of squares, if they merge.
    rise: f64,
}

/// Merges the least separated pair until all are clearly apart, or `k` are left. If that leaves more than `k`, it goes
/// on by Ward's criterion, so that small clusters go first.
pub fn merge(points: ArrayView2<f64>, partition: &[usize], margin: f64, k: Option<usize>) -> Vec<usize> {
    let clusters = parts(partition);
    let mut clouds: Vec<Option<Cloud>> =
        clusters.iter().map(|cells| Some(Cloud::new(points.select(Axis(0), cells)))).collect();
    let between = |clouds: &[Option<Cloud>], a: usize, b: usize| {
        let (one, other) = (clouds[a].as_ref()?, clouds[b].as_ref()?);
        let rise = (&one.mean - &other.mean).pow2().sum() * one.size * other.size / (one.size + other.size);
        Some(Pair { a: a.min(b), b: a.max(b), separation: one.separation(other, margin), rise })
    };
    let mut pairs: Vec<Pair> = (0..clouds.len())
        .flat_map(|b| (0..b).map(move |a| (a, b)))
        .filter_map(|(a, b)| between(&clouds, a, b))
        .collect();
    let mut home: Vec<usize> = (0..clouds.len()).collect();
    for _ in k.unwrap_or(1)..clouds.len() {
        let least = |cost: fn(&Pair) -> f64| {
            *pairs.iter().min_by(|x, y| cost(x).total_cmp(&cost(y))).expect("two clusters are left")
        };
        let Pair { a, b, .. } = match least(|pair| pair.separation) {
            closest if closest.separation <= SPLIT_CLOUD => closest,
            _ if k.is_some() => least(|pair| pair.rise),
            _ => break,
        };
        clouds[b].take().zip(clouds[a].as_mut()).into_iter().for_each(|(gone, kept)| kept.absorb(gone));
        home.iter_mut().filter(|home| **home == b).for_each(|home| *home = a);
        pairs.retain(|pair| ![a, b].contains(&pair.a) && ![a, b].contains(&pair.b));
        pairs.extend((0..clouds.len()).filter(|&other| other != a).filter_map(|other| between(&clouds, a, other)));
    }
    by_size(&partition.iter().map(|&cluster| home[cluster]).collect::<Vec<_>>())
}
