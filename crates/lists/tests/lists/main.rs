//! Lists as users save them, read through the public API.

mod json;
mod limits;
mod parquet;
mod plain;
mod properties;
mod support;
mod tables;
mod templates;
mod workbook;
