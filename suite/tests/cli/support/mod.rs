//! What the tests share.

mod api;
mod image;
mod mirror;
mod process;
mod registry;
mod replica;
mod sandbox;

use std::time::{Duration, Instant};

pub use api::{create, inventory};
pub use image::{Layer, file_layer};
pub use mirror::{Fault, Mirror};
pub use process::{Finished, Running};
pub use registry::Registry;
pub use replica::{Replica, Stage};
pub use sandbox::{MANIFESTS, Sandbox};

/// A scenario that needs only the manager's webhooks.
pub const QUICK: &str = "suspend::unqueued_job_is_left_alone::job_set";
/// A scenario that waits out `workerLostTimeout`, and so can be met in the middle.
pub const SLOW: &str = "job_of_the_only_lost_worker_releases_its_quota";

/// Bounds a test that has failed. No passing one comes near it.
pub const PATIENCE: Duration = Duration::from_mins(3);

/// Polls for what gives no event, such as another program's processes.
pub async fn until<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
