"""Arguments and options that several commands take."""

from typing import Annotated

import typer

_MODEL = "A key under `models`, or a vendor's id. Default: `candidate`."

ModelArgument = Annotated[str | None, typer.Argument(help=_MODEL)]
ModelOption = Annotated[str | None, typer.Option(help=_MODEL)]
DatasetArgument = Annotated[
    str | None, typer.Argument(help="A key under `datasets`. Default: the current one.")
]
DatasetOption = Annotated[str | None, typer.Option(help="A key under `datasets`. Default: the current one.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON alone on stdout.")]
VerboseOption = Annotated[bool, typer.Option("--verbose", help="Print every pass rate, and the cases.")]
ReportOnlyOption = Annotated[
    bool | None, typer.Option("--report-only", help="Exit 0 on a regression, not on an error.")
]
BatchOption = Annotated[
    bool | None,
    typer.Option("--batch/--no-batch", help="Buy through the vendors' batch APIs, at half the price."),
]
NoWaitOption = Annotated[
    bool, typer.Option("--no-wait", help="Submit the batches and stop. Run again to go on.")
]
YesOption = Annotated[bool, typer.Option("--yes", help="Do not ask before spending over $10.")]
RefreshOption = Annotated[bool, typer.Option("--refresh", help="Buy both models' replies again.")]
MaxDropOption = Annotated[float | None, typer.Option(help="Override `gate.max_drop`, such as 0.05.")]
MinRatioOption = Annotated[float | None, typer.Option(help="Override `gate.min_ratio`.")]
SamplesOption = Annotated[str | None, typer.Option(help="Override `gate.samples`: auto, or a number.")]
