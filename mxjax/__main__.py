"""`python -m mxjax` is the `mxjax` command."""

import sys

from mxjax.cli import start

sys.exit(start())
