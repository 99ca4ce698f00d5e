//! Prices, token counts and prompt cache models.
