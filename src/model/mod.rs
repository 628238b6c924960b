//! One node: its belief, what it learns and the kernels behind both.
