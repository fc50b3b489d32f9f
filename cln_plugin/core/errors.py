"""Failures that a user can do something about. Each message names the cause and the cure."""


class ClnError(Exception):
    """Shown to the user as it is, with no traceback."""


class Cancelled(ClnError):
    """The user stopped the job."""


class OptionError(ClnError):
    """An option is outside what the job accepts."""


class InputError(ClnError):
    """A raster cannot be read, or is not one that can be super-resolved."""


class OutputError(ClnError):
    """The result cannot be written where or how it was asked for."""


class ModelError(ClnError):
    """A model file is missing, damaged, foreign or too new."""


class DeviceError(ClnError):
    """The device that was asked for cannot do the work."""


class SetupError(ClnError):
    """The runtime is missing or could not be installed."""


class ChildError(ClnError):
    """The child process died or broke the protocol."""


class PairError(ClnError):
    """A coarse and a fine image do not show the same thing."""


class TrainingError(ClnError):
    """Training cannot start or go on."""


def no_gpu(reason: DeviceError) -> DeviceError:
    """For a user who asked for the GPU."""
    return DeviceError(
        f"No GPU can be used: {reason}. Update the GPU's driver and run 'Install runtime' "
        "(cln:setup), or choose the CPU."
    )
