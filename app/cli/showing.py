"""Networks, jobs and results as text for a terminal."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from blockfit.client import Json

_MOST_ITEMS = 12
_LEFT_OUT = {"id", "kind", "finding", "format_version", "provenance", "warnings", "tables", "plots"}
_OF_A_FIT = {"coefficients", "std_error_method", "log_likelihood", "log_likelihood_error", "aic", "bic"}


def say(text: str, stream: TextIO | None = None) -> None:
    """Users' text may hold control characters, which a terminal would obey."""
    print(
        "".join(character if character.isprintable() or character == "\n" else "\ufffd" for character in text),
        file=stream,
    )


def network_text(network: Json) -> str:
    direction = "directed" if network["directed"] else "undirected"
    lines = [f"Network {network['id']}: {network['n_nodes']:,} nodes and {network['n_edges']:,} {direction} ties."]
    if unobserved := network["n_unobserved"]:
        lines += [f"Unobserved pairs: {unobserved:,}"]
    if attributes := network["attributes"]:
        lines += ["Attributes: " + ", ".join(f"{about['name']} ({about['type']})" for about in attributes)]
    if waves := network["waves"]:
        title = "Waves, in order" if network["waves_are_ordered"] else "Waves, in no known order (set wave_order)"
        rows = [{"wave": one["label"], "nodes": one["n_nodes"], "ties": one["n_edges"]} for one in waves]
        rows = [row | {"file": one["file"]} if one["file"] else row for row, one in zip(rows, waves, strict=True)]
        lines += [f"{title}:", table_text(rows)]
    return "\n".join(lines + [f"  {note}" for note in (network["import_report"] or {}).get("notes", [])])


def reading_text(network: Json) -> str:
    """The network, and enough of its content to see that the files were read as meant."""
    parts = [network_text(network)]
    for title, excerpt in (("ties", network["import_report"]["ties"]), ("nodes", network["nodes"])):
        parts += [f"First and last {title}\n{_excerpt_text(excerpt)}"] if excerpt["rows"] else []
    rows = [
        {"attribute": one["name"], "missing": one["n_missing"], "values": _values(one)} for one in network["attributes"]
    ]
    return "\n\n".join(parts + ([table_text(rows)] if rows else []))


def _values(attribute: Json) -> str:
    if attribute["range"]:
        return " to ".join(f"{value:.15g}" for value in attribute["range"])
    levels = attribute["levels"] or []
    return ", ".join(levels) + (
        f", ... ({attribute['n_levels']:,} in all)" if attribute["n_levels"] > len(levels) else ""
    )


def _excerpt_text(excerpt: Json) -> str:
    rows = zip(excerpt["numbers"], excerpt["rows"], strict=True)
    return table_text(
        [
            {"": number} | {name: cell or "" for name, cell in zip(excerpt["columns"], row, strict=True)}
            for number, row in rows
        ]
    )


def jobs_text(jobs: Sequence[Json]) -> str:
    rows = [
        {
            "id": job["id"],
            "kind": job["kind"],
            "status": _status(job),
            "created (UTC)": job["created_at"][:16].replace("T", " "),
            "about": (job["spec"].get("label") or job["spec"].get("formula") or "")[:60],
        }
        for job in jobs
    ]
    return table_text(rows) if rows else "There are no such jobs."


def _status(job: Json) -> str:
    if job["status"] == "running":
        return f"{job['progress']['stage']} {job['progress']['fraction']:.0%}"
    return job["status"] + (f" ({job['queue_position']})" if job["queue_position"] else "")


def result_text(result: Json) -> str:
    """Any kind's result: fits as R prints them, and the rest field by field. `--json` has every detail."""
    finding = result.get("finding", "")
    lines = [] if finding == result.get("verdict") else [finding, ""]
    lines += list(_fields({name: value for name, value in result.items() if name not in _LEFT_OUT}))
    lines += ["", *(f"Warning: {warning}" for warning in result["warnings"])] if result["warnings"] else []
    lines += ["", f"Job {result['id']} ({result['kind']})"]
    lines += [f"{what.capitalize()}: {', '.join(result[what])}" for what in ("tables", "plots") if result[what]]
    return "\n".join(lines).strip()


def _fields(fields: Json) -> Iterator[str]:
    if "verdict" in fields:
        yield fields["verdict"].replace(". The ", ".\nThe ")
        yield from filter(None, [fields.get("reuse_note")])
        for suggestion in fields.get("suggestions", []):
            yield f"\nTry: {suggestion['reason']}\n  {json.dumps(suggestion['spec'], ensure_ascii=False)}"
    elif fields.keys() >= _OF_A_FIT:
        from blockfit.ergms.fit import Fit

        yield str(Fit.model_validate({name: fields[name] for name in fields.keys() & Fit.model_fields}))
    elif "block_sizes" in fields and "lower_bound" in fields:
        yield from _clustering(fields)
    else:
        for name, value in fields.items():
            if isinstance(value, dict) or (value and isinstance(value, list) and isinstance(value[0], dict)):
                yield f"\n{name.replace('_', ' ').capitalize()}"
                yield from _fields(value) if isinstance(value, dict) else [table_text(value, _MOST_ITEMS * 4)]
            elif value is not None:
                yield f"{name}: {_short(value)}"


def _clustering(summary: Json) -> Iterator[str]:
    sizes = summary["block_sizes"]
    yield f"{summary['n_blocks']:,} blocks of {min(sizes):,} to {max(sizes):,} nodes."
    if bounds := summary["lower_bound"]:
        ending = "converged" if summary["converged"] else "had not converged"
        yield f"The lower bound {ending} at {bounds[-1]:,.2f} after {len(bounds)} iterations."
    if agreement := summary["agreement"]:
        yield f"Adjusted Rand index with '{agreement['attribute']}': {_short(agreement['adjusted_rand'])}"


def table_text(rows: Sequence[Json], most: int | None = None) -> str:
    cells = [list(rows[0]), *([_short(value) for value in row.values()] for row in rows[:most])]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return "\n".join(lines + [f"... and {len(rows) + 1 - len(cells):,} more"] * (len(cells) <= len(rows)))


def _short(value: Any) -> str:
    if isinstance(value, list):
        more = f", ... ({len(value):,} in all)" if len(value) > _MOST_ITEMS else ""
        return ", ".join(map(_short, value[:_MOST_ITEMS])) + more
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else f"{value:.6g}"
    return value if isinstance(value, str) else json.dumps(value)
