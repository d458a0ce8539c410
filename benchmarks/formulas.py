"""Time the analysis of large formulas, and the refusal of hostile ones."""

import contextlib

import harness
import numpy as np

import theorykit as tk

SHAPES = [
    "sqrt(abs({} - {}))",
    "max({}, {}*{})",
    "sin({}*{})/(2 + {})",
    "abs({}*{} - 0.3)^1.5",
    "abs(abs({} - {})^0.7 - {})^0.9",
    "log(1.3 + {}^2 - {}*{})",
    "relu({} - exp(-{}))^2",
]


def terms(count, dim):
    rng = np.random.default_rng(0)
    names = ([f"x{j + 1}" for j in rng.choice(dim, 3, replace=False)] for _ in range(count))
    return " + ".join(SHAPES[k % len(SHAPES)].format(*x) for k, x in enumerate(names))


def refuse(text):
    with contextlib.suppress(ValueError):
        return tk.analyze(text)


def main():
    tk.analyze("x1")
    for name, text in {
        "5 terms in 5 variables": terms(5, 5),
        "100 terms in 50 variables": terms(100, 50),
        "the same, under a root": f"sqrt(abs({terms(100, 50)} - 40))",
        "500 terms in 200 variables": terms(500, 200),
        "the largest of 200 variables": f"max({', '.join(f'x{j}' for j in range(1, 201))})",
        "a tower of powers": "9**9**9",
        "5000 brackets": "(" * 5000 + "x1" + ")" * 5000,
        "6000 terms": "x1" + "+x1" * 6000,
        "30 MB": "x1+" * 10**7,
        "a pole after 500 terms": terms(500, 200) + " + 1/x1",
    }.items():
        seconds, f = harness.timed(lambda text=text: refuse(text))
        print(f"{name:30}{seconds:7.3f} s  {f.rate if f else 'refused'}")


if __name__ == "__main__":
    harness.run(globals())
