//! What the manager's processes and its API server have counted so far.

use clusters::{ClusterName, Meter, Usage};

use super::{Figure, Figures};
use harness::driver::{Session, with_causes};
use harness::{Step, Stop};

const MIB: f64 = 1024.0 * 1024.0;

/// What a queueing controller writes. The suite's own writes to these are the creation of Jobs, and one more.
const WRITTEN: [&str; 5] = ["workloads", "jobs", "clusterqueues", "localqueues", "events"];

pub(super) struct Reading {
    writes: f64,
    /// Empty where the suite does not run the processes itself.
    usage: Vec<Usage>,
}

impl Reading {
    pub(super) async fn take(session: &Session) -> Step<Self> {
        let mut usage = session.environment.usage().await?;
        usage.retain(|usage| usage.cluster == ClusterName::Manager);
        let request = http::Request::get("/metrics").body(Vec::new()).map_err(Stop::misuse)?;
        let metrics = session.rest(ClusterName::Manager)?.client.request_text(request).await;
        let metrics = metrics
            .map_err(|error| Stop::Inconclusive(format!("cannot read /metrics: {}", with_causes(&error))))?;
        Ok(Self { writes: writes(&metrics), usage })
    }

    pub(super) fn record_since(&self, before: &Self, figures: &mut Figures) {
        figures.set(Figure::WritesPerJob, figures.per_job(self.writes - before.writes));
        let meters = [
            (Meter::QueueingController, Figure::ControllerCpuSeconds),
            (Meter::ApiServer, Figure::ApiServerCpuSeconds),
            (Meter::Etcd, Figure::EtcdCpuSeconds),
        ];
        for (meter, figure) in meters {
            if let Some(now) = self.of(meter) {
                figures.set(figure, now.since(&before.usage).cpu.as_secs_f64());
            }
        }
        if let Some(controller) = self.of(Meter::QueueingController) {
            #[expect(clippy::cast_precision_loss, reason = "exact up to petabytes")]
            figures.set(Figure::ControllerPeakMib, controller.peak_memory_bytes as f64 / MIB);
        }
    }

    fn of(&self, meter: Meter) -> Option<&Usage> {
        self.usage.iter().find(|usage| usage.meter == meter)
    }
}

/// Refused writes count: they cost the API server as much.
fn writes(metrics: &str) -> f64 {
    let counters =
        metrics.lines().filter_map(|line| line.strip_prefix("apiserver_request_total{")?.rsplit_once("} "));
    let writes = counters.filter(|(labels, _)| {
        let is =
            |name: &str, value: &str| labels.split(',').any(|label| label == format!("{name}=\"{value}\""));
        let is_write = ["POST", "PUT", "PATCH", "APPLY", "DELETE"].iter().any(|verb| is("verb", verb));
        is_write
            && WRITTEN.iter().any(|it| is("resource", it))
            && !(is("resource", "jobs") && is("verb", "POST"))
    });
    writes.filter_map(|(_, count)| count.parse::<f64>().ok()).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_and_the_suites_own_jobs_are_not_counted() {
        let metrics = r#"# TYPE apiserver_request_total counter
apiserver_request_total{code="201",resource="jobs",subresource="",verb="POST"} 100
apiserver_request_total{code="409",resource="jobs",subresource="",verb="PATCH"} 2
apiserver_request_total{code="200",resource="workloads",subresource="status",verb="APPLY"} 1e+01
apiserver_request_total{code="200",resource="workloads",subresource="",verb="GET"} 100
apiserver_request_total{code="200",resource="leases",subresource="",verb="PUT"} 100"#;
        assert_eq!(super::writes(metrics).to_string(), "12");
    }
}
