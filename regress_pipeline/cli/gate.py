"""`regress gate`."""

from regress_pipeline.cli import options
from regress_pipeline.cli.running import give_verdict, opened


def gate(
    model: options.ModelArgument = None,
    dataset: options.DatasetOption = None,
    as_json: options.JsonOption = False,
    report_only: options.ReportOnlyOption = False,
    max_drop: options.MaxDropOption = None,
    min_ratio: options.MinRatioOption = None,
    samples: options.SamplesOption = None,
) -> None:
    """Decide again from stored results, after a policy change. Calls no model; exits as compare does."""
    from regress_pipeline.comparison.stages import make_diff

    gate = {
        "report_only": report_only or None,
        "max_drop": max_drop,
        "min_ratio": min_ratio,
        "samples": samples,
    }
    give_verdict(opened(dataset, model, gate=gate), lambda engine: engine.finish(make_diff(engine)), as_json)
