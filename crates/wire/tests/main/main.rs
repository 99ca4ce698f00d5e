//! Tests of reading, editing and assembling, on requests and replies written for them.

mod edits;
mod failures;
mod properties;
mod replies;
