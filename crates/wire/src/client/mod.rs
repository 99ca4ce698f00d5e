//! A conversation with a model, as the built-in agent holds it.
