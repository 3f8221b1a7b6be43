"""What the harness itself costs, beside promptfoo and a bare SDK loop. See docs/benchmarks.md."""
