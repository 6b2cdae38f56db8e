"""Synthetic patients, and the script that wrote the files in version*/.

    python -m tests.deployment.patients FOLDER

Those files stand for models that users have saved, so they are never written again. A new format
gets a new folder.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import medfast
from medfast.pipeline.catalogue import CATALOGUE


def patients(n_rows=120, seed=0, n_classes=2):
    generator = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    frame = pd.DataFrame(
        {
            "patient_id": [f"{row:04}" for row in range(n_rows)],
            "age": (50 + 8 * y + generator.normal(0, 8, n_rows)).round(),
            "marker": (y + generator.normal(0, 0.8, n_rows)).round(2),
            "smoker": np.where(generator.random(n_rows) < 0.3 + 0.2 * y, "yes", "no"),
            "site": generator.choice(["north", "south", "west"], n_rows),
            "outcome": np.array(["healthy", "sick", "very sick"])[y],
        }
    )
    frame.loc[::11, "marker"] = np.nan
    frame.loc[::13, "site"] = None
    return frame


def main(folder):
    folder.mkdir(exist_ok=True)
    rows = Path(__file__).with_name("version1") / "rows.csv"
    expected = {}
    for place, name in enumerate(CATALOGUE):
        two_classes = place % 2 == 0 or name == "points"
        model = medfast.train(
            patients(45, n_classes=2 if two_classes else 3),
            model=name,
            sensitivity=0.9 if two_classes else None,
            folds=2,
            output=folder / f"{name}.medfast",
        )
        expected[name] = {
            "predictions": model.predict(rows)["prediction"].tolist(),
            "probabilities": model.predict_proba(rows).round(9).tolist(),
        }
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in expected.items()]
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
