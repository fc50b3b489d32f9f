"""The child of a super-resolve job: opens one model, then answers each chunk with its result."""

from pathlib import Path

from ..runtime.messages import Message
from ..runtime.service import Parent, serve


def upscale_chunks(parent: Parent) -> None:
    # Here, so that the parent hears of a missing package.
    from .upscaler import Upscaler

    request = parent.receive().fields
    upscaler = Upscaler(
        Path(request["model"]), request["device"], request["tile_size"], request["batch"], parent
    )
    parent.send(Message("ready", {"card": upscaler.card.to_json()}))
    while True:
        fine = upscaler.upscale(**parent.receive().arrays)
        parent.send(Message("chunk", {"device": upscaler.device}, {"pixels": fine}))


if __name__ == "__main__":
    serve(upscale_chunks)
