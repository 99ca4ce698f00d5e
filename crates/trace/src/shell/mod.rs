//! Shell commands, parsed far enough to tell what they do.
