"""Build the packaged WordNet graph from WordNet 3.0's database files.

On Debian: apt-get install wordnet-base, then python tools/build_wordnet.py
"""

import argparse
import re
from functools import cache
from pathlib import Path

import pandas as pd

GROUPS = ("mammal", "bird", "fish", "reptile", "invertebrate")
PACKAGE_DATA = Path(__file__).parents[1] / "sklearn_sips" / "datasets" / "data"


def read_nouns(folder: Path) -> tuple[dict[str, list[str]], dict[str, str], str]:
    """Each synset's hypernyms and gloss, by a name like dog.n.01; and the licence."""
    senses = {}
    for line in (folder / "index.noun").read_text().splitlines():
        if not line.startswith(" "):
            lemma, _, count, *rest = line.split()
            senses[lemma] = rest[-int(count) :]

    names, pointers, glosses, licence = {}, {}, {}, ""
    for line in (folder / "data.noun").read_text().splitlines():
        if line.startswith(" "):
            licence += re.sub(r"^ +\d+ ?", "", line).rstrip() + "\n"
            continue
        head, _, gloss = line.partition(" | ")
        offset, _, _, _, lemma, *_ = head.lower().split()
        name = names[offset] = f"{lemma}.n.{senses[lemma].index(offset) + 1:02d}"
        pointers[name] = re.findall(r" @i? (\d{8}) n", head)
        glosses[name] = gloss.strip()
    parents = {name: [names[p] for p in found] for name, found in pointers.items()}
    return parents, glosses, licence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default="/usr/share/wordnet")
    parents, glosses, licence = read_nouns(parser.parse_args().folder)

    @cache
    def lineage(name: str) -> frozenset[str]:
        return frozenset({name}).union(*map(lineage, parents[name]))

    def group(name: str) -> str:
        return next((g for g in GROUPS if f"{g}.n.01" in lineage(name)), "other")

    animals = [lineage(name) for name in parents if "animal.n.01" in lineage(name)]
    nodes = sorted(frozenset().union(*animals))
    edges = [
        (name, above) for name in nodes for above in sorted(lineage(name) - {name})
    ]
    tables = {
        "edges": pd.DataFrame(edges, columns=["source", "target"]),
        "nodes": pd.DataFrame(
            [(n, group(n), glosses[n]) for n in nodes],
            columns=["node", "group", "gloss"],
        ),
    }
    for name, table in tables.items():
        path = PACKAGE_DATA / f"wordnet_{name}.csv.gz"
        table.to_csv(path, index=False, compression={"method": "gzip", "mtime": 0})
    (PACKAGE_DATA / "WORDNET_LICENSE").write_text(licence)


if __name__ == "__main__":
    main()
