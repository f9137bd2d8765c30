//! What ties the classes of a multinomial model together: each one's exp(score), for each cell.

use super::response::LARGEST_SCORE;
use crate::numeric::{
    elementary::exp,
    simd::{Lanes, Load, Simd},
};

pub(super) struct Odds {
    own: Vec<Vec<Lanes>>,
    /// The sum over the classes that have had their turn in this round.
    earlier: Vec<Lanes>,
    /// For each class, the sum over those after it; and from its turn on, over all the others.
    rivals: Vec<Vec<Lanes>>,
}

impl Odds {
    /// They are yet to be [`Self::update`]d.
    pub fn new(classes: usize, cells: usize) -> Self {
        let zeros = vec![Lanes::ZERO; cells];
        Self { own: vec![zeros.clone(); classes], rivals: vec![zeros.clone(); classes], earlier: zeros }
    }

    #[inline(always)]
    pub fn update<S: Simd>(&mut self, simd: S, class: usize, scores: &[Lanes]) {
        for (odds, score) in self.own[class].iter_mut().zip(scores) {
            *odds = simd.load(*score).clamp_size(simd.splat(LARGEST_SCORE)).map(exp).lanes;
        }
    }

    /// The sum over the other classes, which ask in turn. Taking a class's own from a total would lose the digits.
    #[inline(always)]
    pub fn rivals<S: Simd>(&mut self, simd: S, class: usize) -> &[Lanes] {
        if class == 0 {
            self.earlier.fill(Lanes::ZERO);
            self.rivals[self.own.len() - 1].fill(Lanes::ZERO);
            for next in (1..self.own.len()).rev() {
                let [sums, later] = self.rivals.get_disjoint_mut([next - 1, next]).expect("two classes");
                for ((sum, later), odds) in sums.iter_mut().zip(later).zip(&self.own[next]) {
                    *sum = (simd.load(*later) + *odds).lanes;
                }
            }
        } else {
            for ((sum, earlier), odds) in self.rivals[class].iter_mut().zip(&mut self.earlier).zip(&self.own[class - 1])
            {
                *earlier = (simd.load(*earlier) + *odds).lanes;
                *sum = (simd.load(*sum) + *earlier).lanes;
            }
        }
        &self.rivals[class]
    }
}
