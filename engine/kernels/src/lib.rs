//! Group-by and shuffle kernels over Arrow record batches.
