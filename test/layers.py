"""Checks that each folder of src/ includes only those beneath it, and that only sys/ does I/O."""

import re
import sys
from pathlib import Path

USES = {
    "base": [],
    "model": ["base"],
    "fit": ["model"],
    "plan": ["fit"],
    "sys": ["base"],
    "net": ["sys"],
    "kube": ["net", "model"],
    "provider": ["net", "model"],
    "ctl": ["plan", "kube", "provider"],
    "cli": ["ctl"],
}
SYSTEM_HEADERS = re.compile(r"<(unistd|fcntl|spawn|netdb|sys/(socket|select|stat|random|wait))\.h>")


def beneath(layer):
    return {layer}.union(*map(beneath, USES[layer]))


def mistakes(source):
    for path in sorted(source.rglob("*.[ch]")):
        layer = path.relative_to(source).parts[0]
        text = path.read_text()
        for used in re.findall(r'^#include "(\w+)/', text, re.M):
            if used not in beneath(layer):
                yield f"{path}: {layer} may not include {used}"
        if SYSTEM_HEADERS.search(text) and not (layer == "sys" and path.name.startswith("os")):
            yield f"{path}: only src/sys/os*.c may call the system"


if __name__ == "__main__":
    sys.exit("\n".join(mistakes(Path(sys.argv[1] if sys.argv[1:] else "src"))) or 0)
