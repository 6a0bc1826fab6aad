"""Made-up Segment data. It gives the answer away: try the problem before you read it.

The write-up gives the sizes, some column names and spreads, and how the labels were made.
The other columns are our own.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

CUSTOMERS, TRAINING_ROWS, SEGMENTS = 1000, 800, 5
TEST_NOISE = 35 / 5400  # Of each column's standard deviation.
WHOLE_NUMBERS = {
    "Age": (18, 70),
    "Annual Income (k$)": (15, 150),
    "Spending Score": (1, 100),
    "Number of Purchases": (1, 100),
    "Loyalty Score": (1, 10),
    "Membership Years": (0, 15),
    "Days Since Last Purchase": (1, 365),
    "Visits per Month": (1, 20),
    "Number of Returns": (0, 10),
}
AMOUNTS = {
    "Total Purchase Value": (1000, 20_000),
    "Average Purchase Value": (10, 500),
    "Last Purchase Amount": (10, 1000),
    "Total Discount Received": (0, 1000),
    "Satisfaction": (1, 5),
}
CATEGORIES = {
    "Gender": ["Female", "Male"],
    "Preferred Store Section": ["Clothing", "Electronics", "Groceries", "Home"],
    "Payment Method": ["Card", "Cash", "Mobile"],
    "Region": ["East", "North", "South", "West"],
}


def write(folder: Path, seed: int) -> None:
    rng = np.random.default_rng([2024, seed])
    customers = pd.DataFrame(
        {"CustomerID": np.arange(1, CUSTOMERS + 1)}
        | {name: rng.integers(a, b + 1, CUSTOMERS) for name, (a, b) in WHOLE_NUMBERS.items()}
        | {name: rng.uniform(a, b, CUSTOMERS).round(2) for name, (a, b) in AMOUNTS.items()}
        | {name: rng.choice(choices, CUSTOMERS) for name, choices in CATEGORIES.items()}
    )
    numeric = [*WHOLE_NUMBERS, *AMOUNTS]
    # The organisers clustered all the customers, on columns that they did not scale.
    clustering = KMeans(SEGMENTS, n_init=20, random_state=rng.integers(2**31))
    with threadpool_limits(1):  # Faster at this size, and the same on every machine.
        customers["Cluster"] = clustering.fit_predict(customers[numeric])

    train, test = customers[:TRAINING_ROWS], customers[TRAINING_ROWS:].copy()
    noise = rng.normal(0, TEST_NOISE * customers[numeric].std(), (len(test), len(numeric)))
    test[numeric] = (test[numeric] + noise).round(4)
    train.to_csv(folder / "train.csv", index=False)
    test.drop(columns="Cluster").to_csv(folder / "test.csv", index=False)
    test[["CustomerID", "Cluster"]].to_csv(folder / "answers.csv", index=False)
