"""The variables of McDonald et al. (2021), by their published names, with their labels in reports."""

KEY_COLUMNS = ("mmsi", "year", "flag", "gear")
POOLED = "other"  # the flag or gear of a pool of small fleets
VESSEL_CHARACTERISTICS = {
    "engine_power_kw": "Engine power",
    "tonnage_gt": "Tonnage",
    "length_m": "Length",
    "crew_size": "Crew size",
}
BEHAVIOUR_VARIABLES = {
    "positions": "AIS positions",
    "hours": "Active hours",
    "fishing_hours": "Fishing hours",
    "average_daily_fishing_hours": "Fishing hours a fishing day",
    "fishing_hours_foreign_eez": "Fishing hours in foreign EEZs",
    "fishing_hours_high_seas": "Fishing hours on the high seas",
    "distance_traveled_km": "Distance travelled",
    "max_distance_from_shore_km": "Furthest from shore",
    "max_distance_from_port_km": "Furthest from port",
    "number_encounters": "Encounters",
    "number_iuu_encounters": "Encounters with IUU-listed vessels",
    "number_forced_labor_encounters": "Encounters with reported vessels",
    "average_encounter_duration_hours": "Mean length of an encounter",
    "gaps_24_hours": "AIS gaps over 24 hours",
    "number_voyages": "Voyages",
    "number_foreign_port_visits": "Foreign port visits",
    "number_poc_port_visits": "Visits to ports outside the PSMA",
    "average_voyage_duration_hours": "Mean length of a voyage",
    "number_loitering_events": "Loitering events",
    "average_loitering_duration_hours": "Mean length of loitering",
}
BOOLEAN_VARIABLES = {"foc": "Flag of convenience", "iuu": "On an IUU list"}
CATEGORICAL_VARIABLES = {"year": "Year", "flag": "Flag", "gear": "Gear", "ais_type": "AIS class"}
VARIABLE_LABELS = VESSEL_CHARACTERISTICS | BEHAVIOUR_VARIABLES | BOOLEAN_VARIABLES | CATEGORICAL_VARIABLES
