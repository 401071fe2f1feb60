"""Prints the manual's tables of terms."""

import itertools

from blockfit.ergms.terms import catalogue


def markdown_table(of_counts: bool = False) -> str:
    """A row for each definition: its first term, and the others by name."""
    lines = ["| term | also | networks | between blocks | counts |", "|---|---|---|---|---|"]
    terms = [term for term in catalogue() if term.of_counts == of_counts]
    for _, family in itertools.groupby(terms, lambda term: term.description):
        first, *others = family
        also = [*first.aliases, *(name for term in others for name in (term.name, *term.aliases))]
        cells = [", ".join(f"`{name}`" for name in also), first.networks, "yes" if first.dyad_independent else "no"]
        lines.append(f"| `{first.usage}` | {' | '.join(cells)} | {first.description} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(markdown_table(), markdown_table(of_counts=True), sep="\n\n")
