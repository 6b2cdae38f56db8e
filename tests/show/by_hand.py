"""A risk from what `show` prints, as its reader would work it out. Nothing here uses medfast."""

import math
import re

import numpy as np
import pandas as pd

NUMBER = r"-?[\d.]+(?:e[+-]?\d+)?"


def softmax(scores):
    powers = {name: math.exp(score - max(scores.values())) for name, score in scores.items()}
    return {name: power / sum(powers.values()) for name, power in powers.items()}


def known(item, value):
    if item["categories"] is not None:
        return value if value in item["categories"] else None
    return None if pd.isna(value) or value in item["missing_codes"] else float(value)


def from_json(shown, row):
    """Each class's probability, by the steps of docs/show.md."""

    def of(value, name):
        return value[name] if isinstance(value, dict) else value

    scores = dict.fromkeys(shown["classes"], 0.0)
    for name in set(scores) - {shown["reference_class"]}:
        scores[name] = of(shown["intercept"], name)
        for item in shown["inputs"]:
            value, key = known(item, row[item["column"]]), (item["column"], name)
            if value is None:
                scores[name] += of(item["if_missing"], name)
                continue
            for term in (t for t in shown["terms"] if (t["column"], t["class"]) == key):
                x = np.clip(value, *item["clip"]) if item["clip"] else value == term["level"]
                scores[name] += term["coefficient"] * x
            for curve in (c for c in shown["curves"] if (c["column"], c["class"]) == key):
                scores[name] += np.interp(value, curve["knots"], curve["effects"])
    risks = softmax(scores)
    if shown["link"] == "hazard":
        risk = -math.expm1(-math.exp(scores[shown["positive"]]))
        risks = {shown["reference_class"]: 1 - risk, shown["positive"]: risk}
    if not (final := shown["calibration"]):
        return risks
    inputs = {name: math.log(p + 1e-4) for name, p in risks.items()}
    if final["of"] == "asinh":
        rest = {name: sum(p for other, p in risks.items() if other != name) for name in risks}
        inputs = {name: math.asinh(math.log(p / rest[name])) for name, p in risks.items()}
    return softmax({n: final["slope"] * x + final["offsets"][n] for n, x in inputs.items()})


def from_text(text, values):
    """The probabilities that the printed equation gives. `values` go by the printed names."""
    text = re.sub(
        r"\n {6}", " ", text[text.index("\nscore") : text.index("\n---", text.index("\nscore"))]
    )
    scores, name = {}, None
    for line in text.split("\n"):
        if found := re.fullmatch(rf'score(?: of "(.*)")? = ({NUMBER})', line):
            name = found[1]
            scores[name] = float(found[2])
        elif line.startswith("  "):
            scores[name] += _term(line.strip(), values)
    if None not in scores:
        risks = softmax(scores)
        finals = re.findall(
            rf'z of "(.*)" = ({NUMBER}) \* asinh\(log\(p / \(1 - p\)\)\) (.*)', text
        )
        odds = {
            name: p / sum(q for n, q in risks.items() if n != name) for name, p in risks.items()
        }
        z = {n: float(a) * math.asinh(math.log(odds[n])) + _signed(b) for n, a, b in finals}
        return softmax(z) if z else risks
    names = {"score": scores[None], "exp": math.exp, "log": math.log, "asinh": math.asinh}
    for step, formula in re.findall(r"^([pz]) = (.*)", text, re.M):
        names[step] = eval(formula, names)
    name, formula = re.search(r'^probability of "(.*)" = (.*)', text, re.M).groups()
    return {name: eval(formula, names)}


def _signed(text):
    return float(text.replace(" ", ""))


def _term(line, values):
    if found := re.fullmatch(rf'(. {NUMBER}) if (.*) is (?:"(.*)"|blank or a new category)', line):
        return _signed(found[1]) * (values[found[2]] == found[3])
    head, rest = re.fullmatch(r"(.*?) +\(((?:held within |-?\d).*)\)", line).groups()
    slope = re.fullmatch(rf"(. {NUMBER}) \* (.*)", head)
    value = values[slope[2] if slope else head.removeprefix("+ the curve of ")]
    verb, blank = re.search(rf"a blank (is|adds) ({NUMBER})", rest).groups()
    if value is None and verb == "adds":
        return float(blank)
    if slope:
        ends = map(float, re.match(rf"held within ({NUMBER}) to ({NUMBER})", rest).groups())
        return _signed(slope[1]) * np.clip(float(blank) if value is None else value, *ends)
    return np.interp(value, *np.array(re.findall(rf"({NUMBER}): ({NUMBER});", rest), float).T)
