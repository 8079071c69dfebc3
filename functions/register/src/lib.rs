//! The register stage: the HTTP API, and a job's own steps.
