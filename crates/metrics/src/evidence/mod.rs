//! The evidence rule: whether a lever hid text that a later call needed.
