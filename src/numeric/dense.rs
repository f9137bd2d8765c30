//! Dense linear algebra: ndarray's arrays on faer's kernels.
//!
//! Work is split into fixed pieces, so results do not depend on the number of threads.

use faer::{
    Accum, MatMut, MatRef, Par, Side,
    linalg::{matmul::matmul, solvers::Solve},
    traits::ComplexField,
};
use ndarray::{Array2, ArrayView2, LinalgScalar};
use rayon::prelude::*;

/// A view in row-major or column-major order, as faer takes it.
pub fn as_faer<'a, T>(view: ArrayView2<'a, T>) -> MatRef<'a, T> {
    let (rows, columns) = view.dim();
    match view.to_slice() {
        Some(by_row) => MatRef::from_row_major_slice(by_row, rows, columns),
        None => MatRef::from_column_major_slice(view.reversed_axes().to_slice().expect("contiguous"), rows, columns),
    }
}

pub fn product<T: LinalgScalar + ComplexField>(left: ArrayView2<T>, right: ArrayView2<T>) -> Array2<T> {
    let (left, right, columns) = (as_faer(left), as_faer(right), right.ncols());
    let mut result = Array2::zeros((left.nrows(), columns));
    // Few rows are worth sharing out only if they are long.
    let rows_a_task = if left.nrows() <= 256 && left.ncols() >= 1024 { 16 } else { 256 };
    let values = result.as_slice_mut().expect("a new array is contiguous");
    values.par_chunks_mut((rows_a_task * columns).max(1)).enumerate().for_each(|(task, values)| {
        let rows = values.len() / columns;
        let out = MatMut::from_row_major_slice_mut(values, rows, columns);
        matmul(out, Accum::Replace, left.subrows(task * rows_a_task, rows), right, T::one(), Par::Seq);
    });
    result
}

fn from_faer(matrix: MatRef<f64>) -> Array2<f64> {
    Array2::from_shape_fn(matrix.shape(), |(row, column)| matrix[(row, column)])
}

/// Eigenvalues from the largest, and an eigenvector in each column. `None` if an entry is not finite.
pub fn symmetric_eigen(matrix: ArrayView2<f64>) -> Option<(Vec<f64>, Array2<f64>)> {
    let eigen = matrix
        .iter()
        .all(|value| value.is_finite())
        .then(|| as_faer(matrix).self_adjoint_eigen(Side::Lower).ok())??;
    Some((eigen.S().column_vector().iter().rev().copied().collect(), from_faer(eigen.U().reverse_cols())))
}

/// (U, singular values from the largest, V), as thin as the matrix allows.
pub fn svd(matrix: ArrayView2<f64>) -> Option<(Array2<f64>, Vec<f64>, Array2<f64>)> {
    let svd = matrix.iter().all(|value| value.is_finite()).then(|| as_faer(matrix).thin_svd().ok())??;
    Some((from_faer(svd.U()), svd.S().column_vector().iter().copied().collect(), from_faer(svd.V())))
}

/// The lower triangle L with L Lᵀ = `matrix`, if that is positive definite.
pub fn cholesky(matrix: ArrayView2<f64>) -> Option<Array2<f64>> {
    as_faer(matrix).llt(Side::Lower).ok().map(|factor| from_faer(factor.L()))
}

pub fn invert_lower(triangle: ArrayView2<f64>) -> Array2<f64> {
    let mut inverse = faer::Mat::identity(triangle.nrows(), triangle.nrows());
    as_faer(triangle).solve_lower_triangular_in_place(inverse.as_mut());
    from_faer(inverse.as_ref())
}

/// X with `matrix` X = `right`, for a square matrix of full rank.
pub fn solve(matrix: ArrayView2<f64>, right: ArrayView2<f64>) -> Array2<f64> {
    from_faer(as_faer(matrix).partial_piv_lu().solve(as_faer(right)).as_ref())
}

/// Orthonormal rows that span the given ones, of which there are no more than their length.
pub fn orthonormal_rows(rows: ArrayView2<f64>) -> Array2<f64> {
    from_faer(as_faer(rows).transpose().qr().compute_thin_Q().transpose())
}
