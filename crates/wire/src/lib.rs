//! The Anthropic and OpenAI wire APIs.
