//! The contract of the ports, on DynamoDB, SQS and S3.

// `tests/run` leaves these tests to pytest by this name.
mod on_emulator;
