"""What Wang, Wang and Lepage report, on pairs that they did not release."""

NAMES = {"ae": "AE", "svae": "SVAE", "exp1": "Exp.1", "exp2": "Exp.2"}
BEST = "exp1"

TABLE_5 = {
    "ae": {"sme": 52.43, "dif": 20.47, "ppl": 53.40, "er": 40.27, "arss": 9.49, "args": 33.22},
    "svae": {"sme": 22.13, "dif": 7.72, "ppl": 14.76, "er": 2.12, "arss": 4.63, "args": 15.83},
    "exp1": {"sme": 59.88, "dif": 20.08, "ppl": 22.44, "er": 16.89, "arss": 13.95, "args": 43.09},
    "exp2": {"sme": 62.06, "dif": 21.95, "ppl": 24.24, "er": 18.32, "arss": 13.52, "args": 42.13},
}
TABLE_7 = {
    "ae": {"jd": 23.21, "ppl": 49.87},
    "svae": {"jd": 50.34, "ppl": 16.36},
    "exp1": {"jd": 21.21, "ppl": 24.00},
    "exp2": {"jd": 24.24, "ppl": 24.00},
}

# The SE of the pairs that the paper shows.
TABLE_4_SE = (1.0, 0.8, 0.6, 0.4, 0.2)
TABLE_6_SE = (0.6, 0.2)
