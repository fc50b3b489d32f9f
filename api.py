"""The jobs as Python functions, for scripts with GDAL's bindings and no QGIS. See docs/scripting.md."""

from .cln_plugin.core.errors import Cancelled, ClnError
from .cln_plugin.core.extent import Extent
from .cln_plugin.core.feedback import Feedback
from .cln_plugin.core.raster_ref import Raster
from .cln_plugin.jobs.batch.job import batch
from .cln_plugin.jobs.batch.outcome import FileOutcome
from .cln_plugin.jobs.evaluate import Evaluation, evaluate
from .cln_plugin.jobs.prepare import export_prepared
from .cln_plugin.jobs.product import product
from .cln_plugin.jobs.setup import setup
from .cln_plugin.jobs.superresolve import superresolve
from .cln_plugin.jobs.train import train
from .cln_plugin.options.batch import BatchOptions
from .cln_plugin.options.evaluate import EvaluateOptions
from .cln_plugin.options.product import ProductOptions
from .cln_plugin.options.setup import SetupOptions
from .cln_plugin.options.superresolve import SuperResolveOptions
from .cln_plugin.options.train import TrainOptions
from .cln_plugin.options.training_data import DataOptions
from .cln_plugin.options.training_settings import TrainingSettings

__all__ = [
    "BatchOptions",
    "Cancelled",
    "ClnError",
    "DataOptions",
    "EvaluateOptions",
    "Evaluation",
    "Extent",
    "Feedback",
    "FileOutcome",
    "ProductOptions",
    "Raster",
    "SetupOptions",
    "SuperResolveOptions",
    "TrainOptions",
    "TrainingSettings",
    "batch",
    "evaluate",
    "export_prepared",
    "product",
    "setup",
    "superresolve",
    "train",
]
