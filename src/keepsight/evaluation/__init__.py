"""Running trackers on benchmarks, and scoring the results as each benchmark does."""
