"""Renew the two libraries that the console ships, unchanged, from their makers' npm packages. Needs npm on the PATH.

Run `python scripts/vendor_console.py` for their latest versions, and then the tests in tests/console.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

VENDOR = Path(__file__).parents[1] / "api/graphmem_api/console/static/vendor"
MODULES = {"cytoscape": "dist/cytoscape.esm.min.mjs", "marked": "lib/marked.esm.js"}


def renew(npm: str, package: str, module: str) -> str:
    (folder := VENDOR / package).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        packed = subprocess.run([npm, "pack", "--json", package], cwd=scratch, check=True, stdout=subprocess.PIPE)
        (about,) = json.loads(packed.stdout)
        with tarfile.open(Path(scratch, about["filename"])) as archive:
            for theirs, ours in {module: f"{package}.js", "LICENSE": "LICENSE"}.items():
                (folder / ours).write_bytes(archive.extractfile(f"package/{theirs}").read())
    origin = f"{package} {about['version']}\n{module} of the npm package with the integrity {about['integrity']}\n"
    (folder / "VERSION").write_text(origin, "utf-8", newline="\n")
    return about["version"]


def main() -> None:
    npm = shutil.which("npm") or sys.exit("npm is not on the PATH.")
    for package, module in MODULES.items():
        print(package, renew(npm, package, module))


if __name__ == "__main__":
    main()
