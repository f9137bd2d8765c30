//! Sixteen `f32` side by side, on whichever vector instructions the CPU turns out to have.
//!
//! The kernels put one *problem* in each lane (a fold, a cluster centre, a principal component),
//! so one pass over a sparse column serves sixteen of them with no gathers or horizontal sums.

use std::ops::{Add, Div, Index, IndexMut, Mul, Range, Sub};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
pub use pulp::Simd;

pub const LANES: usize = 16;

/// Sixteen numbers at rest: one cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self::splat(0.0);

    pub const fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    pub fn from_fn(value: impl FnMut(usize) -> f32) -> Self {
        Self(std::array::from_fn(value))
    }
}

impl Index<usize> for Lanes {
    type Output = f32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &f32 {
        &self.0[lane]
    }
}

impl IndexMut<usize> for Lanes {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut f32 {
        &mut self.0[lane]
    }
}

/// Evaluates `$body`, compiled once for each instruction set, on the best one at hand.
/// Whatever the body calls must be `#[inline(always)]` to share in that.
#[macro_export]
macro_rules! with_simd {
    (|$simd:pat_param| $body:expr) => {
        match pulp::Arch::new() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4(simd) => $crate::with_simd!(@on simd, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3(simd) => $crate::with_simd!(@on simd, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon(simd) => $crate::with_simd!(@on simd, $simd, $body),
            _ => $crate::with_simd!(@on pulp::Scalar, $simd, $body),
        }
    };
    (@on $token:expr, $simd:pat_param, $body:expr) => {
        $crate::numeric::simd::run_on($token, #[inline(always)] || {
            let $simd = $token;
            $body
        })
    };
}

/// The bound makes the closure a plain `FnOnce`; any other is called through a shim that is not inlined.
#[inline(always)]
pub fn run_on<S: Simd, R>(simd: S, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

/// Sixteen numbers in registers.
#[derive(Clone, Copy)]
pub struct Vector<S> {
    simd: S,
    pub lanes: Lanes,
}

pub trait Load: Simd {
    /// Whether a [`Vector`] is one register.
    #[inline(always)]
    fn registers_are_wide(self) -> bool {
        Self::F32_LANES == LANES
    }

    #[inline(always)]
    fn load(self, lanes: Lanes) -> Vector<Self> {
        Vector { simd: self, lanes }
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Vector<Self> {
        let mut lanes = Lanes::ZERO;
        cast_slice_mut(&mut lanes.0).fill(self.splat_f32s(value));
        self.load(lanes)
    }
}

impl<S: Simd> Load for S {}

/// Applies one of pulp's operations to each register of the operands.
macro_rules! each_register {
    ($first:ident $(, $other:ident)* => $operation:expr) => {{
        let mut result = $first;
        for register in 0..LANES.div_euclid(S::F32_LANES) {
            let $first: S::f32s = cast_slice(&$first.lanes.0)[register];
            $(let $other: S::f32s = cast_slice(&$other.lanes.0)[register];)*
            cast_slice_mut(&mut result.lanes.0)[register] = $operation;
        }
        result
    }};
}

macro_rules! operator {
    ($trait:ident, $method:ident, $operation:ident) => {
        impl<S: Simd> $trait for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, right: Self) -> Self {
                let (simd, left) = (self.simd, self);
                each_register!(left, right => simd.$operation(left, right))
            }
        }

        impl<S: Simd> $trait<Lanes> for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, right: Lanes) -> Self {
                self.$method(self.simd.load(right))
            }
        }

        impl<S: Simd> $trait<f32> for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, right: f32) -> Self {
                self.$method(self.simd.splat(right))
            }
        }
    };
}

operator!(Add, add, add_f32s);
operator!(Sub, sub, sub_f32s);
operator!(Mul, mul, mul_f32s);
operator!(Div, div, div_f32s);

impl<S: Simd> Vector<S> {
    /// `self * factor + sum`
    #[inline(always)]
    pub fn mul_add(self, factor: Self, sum: Self) -> Self {
        let (simd, value) = (self.simd, self);
        each_register!(value, factor, sum => simd.mul_add_e_f32s(value, factor, sum))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        let (simd, value) = (self.simd, self);
        each_register!(value, other => simd.max_f32s(value, other))
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        let (simd, value) = (self.simd, self);
        each_register!(value, other => simd.min_f32s(value, other))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        let (simd, value) = (self.simd, self);
        each_register!(value => simd.abs_f32s(value))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let (simd, value) = (self.simd, self);
        each_register!(value => simd.sqrt_f32s(value))
    }

