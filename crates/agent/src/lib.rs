//! The built-in reference agent, and adapters for outside agents.
