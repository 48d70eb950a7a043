"""Write loans.csv: made-up loans, with numbers, categories, a date, gaps and an identifier."""

from pathlib import Path

import numpy as np
import polars as pl

ROWS = 2000


def loans(rows=ROWS, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.integers(19, 71, rows)
    job = rng.choice(["salaried", "self-employed", "student", "retired"], rows, p=[0.6, 0.2, 0.08, 0.12])
    home = rng.choice(["rent", "mortgage", "own"], rows, p=[0.45, 0.38, 0.17])
    purpose = rng.choice(["car", "repairs", "study", "business", "holiday"], rows)
    income = np.exp(rng.normal(10.4 + 0.008 * (age - 40) - 0.9 * (job == "student"), 0.45))
    amount = np.exp(rng.normal(9.0, 0.6, rows))
    late = rng.poisson(rng.gamma(0.5, 1.6, rows))
    risky_venture = (purpose == "business") & (job != "self-employed")
    log_odds = -3.3 + 2.6 * np.log(amount / income / 0.25) + 1.1 * late + 1.2 * (home == "rent") + 3 * risky_venture
    defaulted = rng.random(rows) < 1 / (1 + np.exp(-log_odds))
    return pl.DataFrame(
        {
            "loan_id": np.arange(1001, 1001 + rows),
            "applied": np.datetime64("2023-01-01") + np.sort(rng.integers(0, 730, rows)),
            "age": age,
            "job": job,
            "home": home,
            "income": pl.Series(np.where(rng.random(rows) < 0.06, np.nan, income.round(-2)), nan_to_null=True),
            "amount": amount.round(-2),
            "purpose": purpose,
            "late_payments": late,
            "outcome": np.where(defaulted, "default", "repaid"),
        }
    ).cast({"income": pl.Int64, "amount": pl.Int64})


if __name__ == "__main__":
    loans().write_csv(Path(__file__).with_name("loans.csv"))
