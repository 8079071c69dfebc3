//! The three ports in memory. They never fail or take time; `faulty` adds that.

mod queue;
mod store;
mod table;

pub use queue::MemoryQueue;
pub use store::MemoryStore;
pub use table::MemoryTable;

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use honeybee_core::Hive;
    use honeybee_core::settings::Settings;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_ports_in_memory_keep_the_contract() {
        let store = MemoryStore::new("/hive", 64);
        let hive = Hive::new(
            Arc::new(MemoryTable::default()),
            Arc::new(MemoryQueue::default()),
            Arc::new(store.clone()),
            Arc::new(store),
            Settings::local(),
        );
        honeybee_contract::table(hive.table.clone()).await;
        honeybee_contract::queue(hive.queue.clone()).await;
        honeybee_contract::store(hive.store.clone()).await;
        honeybee_contract::claims(hive).await;
    }
}
