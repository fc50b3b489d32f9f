"""Values that both the options and the code behind them need.

A choice maps the name that scripts use to the words that the dialog shows.
"""

from .translation import N_

SCALES = (2, 3, 4)
DEFAULT_SCALE = 3
MOST_DATES = 100
TILE_SIZE = 256
EXTENSIONS = ("tif", "tiff")

DEVICES = {"auto": N_("Automatic"), "gpu": N_("GPU"), "cpu": N_("CPU")}
SITUATIONS = {
    "auto": N_("Automatic"),
    "paired": N_("Paired: fine rasters of the same ground"),
    "unpaired": N_("Unpaired: fine rasters of other ground"),
    "low_res_only": N_("Coarse rasters only"),
}
LOOPS = {
    "auto": N_("Automatic"),
    "none": N_("No loop"),
    "forward": N_("Forward loop"),
    "backward": N_("Backward loop"),
    "double": N_("Both loops"),
}
NETWORKS = {
    "compact": N_("Compact"),
    "paper_ca": N_("The paper's, with channel attention"),
    "paper_cbam": N_("The paper's, with channel and spatial attention"),
    "edsr": N_("EDSR's baseline"),
}
