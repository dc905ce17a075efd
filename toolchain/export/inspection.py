"""Describing a model file. This runs on the gateway too, so it imports nothing that trains."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edge_runtime.model.file import load_model
from edge_runtime.text import printable
from toolchain.export.anatomy import dissect
from toolchain.terminal import Cell, format_table, plural


def describe(path: Path) -> dict[str, Any]:
    """`about` is what the export noted. All the rest is read from the file's own parts."""
    model = load_model(path)
    anatomy = dissect(model.flatbuffer)
    schema = getattr(model.input, "schema", None)
    return {
        "format": model.format,
        "bytes": path.stat().st_size,
        "network_bytes": len(model.flatbuffer),
        "labels": list(model.labels),
        "thresholds": [round(each, 4) for each in model.thresholds.tolist()],
        "novelty_thresholds": [round(each.threshold, 4) for each in model.habits] or None,
        "input": {
            "key": model.input_key,
            "length": getattr(model.input, "length", None),
            "masked": getattr(model.input, "masked", True),
            "columns": schema and list(schema.names),
            "description": model.input.description,
            **asdict(anatomy.input),
        },
        "output": asdict(anatomy.output),
        "operators": anatomy.operators,
        "weights": anatomy.weights,
        "sparsity": round(anatomy.sparsity, 4),
        "kernels": [asdict(kernel) for kernel in anatomy.kernels],
        "about": model.about,
    }


def format_description(file: dict[str, Any]) -> str:
    about, trained_on = file["about"], file["about"].get("trained_on", {})
    facts = {
        "Format": f"version {file['format']}",
        "Size": f"{file['bytes'] / 1000:,.0f} KB, the network alone {file['network_bytes'] / 1000:,.0f}",
        "Model": _listed(about, model="{}", recipe="{} recipe", balance="balance {}", seed="seed {}"),
        "Trained on": _training_data(trained_on, is_table=not file["novelty_thresholds"]),
        "Merged": ", ".join(f"{old} into {new}" for old, new in about.get("merges", {}).items()),
        "Validation": _listed(about.get("validation_f1", {}), **_F1_NAMES[bool(file["novelty_thresholds"])]),
        "Input": _input(file["input"]),
        "Columns": ", ".join(file["input"]["columns"] or ()),
        "Quantisation": _quantisation(file),
        "Sparsity": f"{file['sparsity']:.1%} of {plural(file['weights'], 'weight')} are zero"
        + (f" (--prune {about['prune']})" if about.get("prune") else ""),
        "Operators": ", ".join(f"{name} x{count}" for name, count in file["operators"].items()),
        "Thresholds": _listed(about, thresholds="{}", false_alarm_rate="false alarm rate {}"),
    }
    columns: dict[str, list[Cell] | None] = {
        "LABEL": file["labels"],
        "TRAINING SAMPLES": trained_on.get("samples"),
        "THRESHOLD": file["thresholds"],
        "NOVELTY THRESHOLD": file["novelty_thresholds"],
    }
    filled = {name: cells for name, cells in columns.items() if cells}
    lines = [f"{name + ':':14}{printable(text)}" for name, text in facts.items() if text]
    return "\n".join([*lines, "", format_table(list(filled), zip(*filled.values(), strict=True))])


_F1_NAMES = {
    True: {"packets": "macro-F1 {:.3f} by sample", "devices": "{:.3f} by device"},
    False: {"packets": "macro-F1 {:.3f}"},
}


def _listed(values: dict[str, Any], **patterns: str) -> str:
    return ", ".join(
        text.format(values[key]) for key, text in patterns.items() if values.get(key) is not None
    )


def _training_data(counts: dict[str, Any], *, is_table: bool) -> str:
    if not counts:
        return ""
    samples = sum(counts["samples"])
    if is_table:
        return f"{plural(samples, 'row')} of feature tables"
    devices, captures = plural(counts["devices"], "device"), plural(counts["captures"], "capture")
    where = f"in {captures}" if counts["captures"] else "on a gateway"
    return f"{plural(samples, 'sample')} from {devices} {where}"


def _input(source: dict[str, Any]) -> str:
    # An input's own description gives its usual length, which this model may not have.
    reads = source["description"] if source["length"] is None else plural(source["length"], "byte")
    shape = "x".join(map(str, source["shape"]))
    unmasked = "" if source["masked"] else ", with addresses left in"
    return f"{source['key']} ({reads}{unmasked}), as {shape} {source['type']}"


def _quantisation(file: dict[str, Any]) -> str:
    kinds = Counter(
        kernel["type"] + {0: "", 1: " with one scale"}.get(kernel["scales"], " with a scale per filter")
        for kernel in file["kernels"]
    )
    tuned = ", after quantisation-aware training" if file["about"].get("qat") else ""
    kernels = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    return f"{file['about'].get('quantisation')}{tuned}; kernels: {kernels}"
