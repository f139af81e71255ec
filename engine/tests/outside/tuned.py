"""Prints the held-out accuracy of scikit-learn's SGDClassifier, tuned by a grid search."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV

GRID = {
    "alpha": np.logspace(-4, 0, 5),
    "loss": ["hinge", "log_loss", "modified_huber", "squared_hinge"],
    "average": [False, True],
}


def load(name):
    folder = Path(sys.argv[1])
    x, y = (pd.read_parquet(folder / f"{name}_{part}.parquet") for part in "xy")
    return x.to_numpy(), y.to_numpy().ravel()


warnings.simplefilter("ignore", ConvergenceWarning)
search = GridSearchCV(SGDClassifier(max_iter=50, random_state=0), GRID, cv=3)
print(search.fit(*load("train")).score(*load("test")))
