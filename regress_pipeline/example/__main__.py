"""`python -m regress_pipeline.example [FOLDER]`"""

import argparse
from pathlib import Path

from regress_pipeline.errors import RegressError
from regress_pipeline.example import write_example


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m regress_pipeline.example", description="Write the synthetic example project."
    )
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: the current folder")
    parser.add_argument("--overwrite", action="store_true", help="replace files that differ from the example")
    args = parser.parse_args()
    try:
        paths = write_example(args.folder, overwrite=args.overwrite)
    except (RegressError, OSError) as error:
        parser.exit(2, f"{error}\n")
    print(*paths, sep="\n")


if __name__ == "__main__":
    main()
