"""Print a text profile of contexts without those that have a caller with no entry of its own."""

import re
import sys

with open(sys.argv[1]) as file:
    entries = {
        entry[1 : entry.index("]:")]: entry for entry in re.split(r"(?m)^(?=\[)", file.read())[1:]
    }


def is_rooted(context):
    call, _, _ = context.rpartition(" @ ")
    return context in entries and (not call or is_rooted(call.rpartition(":")[0]))


sys.stdout.writelines(entry for context, entry in entries.items() if is_rooted(context))
