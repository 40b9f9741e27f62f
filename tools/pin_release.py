"""Record the public signatures and stored fields, for ``tests/test_promises.py``."""

import json
import sys
from pathlib import Path

from sklearn_sips.persistence._format import FORMAT_VERSION, RECORDS
from sklearn_sips.utils._records import stored_fields

TESTS = Path(__file__).parents[1] / "tests"


def add_to(path: Path, found: dict[str, list[str]]) -> None:
    released = json.loads(path.read_text()) if path.exists() else {}
    rows = sorted({**released, **found}.items())
    lines = [f"{json.dumps(name)}: {json.dumps(row)}" for name, row in rows]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    sys.path.insert(0, str(TESTS))
    from public_api import public_signatures

    add_to(TESTS / "stored/signatures.json", public_signatures())
    fields = {name: sorted(stored_fields(cls)) for name, cls in RECORDS.items()}
    add_to(TESTS / f"stored/format_{FORMAT_VERSION}/records.json", fields)


if __name__ == "__main__":
    main()
