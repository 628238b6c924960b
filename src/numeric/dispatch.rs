//! Chooses a kernel's instructions at run time.
//!
//! Only what is inlined into the chosen closure gets them, hence the `#[inline(always)]` along every hot path.

use fearless_simd::Simd;

/// Runs a kernel with the instructions of a level. SSE4.2 has nothing to add to SSE2 here, and is not compiled.
#[cfg(target_arch = "x86_64")]
macro_rules! with_simd {
    ($level:expr, $simd:ident => $kernel:expr) => {
        match $level {
            fearless_simd::Level::Avx512($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $kernel,
            ),
            fearless_simd::Level::Avx2($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $kernel,
            ),
            level => $crate::numeric::dispatch::with_sse2(
                level,
                #[inline(always)]
                |$simd| $kernel,
            ),
        }
    };
}
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use fearless_simd::dispatch as with_simd;
#[cfg(target_arch = "x86_64")]
pub(crate) use with_simd;

/// Keeps the bulkiest copy of a kernel out of its caller.
#[cfg(target_arch = "x86_64")]
#[inline(never)]
pub(crate) fn with_sse2<R>(level: fearless_simd::Level, kernel: impl FnOnce(fearless_simd::Sse2) -> R) -> R {
    kernel(level.as_sse2().expect("every x86-64 CPU has SSE2"))
}

/// Runs rare or bulky work in a function of its own, which still has the instructions of `simd`.
macro_rules! out_of_line {
    ($simd:expr, $work:expr) => {
        $crate::numeric::dispatch::call(
            $simd,
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use out_of_line;

#[inline(never)]
pub(crate) fn call<S: Simd, R>(simd: S, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}

/// The instruction set that the loop over a batch was compiled for.
///
/// A method that takes one is compiled once for each set. Mark it `#[inline(always)]` to have it vectorised with that set.
pub trait Cpu: sealed::Instructions {}

impl<S: Simd> Cpu for S {}

mod sealed {
    pub trait Instructions: fearless_simd::Simd {}

    impl<S: fearless_simd::Simd> Instructions for S {}
}

/// Every instruction set that this CPU has, the best first.
pub(crate) fn available_levels() -> Vec<fearless_simd::Level> {
    use fearless_simd::Level;
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lesser = best.as_avx2().map(Level::Avx2);
    #[cfg(not(target_arch = "x86_64"))]
    let lesser = None;
    [best, Level::baseline()].into_iter().chain(lesser).collect()
}
