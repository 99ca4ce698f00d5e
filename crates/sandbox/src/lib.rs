//! Isolated command execution with bubblewrap or containers.
