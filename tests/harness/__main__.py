"""`python -m tests.harness COMMAND...` runs a command with BLOCKFIT_URL and BLOCKFIT_TOKEN set to a new service's."""

import os
import subprocess
import sys

from tests.harness import Service

with Service() as service:
    service.serve()
    environment = {**os.environ, "BLOCKFIT_URL": service.url, "BLOCKFIT_TOKEN": service.token}
    sys.exit(subprocess.run(sys.argv[1:], env=environment).returncode)
