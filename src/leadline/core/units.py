"""Conversion factors to kilograms and metres, which Leadline uses internally."""

KG_PER_UNIT = {"kg": 1.0, "lb": 0.45359237, "t": 1000.0, "g": 0.001}
METRES_PER_UNIT = {"m": 1.0, "fm": 1.8288, "ft": 0.3048}

# The spellings of each unit that a header may use, as in "Weight (lbs)".
UNIT_SPELLINGS = {
    "kg": ("kg", "kgs", "kilos", "kilograms"),
    "lb": ("lb", "lbs", "pounds"),
    "t": ("t", "mt", "mtons", "tonnes"),
    "g": ("g", "grams"),
    "m": ("m", "metres", "meters"),
    "fm": ("fm", "ftm", "fathoms"),
    "ft": ("ft", "feet"),
}
