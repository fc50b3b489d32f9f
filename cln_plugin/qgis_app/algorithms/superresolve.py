"""cln:superresolve"""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback

from ...core.feedback import Feedback
from ...options.superresolve import SuperResolveOptions
from ..look import tr
from .base import Algorithm, Job
from .parameters import INPUT, Parameters


class SuperResolveAlgorithm(Algorithm):
    options_class = SuperResolveOptions
    manual_page = "superresolving.md"

    def name(self) -> str:
        return "superresolve"

    def displayName(self) -> str:
        return tr("Super-resolve raster")

    def tags(self) -> list[str]:
        return tr("super-resolution,upsample,downscale,resample,sharpen,thermal,infrared").split(
            ","
        )

    def shortHelpString(self) -> str:
        return tr(
            "Makes an infrared or thermal raster finer. The result covers the same ground, in the "
            "same units, with the same holes.\n"
            "Give guides if you have them: finer rasters of the same ground, such as a Landsat "
            "scene's optical bands for its temperature. The result then has the first guide's "
            "pixels, and the scale is not used.\n"
            "Or give other dates: the same band as the sensor saw it on other days, which holds "
            "real detail that no one date has.\n"
            "With neither, each pixel becomes 2, 3 or 4 across, and the added detail is an "
            "estimate from the pixels around it. It cannot show an object that left no trace in "
            "the input.\n"
            "To leave clouds out, give the scene's quality layer, such as QA_PIXEL, as the mask."
        )

    def job(
        self, options: SuperResolveOptions, parameters: Parameters, context: QgsProcessingContext
    ) -> Job:
        from ...jobs.superresolve import superresolve

        layer = self.parameterAsRasterLayer(parameters, INPUT, context)
        self._source = (layer.id() if layer else "", options.bands)
        self._label = options.input.label
        # QGIS forgets what is noted here when the job runs on another thread.
        self._to_load = context.layersToLoadOnCompletion()

        def run(feedback: Feedback) -> dict[str, Any]:
            superresolve(options, feedback)
            return {}

        return run

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        from ..result_layer import like_source

        for output, path in self.results.items():
            if details := self._to_load.get(path):
                kind = self.parameterDefinition(output).description().lower()
                details.name, details.forceName = f"{self._label} {kind}", True
                if output == "OUTPUT":
                    details.setPostProcessor(like_source(*self._source))
                context.addLayerToLoadOnCompletion(path, details)
        return self.results
