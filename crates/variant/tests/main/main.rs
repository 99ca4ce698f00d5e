//! Variants and levers, through the crate's public interface.

mod corpus;
mod files;
mod filter;
mod properties;
mod requests;
mod results;
mod selective;
mod support;
