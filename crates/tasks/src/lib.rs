//! Coding tasks: bundled, in Harbor layout, or mined from git.
