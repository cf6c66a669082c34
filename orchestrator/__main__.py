"""Start the command line with this interpreter, whatever is on `PATH`."""

import sys

from groundwire.orchestrator.cli.main import console

sys.exit(console())
