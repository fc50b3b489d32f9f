"""The entry point of the `cln` command."""

from __future__ import annotations

from collections.abc import Sequence

from .stopping import exit_at_once_on_ctrl_c, plain_exit, print_any_letter


def main(argv: Sequence[str] | None = None) -> None:
    exit_at_once_on_ctrl_c()
    print_any_letter()
    from .commands import run  # imports NumPy and GDAL

    with plain_exit("cln"):
        print(run(argv))


if __name__ == "__main__":
    main()
