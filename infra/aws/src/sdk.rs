//! How every SDK client is set up.

use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, ConfigLoader};

/// How long one try at a small request may take. The SDK would wait for minutes, or for ever,
/// while a lease ran out.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// The usual sources of credentials and region, with our timeouts and retries.
pub fn loader() -> ConfigLoader {
    let retries = RetryConfig::standard()
        .with_max_attempts(5)
        .with_initial_backoff(Duration::from_millis(100))
        .with_max_backoff(Duration::from_secs(2));
    let stalls = StalledStreamProtectionConfig::enabled().grace_period(2 * PATIENCE).build();
    aws_config::defaults(BehaviorVersion::latest())
        .retry_config(retries)
        .timeout_config(timeouts(PATIENCE))
        .stalled_stream_protection(stalls)
}

/// Timeouts under which each try gets `attempt`.
pub fn timeouts(attempt: Duration) -> TimeoutConfig {
    TimeoutConfig::builder()
        .connect_timeout(PATIENCE / 2)
        .operation_attempt_timeout(attempt)
        .build()
}
