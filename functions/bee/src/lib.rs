//! The Bee stage: fetches a batch, stores the bodies, scrapes links and fields.
