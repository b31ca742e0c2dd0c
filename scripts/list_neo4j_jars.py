"""Rewrite the list of jars that `--neo4j local` fetches. Needs Maven on the PATH.

To move to another Neo4j, change VERSION in graphmem/store/local_neo4j/jars.py and the image in docker-compose.yml, then
run `python scripts/list_neo4j_jars.py`.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from graphmem.store.local_neo4j.jars import JAR_LIST, VERSION, Jar

ROOTS = (
    ("org.neo4j", "neo4j", VERSION),
    ("org.neo4j.app", "neo4j-server", VERSION),
    ("org.neo4j.client", "neo4j-browser", "5.24.0"),  # Later Browsers are not published as jars.
)
DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>graphmem</groupId><artifactId>local-neo4j</artifactId><version>0</version>
<dependencies>{}</dependencies></project>"""
# group:artifact:jar[:classifier]:version:scope:path, and sometimes a remark on its Java module.
LISTED = re.compile(r"^ +(\S+?:\S+?):jar(:[^:]+)?:([^:]+):(?:compile|runtime):(.+\.jar)", re.MULTILINE)


def resolve(maven: str) -> list[Jar]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pom.xml").write_text(POM.format("".join(DEPENDENCY.format(*root) for root in ROOTS)), "utf-8")
        options = ["-DincludeScope=runtime", "-DoutputAbsoluteArtifactFilename=true", "-DoutputFile=listing"]
        subprocess.run([maven, "-B", "-q", "--strict-checksums", "dependency:list", *options], cwd=folder, check=True)
        listing = Path(folder, "listing").read_text("utf-8")
    return [
        Jar.of(f"{name}:{version}{classifier}", Path(path))
        for name, classifier, version, path in LISTED.findall(listing)
    ]


def main() -> None:
    jars = resolve(shutil.which("mvn") or sys.exit("Maven (mvn) is not on the PATH."))
    header = "# Coordinates, bytes and SHA-256. Written by scripts/list_neo4j_jars.py."
    rows = sorted(f"{jar.coordinates} {jar.size} {jar.sha256}" for jar in jars)
    JAR_LIST.write_text("\n".join([header, *rows]) + "\n", "utf-8", newline="\n")
    print(f"Neo4j {VERSION}: {len(jars)} jars, {sum(jar.size for jar in jars) / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
