//! What a lane is waiting for.
