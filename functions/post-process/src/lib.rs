//! The post-process stage: de-duplicates results, writes records, plans the next batch.
