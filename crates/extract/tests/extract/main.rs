//! Tests of the public interface, in one binary so that they link once.

mod assets;
mod charsets;
mod content;
mod dates;
mod differential;
mod filters;
mod forms;
mod hostile;
mod images;
mod links;
mod markdown;
mod metadata;
mod numbers;
mod preferences;
mod public_data;
mod robots;
mod scripts;
mod selectors;
mod sitemaps;
mod support;
mod xpath;
