//! The arguments that say where trial rows come from and how they are labelled.
