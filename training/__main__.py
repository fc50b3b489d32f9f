"""Train from a prepared folder, with no QGIS or GDAL: python launch.py training FOLDER MODEL.onnx"""

import argparse
import time

from ..cln_plugin.cli.arguments import add_options
from ..cln_plugin.cli.stopping import exit_at_once_on_ctrl_c, plain_exit, print_any_letter
from ..cln_plugin.core.feedback import PrintedFeedback
from ..cln_plugin.core.staging import check_writable
from ..cln_plugin.options.train import TrainPreparedOptions
from ..cln_plugin.options.training_settings import checkpoint_beside


def main() -> None:
    exit_at_once_on_ctrl_c()
    print_any_letter()
    started = time.monotonic()
    parser = argparse.ArgumentParser(prog="launch.py training", description=__doc__)
    add_options(parser, TrainPreparedOptions)
    arguments = parser.parse_args()
    # After the arguments, so that --help does not wait for PyTorch.
    from .trainer.devices import choose_device
    from .trainer.run import run

    with plain_exit(parser.prog):
        options, feedback = TrainPreparedOptions.from_values(vars(arguments)), PrintedFeedback()
        output, checkpoint = options.output, checkpoint_beside(options.output)
        report = output.with_suffix(".report.html")
        for path in (output, report):
            check_writable(path)
        device = choose_device(options.settings.device, feedback)
        trained = run(
            options.folder,
            output.stem,
            options.settings,
            checkpoint,
            device,
            time.monotonic() - started,
            feedback,
        )
        trained.save(output, report)


if __name__ == "__main__":
    main()
