//! Honeybee's ports on SQLite and files.
