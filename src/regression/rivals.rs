//! What ties the classes of a multinomial model together: the sum of the others' exp(score), for each cell.

use super::newton::Output;
use crate::numeric::simd::{Lanes, Load, Simd};

pub(super) struct Rivals {
    /// The sum over the classes that have had their turn in this round.
    earlier: Vec<Lanes>,
    /// For each class, the sum over those after it; and from its turn on, over all the others.
    sums: Vec<Vec<Lanes>>,
}

impl Rivals {
    pub fn new(classes: usize, cells: usize) -> Self {
        let zeros = vec![Lanes::ZERO; cells];
        Self { sums: vec![zeros.clone(); classes], earlier: zeros }
    }

    /// The classes must ask in turn. Taking a class's own from a total would lose the digits.
    #[inline(always)]
    pub fn of<S: Simd>(&mut self, simd: S, class: usize, outputs: &[Output]) -> &[Lanes] {
        if class == 0 {
            self.earlier.fill(Lanes::ZERO);
            self.sums[outputs.len() - 1].fill(Lanes::ZERO);
            for next in (1..outputs.len()).rev() {
                let [sums, later] = self.sums.get_disjoint_mut([next - 1, next]).expect("two classes");
                for ((sum, later), odds) in sums.iter_mut().zip(later).zip(&outputs[next].odds) {
                    *sum = (simd.load(*later) + *odds).lanes;
                }
            }
        } else {
            let last = &outputs[class - 1].odds;
            for ((sum, earlier), odds) in self.sums[class].iter_mut().zip(&mut self.earlier).zip(last) {
                *earlier = (simd.load(*earlier) + *odds).lanes;
                *sum = (simd.load(*sum) + *earlier).lanes;
            }
        }
        &self.sums[class]
    }
}
