"""Install runtime, less its trial on a raster, which needs GDAL. The tests are the trial."""

import runpy
from pathlib import Path

runpy.run_path(str(Path(__file__).parents[2] / "launch.py"))["load_package"]()

from cln_superres.cln_plugin.core.feedback import PrintedFeedback  # noqa: E402
from cln_superres.cln_plugin.runtime import environment, platforms  # noqa: E402
from cln_superres.cln_plugin.runtime.install import folders, packages  # noqa: E402
from cln_superres.cln_plugin.runtime.install.build import build_runtime  # noqa: E402

if environment.needs_installing(training=True):
    feedback, platform = PrintedFeedback(), platforms.conda_platform(platforms.this_computer())
    build = packages.choose_build(platform, None, "auto", "small", training=True)
    with folders.sole_installer(feedback), folders.new_folder() as folder:
        build_runtime(folder, build, None, None, feedback)
        digest = packages.requirements_digest()
        environment.write_record(
            environment.Record(folder.name, build.kind, "small", True, "CPU", digest)
        )
