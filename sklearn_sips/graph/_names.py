"""What the names of a table's columns say: its ends, and their kinds of node."""

import re

_FILLER = r"(?: ?(?:node|vertex))?(?: ?(?:id|name))?"
_END_NAMES = [
    (re.compile(rf"(?:{source}){_FILLER}"), re.compile(rf"(?:{target}){_FILLER}"))
    for source, target in [
        ("source", "target"),
        ("source|src|from|origin", "target|tgt|trg|dst|dest|destination|to"),
        ("sender", "receiver|recipient"),
        ("subject|subj", "object|obj"),
        ("(?:.+ )?start id(?: .+)?", "(?:.+ )?end id(?: .+)?"),
        ("start", "end"),
        ("quelle|von", "ziel|nach|an"),
        ("source|origen|origem", "cible|destino"),
        ("head", "tail"),
    ]
]
_RELATION = re.compile(r"(?:relation|predicate)(?: ?(?:id|name|type))?")

# Two names of one kind, such as "author" and "reviewer", may well hold the same nodes.
_KINDS = [
    re.compile(rf"(?:{names})s?(?: ?(?:id|idx|index|key|code|name|no|number))?")
    for names in (
        "user|uid|customer|client|member|buyer|shopper|visitor|viewer|reader|listener|"
        "reviewer|subscriber|author|actor|student|patient|player|person|employee",
        "item|iid|product|sku|asin|isbn|stock|movie|film|video|book|article|paper|song|"
        "track|album|artist|game|venue|business|merchant|store|shop|restaurant|hotel|"
        "course|job|recipe|post|app|ad|tag",
        "session|basket|order|invoice|playlist",
        "drug|compound",
        "gene|protein",
        "disease",
    )
]
_USERS, _ITEMS = 0, 1


def name_words(name: str) -> str:
    """Spell a name in lower-case words: "#FromNode_1" becomes "from node 1"."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def named_ends(
    names: list[str], *, head_and_tail: bool = True
) -> tuple[int, int] | None:
    """Find the positions of names such as "source" and "target".

    A triple runs from "head" to "tail", but an arc the other way, so those two names
    count only with `head_and_tail`: in a file, or beside relations.
    """
    words = [name_words(name) for name in names]
    for patterns in _END_NAMES if head_and_tail else _END_NAMES[:-1]:
        sources, targets = (
            [i for i, word in enumerate(words) if pattern.fullmatch(word)]
            for pattern in patterns
        )
        # "start" and "end" are as often times; they count only as the first columns.
        if sources and targets and (words[sources[0]] != "start" or sources[0] == 0):
            return sources[0], targets[0]
    return None


def names_a_relation(name: str) -> bool:
    return bool(_RELATION.fullmatch(name_words(name)))


def _kind(name: str) -> int | None:
    words = name_words(name)
    return next((i for i, kind in enumerate(_KINDS) if kind.fullmatch(words)), None)


def user_and_item(names: list[str]) -> tuple[int, int] | None:
    """Find the first name such as "user_id", and the first such as "item_id"."""
    kinds = list(map(_kind, names))
    if _USERS in kinds and _ITEMS in kinds:
        return kinds.index(_USERS), kinds.index(_ITEMS)
    return None


def name_two_kinds(names: tuple[str, ...]) -> bool:
    """Whether the two ends' names are those of different kinds of thing."""
    return len(set(map(_kind, names)) - {None}) == 2
