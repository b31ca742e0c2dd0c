"""Schemathesis against a service that this starts, on a copy of the demo and with no model.

python -m fuzz.api [schemathesis's options, such as --max-examples 100]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from graphmem import Client, background
from graphmem.home import Home
from graphmem.settings import Settings

# Left out: that input which fits the schema is accepted (a slug or a gene has rules of its own), and that input which
# does not is refused (`"5"` is taken for 5).
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance,unsupported_method,ignored_auth"
)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # away from any .env, and for what schemathesis leaves
        for name in [name for name in os.environ if name.startswith("GRAPHMEM_")]:
            del os.environ[name]
        settings = Settings.load(home=folder, demo=True, model="none", port=0, log_level="warning")
        server = background.start(settings, print)[0]
        try:
            with Client(server.url, server.token) as owner:
                token = owner.add_agent("fuzzer", "owner").token
            return _fuzz(server.url, token)
        finally:
            background.stop(settings)
            print(Home(settings).log.read_text("utf-8"))


def _fuzz(url: str, token: str) -> int:
    shutil.copy(Path(__file__).with_name("schemathesis.toml"), ".")
    Path("openapi.json").write_bytes(httpx.get(f"{url}/openapi.json", timeout=600, trust_env=False).content)
    command = [Path(sys.executable).with_name("schemathesis"), "run", "openapi.json", "--url", url, "--checks", CHECKS]
    options = ["--header", f"Authorization: Bearer {token}", "--continue-on-failure", "--request-timeout", "120"]
    return subprocess.run([*command, *options, *sys.argv[1:]], env=os.environ | {"NO_PROXY": "127.0.0.1"}).returncode


if __name__ == "__main__":
    sys.exit(main())
