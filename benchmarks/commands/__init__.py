"""What every command costs, on five kinds of synthetic project in two sizes. See docs/benchmarks.md."""
