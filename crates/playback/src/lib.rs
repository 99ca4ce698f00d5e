//! A local model server that follows scripted steps.
