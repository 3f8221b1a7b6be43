"""The way in to a comparison: `Inputs` reads, a `Sampler` spends, and a `Run` writes."""
