//! Plots of comparisons, as SVG and PNG.