    /// Into `-bound..=bound`.
    #[inline(always)]
    pub fn clamp_size(self, bound: Self) -> Self {
        self.min(bound).max(self.simd.splat(0.0) - bound)
    }

    /// `then` in the lanes that are above zero, `otherwise` in the rest.
    #[inline(always)]
    pub fn if_positive(self, then: Self, otherwise: Self) -> Self {
        let (simd, value, zero) = (self.simd, self, self.simd.splat_f32s(0.0));
        each_register!(value, then, otherwise => simd.select_f32s(simd.greater_than_f32s(value, zero), then, otherwise))
    }

    /// For branch-free functions, which the compiler turns back into vector code.
    #[inline(always)]
    pub fn map(mut self, function: impl Fn(f32) -> f32) -> Self {
        for value in &mut self.lanes.0 {
            *value = function(*value);
        }
        self
    }

    #[inline(always)]
    pub fn largest(self) -> f32 {
        let registers: &[S::f32s] = cast_slice(&self.lanes.0);
        let mut largest = registers[0];
        for &register in &registers[1..] {
            largest = self.simd.max_f32s(largest, register);
        }
        self.simd.reduce_max_f32s(largest)
    }

    /// A bit for each lane that is above zero.
    #[inline(always)]
    pub fn positive_lanes(self) -> u32 {
        let mut bits = 0;
        for lane in 0..LANES {
            bits |= u32::from(self.lanes[lane] > 0.0) << lane;
        }
        bits
    }
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        position
    })
}

/// Summing in runs of this many, and then the runs, keeps `f32` good to about 1e-6 over a million terms.
pub const RUN: usize = 1024;

/// Adds up `part` over the runs of `0..length`.
#[inline(always)]
pub fn sum_in_runs<S: Simd, const N: usize>(
    simd: S,
    length: usize,
    mut part: impl FnMut(Range<usize>) -> [Vector<S>; N],
) -> [Vector<S>; N] {
    let mut total = [simd.splat(0.0); N];
    let mut start = 0;
    while start < length {
        let part = part(start..length.min(start + RUN));
        for index in 0..N {
            total[index] = total[index] + part[index];
        }
        start += RUN;
    }
    total
}

/// The sums of `terms(i)` over `0..length`.
#[inline(always)]
pub fn sum_over<S: Simd, const N: usize>(
    simd: S,
    length: usize,
    mut terms: impl FnMut(usize) -> [Vector<S>; N],
) -> [Vector<S>; N] {
    sum_in_runs(
        simd,
        length,
        #[inline(always)]
        |run| {
            let mut sums = [simd.splat(0.0); N];
            for position in run {
                let terms = terms(position);
                for index in 0..N {
                    sums[index] = sums[index] + terms[index];
                }
            }
            sums
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[inline(always)]
    fn expression<S: Simd>(simd: S, x: Lanes) -> (Lanes, f32, u32) {
        let x = simd.load(x);
        let y = x.if_positive(x.abs().sqrt(), x.mul_add(x, x)).clamp_size(simd.splat(20.0)) / 2.0;
        (y.lanes, y.largest(), x.positive_lanes())
    }

    #[test]
    fn every_instruction_set_agrees_with_plain_arithmetic() {
        let x = Lanes::from_fn(|lane| lane as f32 - 8.0);
        let y = Lanes(x.0.map(|x| if x > 0.0 { x.sqrt() } else { (x * x + x).min(20.0) } / 2.0));
        assert_eq!(with_simd!(|simd| expression(simd, x)), (y, 10.0, 0xfe00));
        assert_eq!(expression(pulp::Scalar, x), (y, 10.0, 0xfe00));
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = pulp::x86::V3::try_new() {
            assert_eq!(expression(avx2, x), (y, 10.0, 0xfe00));
        }
    }

    #[test]
    fn a_million_small_terms_sum_accurately() {
        let [sum] = with_simd!(|simd| sum_over(simd, 1_000_000, |_| [simd.splat(1e-6)]).map(|sum| sum.lanes));
        assert!((sum[0] - 1.0).abs() < 3e-5, "{}", sum[0]);
    }
}
