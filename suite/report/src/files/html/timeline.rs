//! The changes of a scenario, laid out by time and by cluster.

use minijinja::{Value, context};

use crate::text::{escape, timestamp};
use crate::{Change, ScenarioResult};

const CLUSTERS: [&str; 3] = ["manager", "worker1", "worker2"];
/// The writer of the changes that the scenario made itself, as opposed to the reactions to them.
const SUITE: &str = "suite";

/// A lane with dots for each cluster, and a table with a column for each cluster that changed.
pub(super) fn draw(result: &ScenarioResult) -> Option<Value> {
    let changes = &result.timeline;
    // The axis ends at the last change: the wait for a timeout would squeeze all dots into a corner.
    let end_ms = changes.iter().map(|change| change.at_ms).max()?.max(1);

    let mut clusters = Vec::from(CLUSTERS);
    for change in changes {
        if !clusters.contains(&change.cluster.as_str()) {
            clusters.push(&change.cluster);
        }
    }
    let lanes = clusters.iter().map(|&cluster| {
        let dots = changes.iter().enumerate().filter(|(_, change)| change.cluster == cluster);
        let dots = dots.map(|(row, change)| {
            context! { row, left => percent(change.at_ms, end_ms), by_suite => change.writer == SUITE }
        });
        context! { cluster => escape(cluster), dots => dots.collect::<Value>() }
    });
    let lanes: Value = lanes.collect();

    clusters.retain(|&cluster| changes.iter().any(|change| change.cluster == cluster));
    let row = |change: &Change| {
        context! {
            time => timestamp(change.at_ms),
            column => clusters.iter().position(|&cluster| cluster == change.cluster),
            object => escape(&format!("{} {}", change.kind, change.name)),
            summary => escape(&change.summary),
            writer => escape(&change.writer),
            by_suite => change.writer == SUITE,
        }
    };
    Some(context! {
        lanes,
        ticks => [0, end_ms / 2, end_ms].into_iter().map(timestamp).collect::<Value>(),
        columns => clusters.iter().map(|cluster| escape(cluster)).collect::<Value>(),
        rows => changes.iter().map(row).collect::<Value>(),
    })
}

/// How far along the axis a moment is, to a tenth of a percent.
fn percent(at_ms: u64, end_ms: u64) -> String {
    let tenths = u128::from(at_ms) * 1000 / u128::from(end_ms);
    format!("{}.{}", tenths / 10, tenths % 10)
}

#[cfg(test)]
mod tests {
    use minijinja::render;

    use super::*;
    use crate::Outcome;
    use crate::samples::{change, result};

    #[test]
    fn every_cluster_has_a_lane_and_those_that_changed_have_a_column() {
        let timeline = vec![
            change(100, "worker2", "Job a", "multikueue", "created"),
            change(250, "manager", "Job a", "suite", "deleted"),
        ];
        let timeline =
            draw(&ScenarioResult { timeline, ..result("multikueue::a", "MK-08", Outcome::Passed) });
        let layout = render!(
            "{% for lane in timeline.lanes %}{{ lane.cluster }}:{{ lane.dots|map(attribute='left')|join }} \
             {% endfor %}{% for row in timeline.rows %}{{ timeline.columns[row.column] }} {% endfor %}\
             of {{ timeline.columns|length }}",
            timeline
        );
        assert_eq!(layout, "manager:100.0 worker1: worker2:40.0 worker2 manager of 2");
    }
}
