"""The child of a super-resolve job: opens the models, then answers each chunk with its result."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..runtime.messages import CHUNKS_AHEAD, Message
from ..runtime.service import Parent, serve

if TYPE_CHECKING:
    from .enhancer import Enhancer


def enhance_chunks(parent: Parent) -> None:
    """Several chunks at once, to fill many cores. The replies keep their order."""
    workers = ThreadPoolExecutor(CHUNKS_AHEAD)
    enhancers: list[Enhancer] = []

    def enhance(enhancer: Enhancer, request: Message) -> Message:
        results = enhancer.enhance(request.arrays["pixels"], request.arrays["wanted"])
        return Message("chunk", {"device": enhancer.upscaler.device}, results)

    while True:
        request = parent.receive()
        if request.kind == "open":
            enhancers = _open(request.fields, parent)
            bands = [
                {"card": each.upscaler.card.to_json(), "margin": each.margin} for each in enhancers
            ]
            parent.send(Message("ready", {"bands": bands}))
        elif request.kind == "scene":
            enhancers[request.fields["band"]].look_at_scene(request.arrays["pixels"])
        else:
            work = workers.submit(enhance, enhancers[request.fields["band"]], request)
            parent.send_when_done(work, lambda message: message)


def _open(request: dict[str, Any], parent: Parent) -> list[Enhancer]:
    # Here, so that the parent hears of a missing package.
    from .enhancer import Enhancer, Treatment
    from .upscaler import Upscaler

    upscalers = {
        path: Upscaler(
            Path(path), request["device"], request["tile_size"], request["batch"], parent
        )
        for path in dict.fromkeys(band["model"] for band in request["bands"])
    }
    return [
        Enhancer(
            upscaler := upscalers[band["model"]],
            Treatment(
                request["scale"] or upscaler.card.scale,
                band["oversampled"],
                request["keep_means"],
                request["loop_error"],
            ),
        )
        for band in request["bands"]
    ]


if __name__ == "__main__":
    serve(enhance_chunks)
