//! A recording, rewriting proxy for model APIs.
