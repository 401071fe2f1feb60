"""Prints the manual's tables of effects."""

from blockfit.dynamic.saom.effects.definition import EFFECTS, Family

_MEANINGS: dict[Family, str] = {
    "network": "for actor i, summed over its ties i -> j",
    "behavior": "for an actor whose centred value is z",
    "rate": "adds to the logarithm of an actor's rate",
}


def table(family: Family) -> str:
    rows = [
        f"| `{each.usage}` | {each.networks.replace('any', '')} | {' '.join((each.build.__doc__ or '').split())} |"
        for each in EFFECTS[family].values()
    ]
    return "\n".join([f"| effect | only | {_MEANINGS[family]} |", "|---|---|---|", *rows])


if __name__ == "__main__":
    print(*map(table, EFFECTS), sep="\n\n")
