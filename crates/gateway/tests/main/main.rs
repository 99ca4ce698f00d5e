//! Tests that send requests through a gateway to playback, or to a server of their own.

mod access;
mod capture;
mod clearing;
mod compaction;
mod conversations;
mod estimates;
mod fairness;
mod spending;
mod support;
