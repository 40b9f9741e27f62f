"""Add the public names and signatures to what ``tests/test_promises.py`` checks."""

import json
import sys
from pathlib import Path

from sklearn_sips.persistence._format import PUBLIC_NAMES

TESTS = Path(__file__).parents[1] / "tests"


def main() -> None:
    sys.path.insert(0, str(TESTS))
    from public_api import public_signatures

    path = TESTS / "stored/signatures.json"
    released = json.loads(path.read_text()) if path.exists() else {}
    rows = sorted({**released, **public_signatures()}.items())
    lines = [f"{json.dumps(name)}: {json.dumps(row)}" for name, row in rows]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    paths = {f"{c.__module__}.{c.__name__}": path for c, path in PUBLIC_NAMES.items()}
    text = json.dumps(paths, indent=0, sort_keys=True)
    (TESTS / "stored/class_paths.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
