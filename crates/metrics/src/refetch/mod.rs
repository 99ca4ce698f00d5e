//! Calls that fetch again what the agent had already been shown.
