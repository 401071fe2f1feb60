"""Prints the manual's table of terms."""

from blockfit.ergms.terms import catalogue


def markdown_table() -> str:
    lines = ["| term | networks | between blocks | counts |", "|---|---|---|---|"]
    for term in catalogue():
        aliases = f" Also written {' or '.join(f'`{alias}`' for alias in term.aliases)}." if term.aliases else ""
        between = "yes" if term.dyad_independent else "no"
        lines.append(f"| `{term.usage}` | {term.networks} | {between} | {term.description}{aliases} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(markdown_table())
