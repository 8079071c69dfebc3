//! Turns PDF, Office and EPUB files into Markdown.
