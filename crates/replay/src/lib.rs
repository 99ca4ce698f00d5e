//! Re-prices recorded runs under a variant.
