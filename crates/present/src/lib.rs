//! Tables and prose for the terminal and Markdown.
