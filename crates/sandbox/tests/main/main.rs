//! The same behaviour is asked of every kind of sandbox that runs on the host's own programs.
#![cfg(unix)]

mod commands;
mod isolation;
mod toolchains;
