"""Empty the waiting list, then set up a story's preconditions."""

import os
import re
import sys

from repaircafe import store
from repaircafe.waiting import join

waiting: list[dict] = []
for precondition in os.environ.get("GROUNDWIRE_PRECONDITIONS", "").splitlines():
    found = re.fullmatch(r'"(.+)" waits at the (\w+) bench\.?', precondition)
    if not found:
        sys.exit(f"The seed does not know how to set up: {precondition}")
    waiting = join(waiting, *found.groups())
store.save(waiting)
