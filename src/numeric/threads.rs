//! The pool of threads that all the arithmetic runs on.

use crate::error::{Error, Result};

/// With `count` at zero, one for each core. The caller becomes one of them, which saves two wake-ups at each parallel step.
pub fn start(count: usize) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(count).use_current_thread().build_global().map_err(Error::internal)
}
