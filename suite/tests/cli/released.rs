//! Files of the first release, for the commands that need clusters.

use serde_json::Value;

use crate::support::Sandbox;

const BENCH: &str = include_str!("../released/bench.json");

#[tokio::test]
async fn a_benchmark_stands_beside_every_figure_of_a_released_one() {
    let sandbox = Sandbox::new();
    sandbox.write("bench.json", BENCH);

    let run = sandbox.run("bench --size 10 --against bench.json").await;

    run.exits(0);
    // A row ends with the new figure, the old one and their ratio.
    let shown: Vec<_> = run.output.lines().filter_map(|row| row.split_whitespace().nth_back(1)).collect();
    let released: Value = serde_json::from_str(BENCH).unwrap();
    for (name, figure) in released["measured"].as_object().unwrap() {
        let figure = format!("{:.2}", figure.as_f64().unwrap());
        assert!(shown.contains(&figure.as_str()), "{name} is not shown as {figure}:\n{}", run.output);
    }
    sandbox.is_clean();
}
