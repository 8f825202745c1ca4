//! What a scenario is handed, and the runner.
