//! Lasting shifts in a series of nights.
