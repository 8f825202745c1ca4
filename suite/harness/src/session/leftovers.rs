//! Puts an end to the Workloads of earlier scenarios, for a profile under which they would hold up or swamp the next.

use clusters::ClusterName;
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::jiff::Timestamp;
use objects::api_time;
use objects::kueue::{ConditionType, Reason, Workload};
use serde_json::{Value, json};

use super::Session;
use crate::api::{Part, Persist, Resource, Rest, Target, metadata_text, typed};
use crate::error::{Step, Stop};
use crate::names::is_suite_name;

const CONCURRENT_WRITES: usize = 8;

impl Session {
    /// Only while no scenario runs.
    pub async fn finish_earlier_workloads(&self) -> Step {
        let rest = self.rest(ClusterName::Manager)?;
        let all = rest.list_if_served(Resource::Workload, None, "").await?;
        let ours = all.into_iter().filter(|workload| is_suite_name(metadata_text(workload, "namespace")));
        let writes =
            stream::iter(ours).map(|workload| finish(rest, workload)).buffer_unordered(CONCURRENT_WRITES);
        writes.try_collect::<()>().await.map_err(|stop| Stop::Inconclusive(stop.to_string()))
    }
}

async fn finish(rest: &Rest, workload: Value) -> Step {
    let (target, finished) = (Target::of(Resource::Workload, &workload), ConditionType::Finished.as_ref());
    let mut stored = Some(workload);
    while let Some(mut workload) = stored {
        if typed::<Workload>(&workload)?.is_finished() {
            break;
        }
        let mut conditions = workload["status"]["conditions"].as_array().cloned().unwrap_or_default();
        conditions.push(json!({
            "type": finished,
            "status": "True",
            "reason": Reason::Failed.as_ref(),
            "message": "Its scenario is over",
            "lastTransitionTime": api_time(Timestamp::now()),
        }));
        workload["status"]["conditions"] = conditions.into();
        stored = match rest.replace(&target, Part::Status, &workload, Persist::Yes).await {
            Err(stop) if stop.has_code(409) || stop.has_code(404) => rest.get(&target).await?,
            answer => return answer.map(drop),
        };
    }
    Ok(())
}
